"""Writes a shipment as a folder or a zip, over nothing but what we wrote ourselves."""

from collections.abc import Callable
from pathlib import Path

from aotpack.binaries.executables import PE_MAGIC
from aotpack.building import output
from aotpack.commands.stage.shipment import Shipment
from aotpack.errors import BuildError
from aotpack.interface.package import MANIFEST
from aotpack.system.cache import digest
from aotpack.system.files import write_atomically
from aotpack.system.zipping import zipped

# A zip has no ledger beside it, so its comment, which ends the file, ends in the hash of all that comes before.
_ZIP_COMMENT = b"aotpack stage "
_HASH_LENGTH = len(digest())


def write(shipment: Shipment, out: Path, report: Callable[[str], None]) -> None:
    if out.suffix.lower() == ".zip":
        _write_zip(shipment, out)
    else:
        _write_folder(shipment, out, report)


def _read(shipment: Shipment) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """All of the files, and those that are binaries."""
    files = {name: item.source.read_bytes() for name, item in sorted(shipment.items.items())}
    return files, {name: data for name, data in files.items() if data.startswith(PE_MAGIC)}


def _write_folder(shipment: Shipment, out: Path, report: Callable[[str], None]) -> None:
    output.check_folder(out)
    if out.suffix.lower() in (".exe", ".dll") and not out.exists():
        raise BuildError(f"{out} looks like a binary, and the output needs a folder or a zip", "name the output last")
    # A folder has one ledger, and whatever it lists that we didn't bring would be removed.
    if (out / output.STATE_FOLDER).exists() and (out / MANIFEST).exists() and (out / "host").is_dir():
        raise BuildError(f"{out} is a package's folder, and stage needs one of its own", "name another output folder")
    files, binaries = _read(shipment)
    home = out.resolve()
    sources = [item.source.parent.resolve() / item.source.name for item in shipment.items.values()]
    in_place = {source.relative_to(home).as_posix() for source in sources if source.is_relative_to(home)}
    output.publish(out, output.Contents(files, binaries, in_place), report)


def _write_zip(shipment: Shipment, out: Path) -> None:
    output.check_folder(out.parent)
    _check_is_ours(out)
    files, binaries = _read(shipment)
    body = zipped(files, binaries, _ZIP_COMMENT + bytes(_HASH_LENGTH))[:-_HASH_LENGTH]
    _check_is_ours(out)  # compressing can take a minute
    write_atomically(out, body + digest(body).encode())


def _check_is_ours(out: Path) -> None:
    if not out.exists() and not out.is_symlink():
        return
    data = out.read_bytes() if out.is_file() and not out.is_symlink() else b""
    body = data[:-_HASH_LENGTH]
    if data[-_HASH_LENGTH:] != digest(body).encode():
        fault = "was edited after aotpack wrote it" if body.endswith(_ZIP_COMMENT) else "wasn't written by aotpack"
        raise BuildError(f"nothing was written, since {out} {fault}", "move or delete it, or choose another name")
