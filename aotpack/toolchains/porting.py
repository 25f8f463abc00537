"""Explains what stands in the way of hand-written code: a feature that our headers lack, or a lock that deadlocks."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from aotpack.system.resources import data_folder
from aotpack.text.cpp import code_alone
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

_CONSTANT = r"(?:\(\s*[\w ]+\)\s*)?-?(?:\d\w*|true|false|[A-Z][A-Z_\d]+)"
_LOCK = r"\(\s*(?P<lock>(?:[^(),;]|\((?:[^()]|\([^()]*\))*\))+?)\s*,\s*"
_TAKING = re.compile(rf"\batomic(?:(?P<swap>CAS)|Exch)\w*\s*{_LOCK}(?(swap){_CONSTANT}\s*,\s*){_CONSTANT}\s*\)")
_LOOP = re.compile(r"\b(?:while|for)\s*\(|\bdo\s*\{")
_ONE_THREAD = re.compile(r"\bif\s*\((?:[^;{}|]*\b(?:threadIdx\.x|tid|lane\w*|thread_rank\(\))\s*==\s*0|!threadIdx\.x)")


def advice(diagnostics: str, dialect: Dialect) -> str | None:
    """The hint for a failed compile, where it failed for something that only a vendor's SDK has."""
    way_out = "--compiler hipcc builds kernels with ROCm's own" + (", after hipify" if dialect == "cuda" else "")
    if "when compiling for host" in diagnostics:  # which is always the embedded compiler's job
        way_out = "keep such kernels in a file with no host code, for --compiler hipcc, or use the vendor's SDK"
    for error in _ERROR.findall(diagnostics) or [diagnostics]:
        if builtin := _VENDORS_BUILTIN.search(error):
            return f"{builtin[1]} is for some targets only: test for it with __has_builtin, or narrow --gfx"
        if _ASSEMBLY.search(error):
            return "inline assembly is for one kind of GPU: put PTX under #ifdef __NVPTX__, with C++ for the others"
        for row in _missing():
            if "message" in row and re.search(row["message"], error):
                return f"aotpack's headers don't offer {row['what']}; {way_out}"
            if name := _quoted(row, error):
                if row.get("library"):
                    return f"{name} is a math library's, and aotpack doesn't offer those: {_WITHOUT_LIBRARY}"
                what = f"{row['what']} ({name})" if "what" in row else name
                return f"aotpack's headers don't offer {what}; {way_out}"
    return None


def spinlock_warnings(name: str, text: str) -> list[str]:
    """One for each loop that waits to take a lock, and leaves the work and the release for after the loop."""
    code = code_alone(text)
    warnings = []
    for taking in _TAKING.finditer(code):
        loops = [(start, end) for start, end in _loops(code, taking.start()) if end > taking.start()]
        if loops and _spins(code, taking, *loops[-1]):
            line = code.count("\n", 0, taking.start()) + 1
            warnings.append(
                f"{name}:{line}: warning: this spinlock never ends on AMD GPUs if lanes of one wave contend for it\n"
                "  include <aotpack/lock.h>, and write aotpack::with_lock(lock, [&] { ... })"
            )
    return warnings


def _missing() -> list[dict[str, Any]]:
    table = tomllib.loads((data_folder("backends") / "include/missing.toml").read_text(encoding="utf-8"))
    return list(table["missing"])


def _quoted(row: dict[str, Any], error: str) -> str | None:
    """What the error names of the row's feature."""
    sources = {"headers": _MISSING_HEADER, "names": _HOST_ONLY_NAME if row.get("device_only") else _UNKNOWN_NAME}
    for key, source in sources.items():
        if key in row and (found := source.search(error)) and re.fullmatch(row[key], found[1]):
            return f"<{found[1]}>" if key == "headers" else found[1]
    return None


def _spins(code: str, taking: re.Match[str], start: int, end: int) -> bool:
    before, after = code[start : taking.start()].rstrip(), code[taking.end() : end].lstrip()
    if before.endswith((";", "{", "}", ")")) and after.startswith(";"):
        return False  # the result is dropped: this is a release
    if re.match(r"for\s*\([^;]*;[^;]*<", code[start:end]):
        return False  # it counts its turns
    words = re.findall(r"[A-Za-z_]\w*", re.sub(r"\([\w\s]+\*\s*\)|\w+_cast<[^>]*>|\[.*\]", "", taking["lock"]))
    if words and re.search(rf"\b{words[-1]}\b|(?i:unlock|release)", after):
        return False  # let go inside the loop
    indices = re.findall(r"[A-Za-z_]\w*", taking["lock"])
    if any(
        re.search(rf"\b{index}\s*(?:\+\+|--|[-+]?=[^=])|(?:\+\+|--){index}\b", code[start:end]) for index in indices
    ):
        return False  # each turn tries another place
    return not any(_statement_end(code, guard.start()) >= end for guard in _ONE_THREAD.finditer(code, 0, start))


def _loops(code: str, limit: int) -> Iterator[tuple[int, int]]:
    """The extent of each loop that starts before `limit`."""
    do_ends: set[int] = set()
    for loop in _LOOP.finditer(code, 0, limit):
        end = _statement_end(code, loop.start())
        if loop[0].startswith("do"):
            do_ends.add(end)
        elif end in do_ends and code[: loop.start()].rstrip().endswith("}"):
            continue  # a do's own while
        yield loop.start(), end


def _statement_end(code: str, start: int) -> int:
    is_do, depth = code.startswith("do", start), 0
    for mark in re.compile(r"[(){};]").finditer(code, start):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if depth < 0 or (depth == 0 and mark[0] in (";" if is_do else ";}")):
            return mark.end()
    return len(code)
