"""Reads what a device compiler makes: an AMD code object, which is an ELF file, or PTX, which is text."""

import io
import re
import struct
from dataclasses import dataclass
from typing import Any

from aotpack.errors import Error
from aotpack.targets import all_targets

ELF_MAGIC = b"\x7fELF"

# The fields of the ELF header that matter here: OS ABI, ABI version, machine, section table, flags, sections.
_HEADER = struct.Struct("<7xBB9xH20xQI6xHH2x")
_AMDGPU, _AMDHSA = 224, 64
_METADATA_NOTE = "32"
_FEATURE_SHIFTS = {"sramecc": 10, "xnack": 8}
_FEATURE_SIGNS = {2: "-", 3: "+"}

_PTX_HEADER = re.compile(rb"(?:\s|//[^\n]*\n)*+\.version (\d+\.\d+)\s+\.target (\w+)")
_PTX_ENTRY = re.compile(r"\.entry (\S+?)\((.*?)\)(.*?)^}", re.S | re.M)
_PTX_PARAM = re.compile(r"\.param (?:\.align (\d+) )?\.[a-z]+(\d+) (\.ptr )?[^,\[]*(?:\[(\d+)\])?")
_PTX_EXTERN = re.compile(
    rb"^\.extern \.(?:func\s+(?:\([^)]*\)\s*)?|(?:global|const) (?:\.\w+ (?:\d+ )?)+)([\w$]+)", re.M
)
_FROM_THE_DRIVER = ("vprintf", "__assertfail", "malloc", "free")


@dataclass(frozen=True)
class Argument:
    kind: str  # "pointer", "value", or the metadata's name for a hidden one
    offset: int
    size: int


@dataclass(frozen=True)
class Kernel:
    """None stands for what isn't known of PTX until the driver compiles it."""

    name: str
    arguments: tuple[Argument, ...]
    max_threads: int | None
    wave_size: int
    vector_registers: int | None
    scalar_registers: int | None
    spilled_registers: int | None
    shared_bytes: int
    scratch_bytes: int


@dataclass(frozen=True)
class Identity:
    target: str
    version: str  # of the code object format, or of PTX


def is_code_object(data: bytes) -> bool:
    if data.startswith(ELF_MAGIC):
        return len(data) >= _HEADER.size and bool(_HEADER.unpack_from(data)[2] == _AMDGPU)
    return _PTX_HEADER.match(data) is not None


def identify(code: bytes, origin: str) -> Identity:
    if ptx := _PTX_HEADER.match(code):
        return Identity(ptx[2].decode(), ptx[1].decode())
    if not is_code_object(code):
        raise Error(f"{origin} is neither an AMD code object nor PTX: it starts with {code[:16]!r}")
    os_abi, abi_version, _, sections_at, flags, section_size, sections = _HEADER.unpack_from(code)
    if os_abi != _AMDHSA:
        raise Error(f"{origin} is AMD code, but not for the HIP runtime (its OS ABI is {os_abi}, not {_AMDHSA})")
    if sections_at + sections * section_size > len(code):
        raise Error(f"{origin} is cut short: its section table lies past its {len(code)} bytes")
    name = next((target.name for target in all_targets() if target.mach == flags & 0xFF), f"mach-{flags & 0xFF:#x}")
    for feature, shift in _FEATURE_SHIFTS.items():
        if sign := _FEATURE_SIGNS.get(flags >> shift & 3):
            name += f":{feature}{sign}"
    return Identity(name, str(abi_version + 2))


def read_kernels(code: bytes, origin: str = "the code object") -> tuple[Kernel, ...]:
    identify(code, origin)
    if not code.startswith(ELF_MAGIC):
        return tuple(_ptx_kernel(*entry) for entry in _PTX_ENTRY.findall(code.decode("utf-8", "replace")))
    try:
        return tuple(_amd_kernel(kernel) for kernel in read_metadata(code, origin)["amdhsa.kernels"])
    except (KeyError, TypeError, AttributeError) as problem:
        raise Error(f"{origin} has damaged metadata: {problem!r}") from None


def undefined_in_ptx(code: bytes) -> list[str]:
    """PTX has no linker of ours to refuse these, and the driver would say only that it is invalid."""
    return [name for found in _PTX_EXTERN.findall(code) if (name := found.decode()) not in _FROM_THE_DRIVER]


def read_metadata(code: bytes, origin: str = "the code object") -> dict[str, Any]:
    """An AMD code object's metadata note, as LLVM's AMDGPUUsage describes it."""
    import msgpack
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import NoteSection

    try:
        for section in ELFFile(io.BytesIO(code)).iter_sections():
            for note in section.iter_notes() if isinstance(section, NoteSection) else ():
                if note["n_name"] == "AMDGPU" and str(note["n_type"]) == _METADATA_NOTE:
                    return dict(msgpack.unpackb(note["n_descdata"]))
    except (ELFError, ValueError, TypeError, OverflowError) as problem:
        raise Error(f"{origin} is damaged: {problem}") from None
    raise Error(f"{origin} has no metadata note")


def _amd_kernel(kernel: dict[str, Any]) -> Kernel:
    kinds = {"global_buffer": "pointer", "by_value": "value"}
    return Kernel(
        name=kernel[".name"],
        arguments=tuple(
            Argument(
                kinds.get(argument[".value_kind"], argument[".value_kind"]), argument[".offset"], argument[".size"]
            )
            for argument in kernel.get(".args", ())
        ),
        max_threads=kernel[".max_flat_workgroup_size"],
        wave_size=kernel[".wavefront_size"],
        vector_registers=kernel[".vgpr_count"],
        scalar_registers=kernel[".sgpr_count"],
        spilled_registers=kernel.get(".vgpr_spill_count", 0) + kernel.get(".sgpr_spill_count", 0),
        shared_bytes=kernel[".group_segment_fixed_size"],
        scratch_bytes=kernel[".private_segment_fixed_size"],
    )


def _ptx_kernel(name: str, parameters: str, body: str) -> Kernel:
    arguments, offset = [], 0
    for alignment, bits, pointer, count in _PTX_PARAM.findall(parameters):
        size = int(bits) // 8 * int(count or 1)
        offset += -offset % int(alignment or size)
        arguments.append(Argument("pointer" if pointer else "value", offset, size))
        offset += size

    def declared_bytes(space: str) -> int:
        declarations = re.findall(rf"^\s*\.{space} \.align \d+ \.[a-z]+(\d+)\s+[^\s\[;]+(?:\[(\d+)\])?;", body, re.M)
        return sum(int(bits) // 8 * int(count or 1) for bits, count in declarations)

    threads = re.search(r"\.maxntid (\d+)", body)
    return Kernel(
        name=name,
        arguments=tuple(arguments),
        max_threads=int(threads[1]) if threads else None,
        wave_size=32,
        vector_registers=None,
        scalar_registers=None,
        spilled_registers=None,
        shared_bytes=declared_bytes("shared"),
        scratch_bytes=declared_bytes("local"),
    )
