"""Makes zips with no times in them, so that the same files give the same bytes."""

import io
import stat
import zipfile
from collections.abc import Collection, Mapping


def zipped(files: Mapping[str, bytes], executables: Collection[str] = (), comment: bytes = b"") -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = comment
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system = 3  # Unix, whose modes pip reads, and WSL needs to run an exe
            entry.external_attr = (stat.S_IFREG | (0o755 if name in executables else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
