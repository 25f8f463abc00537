"""Explains a failed compile of hand-written code that uses a feature which our headers lack."""

import re
import tomllib
from typing import Any

from aotpack.system.resources import data_folder
from aotpack.toolchains.headers import Dialect

_ERROR = re.compile(r"\berror: (.*)")
_MISSING_HEADER = re.compile(r"'([^']+)' file not found")
_UNKNOWN_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:member|template|type|namespace) named|undefined symbol:) '?(\w+)"
)
_HOST_ONLY_NAME = re.compile(r"(?:reference to __host__ function|no matching function for call to) '([^'<]+)")
_ASSEMBLY = re.compile(r"invalid (?:input|output) constraint|invalid instruction|couldn't allocate \w+ reg")
_VENDORS_BUILTIN = re.compile(r"'(__builtin_amdgcn_\w+|__nvvm_\w+)'")
_WITHOUT_LIBRARY = "write that step as a kernel or a spec, or build the whole program with the vendor's SDK"


def advice(diagnostics: str, dialect: Dialect) -> str | None:
    """The hint for a failed compile, where it failed for something that only a vendor's SDK has."""
    way_out = "--compiler hipcc builds kernels with ROCm's own" + (", after hipify" if dialect == "cuda" else "")
    if "when compiling for host" in diagnostics:  # which is always the embedded compiler's job
        way_out = "keep such kernels in a file with no host code, for --compiler hipcc, or use the vendor's SDK"
    table = tomllib.loads((data_folder("backends") / "include/missing.toml").read_text(encoding="utf-8"))
    for error in _ERROR.findall(diagnostics) or [diagnostics]:
        if builtin := _VENDORS_BUILTIN.search(error):
            return f"{builtin[1]} is for some targets only: test for it with __has_builtin, or narrow --gfx"
        if _ASSEMBLY.search(error):
            return "inline assembly is for one kind of GPU: put PTX under #ifdef __NVPTX__, with C++ for the others"
        for row in table["missing"]:
            if "message" in row and re.search(row["message"], error):
                return f"aotpack's headers don't offer {row['what']}; {way_out}"
            if name := _quoted(row, error):
                if row.get("library"):
                    return f"{name} is a math library's, and aotpack doesn't offer those: {_WITHOUT_LIBRARY}"
                what = f"{row['what']} ({name})" if "what" in row else name
                return f"aotpack's headers don't offer {what}; {way_out}"
    return None


def _quoted(row: dict[str, Any], error: str) -> str | None:
    """What the error names of the row's feature."""
    sources = {"headers": _MISSING_HEADER, "names": _HOST_ONLY_NAME if row.get("device_only") else _UNKNOWN_NAME}
    for key, source in sources.items():
        if key in row and (found := source.search(error)) and re.fullmatch(row[key], found[1]):
            return f"<{found[1]}>" if key == "headers" else found[1]
    return None
