"""Packs a plugin as a wheel, which installs it where its host looks. The same files always give the same bytes."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from aotpack.errors import Error
from aotpack.system.cache import digest
from aotpack.system.zipping import zipped
from aotpack.targets.systems import OS
from aotpack.toolchains.system_libraries import OLDEST_GLIBC
from aotpack.version import __version__

# A plugin calls nothing of Python's, so one wheel serves every version.
_TAGS: dict[OS, str] = {
    "windows": "py3-none-win_amd64",
    "linux": "py3-none-manylinux_{}_{}_x86_64".format(*OLDEST_GLIBC),
}


@dataclass(frozen=True)
class Wheel:
    name: str  # as pip knows it
    os: OS
    files: Mapping[str, bytes]  # by path under site-packages
    requires: Sequence[str] = ()
    summary: str = ""
    description: str = ""  # Markdown
    version: str | None = None


def check_version(version: str) -> str:
    """The version in its normal form."""
    try:
        return str(Version(version))
    except InvalidVersion:
        raise Error(f"{version!r} is not a version that pip takes", "write one such as 1.0, 2.1.3 or 1.0rc1") from None


def file_prefix(name: str) -> str:
    """What the file names of all versions start with."""
    return canonicalize_name(name).strip("-").replace("-", "_") + "-"


def write_wheel(wheel: Wheel) -> tuple[str, bytes]:
    """The wheel's file name and its bytes."""
    name = canonicalize_name(wheel.name).strip("-")
    # pip skips a wheel whose version it has, so an unnumbered one is named for its contents: a rebuild then installs.
    version = check_version(wheel.version or f"0+g{digest(*wheel.files, *wheel.files.values())[:8]}")
    stem, tag = f"{file_prefix(name)}{version}", _TAGS[wheel.os]
    metadata = [("Metadata-Version", "2.1"), ("Name", name), ("Version", version), ("Summary", wheel.summary)]
    metadata += [("Requires-Dist", requirement) for requirement in wheel.requires]
    metadata += [("Description-Content-Type", "text/markdown")]
    layout = [("Wheel-Version", "1.0"), ("Generator", f"aotpack {__version__}"), ("Root-Is-Purelib", "false")]
    files = {
        **wheel.files,
        f"{stem}.dist-info/METADATA": f"{_fields(metadata)}\n{wheel.description}".encode(),
        f"{stem}.dist-info/WHEEL": _fields([*layout, ("Tag", tag)]).encode(),
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join([*(_record_line(path, data) for path, data in files.items()), f"{record},,\n"]).encode()
    return f"{stem}-{tag}.whl", zipped(files)


def _fields(fields: Sequence[tuple[str, str]]) -> str:
    return "".join(f"{key}: {' '.join(value.split())}\n" for key, value in fields if value)


def _record_line(path: str, data: bytes) -> str:
    checksum = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{path},sha256={checksum},{len(data)}\n"
