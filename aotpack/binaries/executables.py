"""Reads what an exe or a library imports and exports."""

import io
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from aotpack.binaries.code_object import ELF_MAGIC
from aotpack.errors import Error
from aotpack.targets.systems import OS

PE_MAGIC = b"MZ"

_MACHINES = {0x14C: "x86", 0x8664: "x64", 0xAA64: "arm64"}
_MOST_EXPORTS = 1 << 16  # the format's limit; left alone, pefile stops at 8,192
_GNU_LD_VERSION = 2
# Attributes of 1; the addresses of the name, the handle and two tables; three fields of 0.
_DELAY_DESCRIPTOR = re.compile(rb"\x01\0\0\0(?=(.{16})\0{12})", re.DOTALL)


@dataclass(frozen=True)
class Binary:
    os: OS
    is_library: bool
    imports: Mapping[str, tuple[str, ...]]  # by library, delay-loaded ones included
    exports: tuple[str, ...]
    glibc: tuple[int, ...] | None = None  # the oldest that it runs on
    # The rest are read from Windows binaries only.
    machine: str = ""
    delayed: frozenset[str] = frozenset()  # the libraries that are loaded only at their first call
    ordinals: frozenset[int] = frozenset()  # of all the exports, named or not
    forwards: tuple[str, ...] = ()  # where exports that stand for another library's lead: "other.function"
    sections: Mapping[str, slice] = field(default_factory=dict)  # where each lies in the file


def read_binary(data: bytes, origin: str) -> Binary:
    return _read_elf(data, origin) if data.startswith(ELF_MAGIC) else _read_pe(data, origin)


def _read_pe(data: bytes, origin: str) -> Binary:
    import pefile

    try:
        pe = pefile.PE(data=data, fast_load=True, max_symbol_exports=_MOST_EXPORTS)
        tables = ("IMPORT", "DELAY_IMPORT", "EXPORT")
        pe.parse_data_directories([pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{table}"] for table in tables])
    except pefile.PEFormatError as problem:
        raise Error(f"{origin} is a damaged exe or DLL: {problem.value}") from None
    ends = [section.PointerToRawData + section.SizeOfRawData for section in pe.sections]
    if len(ends) < pe.FILE_HEADER.NumberOfSections or max(ends, default=0) > len(data):
        raise Error(f"{origin} is cut short: its sections lie past its {len(data)} bytes")

    def name(text: bytes | None, ordinal: int = 0) -> str:
        return text.decode("ascii", "replace") if text else f"#{ordinal}"

    imports: dict[str, tuple[str, ...]] = {}
    at_start, delayed = getattr(pe, "DIRECTORY_ENTRY_IMPORT", ()), getattr(pe, "DIRECTORY_ENTRY_DELAY_IMPORT", ())
    for entry in (*at_start, *delayed):
        symbols = tuple(name(symbol.name, symbol.ordinal) for symbol in entry.imports)
        imports[name(entry.dll)] = imports.get(name(entry.dll), ()) + symbols
    imports |= {library: () for library in _unlisted_delay_loads(pe, data) if library not in imports}
    exported = pe.DIRECTORY_ENTRY_EXPORT.symbols if hasattr(pe, "DIRECTORY_ENTRY_EXPORT") else ()
    exports = tuple(sorted(name(symbol.name, symbol.ordinal) for symbol in exported))
    return Binary(
        os="windows",
        is_library=bool(pe.FILE_HEADER.IMAGE_FILE_DLL),
        imports=imports,
        exports=exports,
        machine=_MACHINES.get(pe.FILE_HEADER.Machine, f"machine {pe.FILE_HEADER.Machine:#x}"),
        delayed=frozenset(imports) - {name(entry.dll) for entry in at_start},
        ordinals=frozenset(symbol.ordinal for symbol in exported),
        forwards=tuple(name(symbol.forwarder) for symbol in exported if symbol.forwarder),
        sections={
            name(section.Name.rstrip(b"\0")): slice(section.PointerToRawData, end)
            for section, end in zip(pe.sections, ends, strict=True)
        },
    )


def _unlisted_delay_loads(pe: Any, data: bytes) -> Iterator[str]:
    """GNU ld links dlltool's descriptors, but leaves the header's directory of them empty."""
    if pe.OPTIONAL_HEADER.MajorLinkerVersion != _GNU_LD_VERSION:
        return
    for descriptor in _DELAY_DESCRIPTOR.finditer(data):
        addresses = struct.unpack("<4I", descriptor[1])
        if len(set(addresses)) == 4 and all(map(pe.get_section_by_rva, addresses)):
            library = pe.get_string_at_rva(addresses[0]) or b""
            if re.fullmatch(rb"[\w+. -]+\.(dll|exe|drv)", library, re.IGNORECASE):
                yield library.decode("ascii")


def _read_elf(data: bytes, origin: str) -> Binary:
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.elffile import ELFFile
    from elftools.elf.gnuversions import GNUVerNeedSection, GNUVerSymSection
    from elftools.elf.sections import SymbolTableSection

    imports: dict[str, list[str]] = {}
    versions: dict[int, tuple[str, str]] = {}  # a symbol names its library only through its version
    try:
        sections = {section.name: section for section in ELFFile(io.BytesIO(data)).iter_sections()}
        if isinstance(dynamic := sections.get(".dynamic"), DynamicSection):
            imports = {str(vars(tag)["needed"]): [] for tag in dynamic.iter_tags("DT_NEEDED")}
        if isinstance(needs := sections.get(".gnu.version_r"), GNUVerNeedSection):
            versions = {
                v["vna_other"]: (str(need.name), v.name) for need, listed in needs.iter_versions() for v in listed
            }
        table, version_table = sections.get(".dynsym"), sections.get(".gnu.version")
        exports = []
        for index, symbol in enumerate(table.iter_symbols() if isinstance(table, SymbolTableSection) else ()):
            version = version_table.get_symbol(index)["ndx"] if isinstance(version_table, GNUVerSymSection) else None
            if version in versions:
                imports.setdefault(versions[version][0], []).append(symbol.name)
            elif symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL":
                exports.append(symbol.name)
    except (ELFError, ValueError, OverflowError) as problem:
        raise Error(f"{origin} is a damaged ELF file: {problem}") from None
    releases = [re.fullmatch(r"GLIBC_(\d+(?:\.\d+)+)", name) for _, name in versions.values()]
    return Binary(
        os="linux",
        is_library=".interp" not in sections and ".dynamic" in sections,
        imports={library: tuple(sorted(symbols)) for library, symbols in imports.items()},
        exports=tuple(sorted(exports)),
        glibc=max((tuple(map(int, release[1].split("."))) for release in releases if release), default=None),
    )
