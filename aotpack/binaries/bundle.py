"""kernels.bin: a clang offload bundle, with a code object for each target.

After the magic and a count comes a table of (offset, size, ID length, ID), all little-endian, then the code.
"""

import struct
from collections.abc import Mapping

from aotpack.errors import Error

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"

# AMD's runtime reads exactly one page of a bundle to find its table, and clang aligns the code to one.
_PAGE = 4096
_HOST_ID = "host-x86_64-unknown-linux-gnu-"
_AMD_PREFIX = "hipv4-amdgcn-amd-amdhsa--"
_NVIDIA_PREFIX = "cuda-nvptx64-nvidia-cuda--"
_ROW = struct.Struct("<QQQ")


def write_bundle(code_by_target: Mapping[str, bytes]) -> bytes:
    entries = {_HOST_ID: b""}
    for name, code in code_by_target.items():
        entries[(_NVIDIA_PREFIX if name.startswith("sm_") else _AMD_PREFIX) + name] = code
    table, body = bytearray(MAGIC + struct.pack("<Q", len(entries))), bytearray()
    for entry_id, code in entries.items():
        body += bytes(-len(body) % _PAGE)
        table += _ROW.pack(_PAGE + len(body), len(code), len(entry_id)) + entry_id.encode("ascii")
        body += code
    if len(table) > _PAGE:
        raise Error(
            f"{len(code_by_target)} targets need a table of {len(table)} bytes, and AMD's runtime reads only {_PAGE}",
            "build for fewer targets: one with no :xnack or :sramecc runs with any setting",
        )
    return bytes(table.ljust(_PAGE, b"\0") + body)


def read_bundle(data: bytes, origin: str = "kernels.bin") -> dict[str, bytes]:
    """Each target's code, by the target's name, in the bundle's order."""
    if data.startswith(COMPRESSED_MAGIC):
        raise Error(f"{origin} is a compressed bundle", "compile it without --offload-compress")
    if not data.startswith(MAGIC):
        raise Error(f"{origin} is not an offload bundle: it doesn't start with {MAGIC.decode()}")
    cut_short = Error(
        f"{origin} is cut short or damaged: its table points past its {len(data)} bytes", "build it again"
    )
    code_by_target = {}
    position = len(MAGIC) + 8
    if position > len(data):
        raise cut_short
    for _ in range(int.from_bytes(data[len(MAGIC) : position], "little")):
        if position + _ROW.size > len(data):
            raise cut_short
        offset, size, id_length = _ROW.unpack_from(data, position)
        position += _ROW.size + id_length
        if max(position, offset + size) > len(data):
            raise cut_short
        entry_id = data[position - id_length : position].decode("ascii", "replace")
        if not entry_id.startswith("host-"):
            code_by_target[entry_id.split("-", 5)[-1]] = data[offset : offset + size]
    return code_by_target
