"""Tells specs from sources, by their names."""

from pathlib import Path

SPEC_SUFFIXES = (".yaml", ".yml", ".json", ".antares")
SOURCE_SUFFIXES = (".cpp", ".hip", ".cu", ".cc", ".cxx", ".c")
_HEADER_SUFFIXES = (".h", ".hpp", ".cuh")


def is_spec(path: Path) -> bool:
    return path.suffix.lower() in SPEC_SUFFIXES


def is_source(path: Path) -> bool:
    return path.suffix.lower() in SOURCE_SUFFIXES


def is_source_or_header(path: Path) -> bool:
    return is_source(path) or path.suffix.lower() in _HEADER_SUFFIXES
