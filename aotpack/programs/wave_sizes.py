"""Makes one host object of a source that is built for waves of 32 and of 64 lanes.

`warpSize` has to be a constant, since the host's pass reads device code too. So the source is read once for each size,
and wherever the two readings differ in a number, the code picks it by the thread's current device.
"""

import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from aotpack.errors import BuildError
from aotpack.handwritten import llvm

_QUESTION = "@aotpack_has_wide_waves"  # runtime/programs/wave_size.cpp
_TYPE = re.compile(rf"^(%(?:{llvm.NAME})) = type (.*)$", re.M)
_TOKEN = re.compile(rf"[@%!#](?:{llvm.NAME})|[\w.+-]+|.")
_ATTACHMENTS = re.compile(r"(?:, ![\w.]+ !\d+)+$")
_TAKES_VALUES = re.compile(
    r"  (?:%\S+ = )?(?:load|store|call|invoke|ret|select|phi|getelementptr|atomicrmw|[if]cmp|f?add|f?sub|f?mul|[suf]div"
    r"|[suf]rem|shl|[al]shr|and|or|xor) "
)
_ARRAY_LENGTH = re.compile(r"(?<=alloca \[)\d+|(?:(?<=inbounds \[)|(?<=nuw \[))\d+(?= x [^(]*\], ptr %\d+, i\d+ 0, )")
_NUMBER = re.compile(r"-?\d[\w.+-]*|true|false")
_NUMBER_TYPE = re.compile(r"i\d+|float|double")
# It passes each device variable's size, which our runtime doesn't read.
_REGISTRATION = "__hip_register_globals"


@dataclass
class _Unlike(Exception):
    """The readings differ in more than numbers."""

    line: str


def merged(narrow: str, wide: str, source: str) -> str:
    """From a source's unoptimised IR, with line tables, at 32 lanes and at 64."""
    if narrow == wide:
        return wide
    try:
        return _Merger(narrow, wide).text()
    except _Unlike as unlike:
        file, line = next(llvm.DebugInfo(wide).places(unlike.line), ("", 0))
        place = f"{posixpath.basename(file)}:{line}" if file else source
        raise BuildError(
            f"{place}: host code needs the wave size as it's compiled, "
            "and this build has targets with 32 lanes and with 64",
            "take it from hipGetDeviceProperties there, or name targets of one wave size in --gfx",
        ) from None


class _Merger:
    def __init__(self, narrow: str, wide: str) -> None:
        self._narrow, self._wide = narrow, wide
        self._numbers = itertools.count()
        self._twins: dict[str, str] = {}  # the narrow reading's copy of a constant, by the constant's name
        self._unlike: set[str] = set()  # types and variables that can't have two values
        self._added = [f"declare zeroext i1 {_QUESTION}() nounwind"]

    def text(self) -> str:
        types = dict(_TYPE.findall(self._narrow))
        self._unlike |= {name for name, fields in _TYPE.findall(self._wide) if types.get(name) != fields}
        exported = self._compare_globals()
        narrow = {match["name"]: match for match in llvm.FUNCTION.finditer(self._narrow)}
        alone: list[str] = []  # the caller of such a function has the better line to blame

        def function(match: re.Match[str]) -> str:
            head, theirs = match[0].partition("\n")[0], narrow.get(match["name"])
            if match["name"] == _REGISTRATION:
                return match[0]
            if theirs is None or _signature(theirs) != _signature(match):
                alone.append(head)
                return match[0]
            return "\n".join([head, *self._body(theirs["body"].splitlines()[1:], match["body"].splitlines()[1:])])

        text, count = llvm.FUNCTION.subn(function, self._wide)
        if alone or exported or len(narrow) != count:
            raise _Unlike("".join([*alone, *exported][:1]))
        return "\n".join([text, *self._added, ""])

    def _compare_globals(self) -> list[str]:
        """Gives those that differ, and that other sources or other globals may read."""
        theirs = {f"@{symbol.spelling}": symbol for symbol in llvm.symbols(self._narrow) if not symbol.is_function}
        ours = {f"@{symbol.spelling}": symbol for symbol in llvm.symbols(self._wide) if not symbol.is_function}
        pointed_at = {token for symbol in ours.values() for token in _TOKEN.findall(symbol.rest.partition(' c"')[0])}
        exported = []
        for name, symbol in ours.items():
            # A device variable has a stand-in on the host, of which only the address counts.
            if theirs.get(name) == symbol or " undef" in symbol.rest:
                continue
            if name in pointed_at or not (symbol.is_private or "linkonce_odr" in symbol.traits):
                exported.append(symbol.rest)
            if "constant" in symbol.traits and name in theirs:
                self._twins[name] = f"@narrow.{next(self._numbers)}"
                value = re.sub(r", comdat(?:\([^)]*\))?(?=, align \d+$)", "", theirs[name].rest)
                self._added.append(f"{self._twins[name]} = private constant {value}")
            else:
                self._unlike.add(name)
        return exported

    def _body(self, narrow: list[str], wide: list[str]) -> Iterator[str]:
        before: list[list[str]] = [[] for _ in wide]
        lines = []
        for index, (theirs, ours) in enumerate(itertools.zip_longest(narrow, wide, fillvalue="")):
            old, new = (_TOKEN.findall(_ATTACHMENTS.sub("", line)) for line in _with_one_length(theirs, ours))
            if len(old) != len(new) or not self._unlike.isdisjoint(new):
                raise _Unlike(_with_place(wide[index:]))
            for at, token in enumerate(new):
                if token.startswith("#") or (token == old[at] and token not in self._twins):
                    continue
                type_ = "ptr" if token == old[at] else _operand_type(new, at, old[at])
                place = _end_of_block(wide, new[at + 3]) if " = phi " in ours else index
                if not type_ or not _TAKES_VALUES.match(ours) or place is None or _is_in_constant(new, at):
                    raise _Unlike(_with_place(wide[index:]))
                new[at] = f"%by.wave.{next(self._numbers)}"
                other = self._twins.get(token, old[at])
                before[place].append(f"  {new[at]}.wide = call zeroext i1 {_QUESTION}()")
                before[place].append(f"  {new[at]} = select i1 {new[at]}.wide, {type_} {token}, {type_} {other}")
            attachments = _ATTACHMENTS.search(ours)
            lines.append("".join(new) + (attachments[0] if attachments else ""))
        for added, line in zip(before, lines, strict=True):
            yield from (*added, line)


def _with_one_length(*lines: str) -> list[str]:
    """A local array gets room for either size. Its outermost length has no part in where an element lies."""
    lengths = [int(found[0]) for found in map(_ARRAY_LENGTH.search, lines) if found]
    return [_ARRAY_LENGTH.sub(str(max(lengths, default=0)), line, count=1) for line in lines]


def _signature(function: re.Match[str]) -> str:
    return re.sub(r" [#!]\w+", "", function["traits"] + function["rest"])


def _operand_type(tokens: list[str], at: int, other: str) -> str | None:
    """None unless both are numbers that stand as a value, and not as an alignment or an array's length."""
    ends_operand = tokens[at + 1 : at + 2] in ([], [","], [")"])
    if not (ends_operand and _NUMBER.fullmatch(tokens[at]) and _NUMBER.fullmatch(other)):
        return None
    if tokens[at - 1] != " " or tokens[at - 2] == "align":
        return None
    return next(filter(_NUMBER_TYPE.fullmatch, reversed(tokens[:at])), None)


def _is_in_constant(tokens: list[str], at: int) -> bool:
    """A call's own parentheses are the only ones in which a value may be worked out at run time."""
    depth = tokens[:at].count("(") - tokens[:at].count(")")
    return depth > ("call" in tokens or "invoke" in tokens)


def _end_of_block(lines: list[str], label: str) -> int | None:
    """Where it ends in a plain branch. The first block has no line for its label."""
    start = next((index for index, line in enumerate(lines) if line.startswith(f"{label[1:]}:")), 0)
    end = next((index for index in range(start, len(lines)) if not lines[index]), len(lines)) - 1
    return end if lines[end].startswith("  br ") else None


def _with_place(lines: list[str]) -> str:
    return next((line for line in lines if "!dbg" in line), "")
