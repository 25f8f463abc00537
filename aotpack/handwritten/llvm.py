"""Reads the little that we need of LLVM IR's text: the symbols that it defines, its strings and its debug information.

The embedded compiler has no `opt` and loads no passes, and llvmlite reads no debug information and edits no code.
"""

import functools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

# What relocatable device code adds to the name of a static kernel or variable: for HIP, and for PTX.
UNIT_SUFFIX = re.compile(r"(?:\.(?:intern|static)\.|__(?:intern|static)__)[0-9a-f]+\b")
NAME = r'[\w$.]+|"[^"]+"'

FUNCTION = re.compile(rf"^define (?P<traits>[^@\n]*)@(?P<name>{NAME})(?P<rest>\(.*)(?P<body>(?:\n(?!}}).*)*+)", re.M)
_VARIABLE = re.compile(rf"^@(?P<name>{NAME}) = (?P<traits>(?:[\w()]+ )*?(?:global|constant)) (?P<rest>.*)", re.M)
_STRING = re.compile(r'^(@[\w.]+) = [^"\n]* c"(.*)\\00"', re.M)
_NODE = re.compile(r"^!(\d+) = (?:distinct )?!(\w*)[({](.*)[)}]$", re.M)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,]*)')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-F]{2})")
_PRIVATE = {"private", "internal"}
_SHARED = {"weak", "weak_odr", "linkonce", "linkonce_odr", "appending", "available_externally", "common"}


@dataclass(frozen=True)
class Symbol:
    """A function or variable that is defined."""

    spelling: str  # after the @
    traits: frozenset[str]  # its linkage, calling convention and the like
    rest: str  # of its line
    body: str  # a function's further lines
    is_function: bool

    @property
    def name(self) -> str:
        """As the source's other passes know it."""
        return UNIT_SUFFIX.sub("", unquoted(self.spelling))

    @property
    def is_kernel(self) -> bool:
        return not self.traits.isdisjoint(("amdgpu_kernel", "ptx_kernel"))

    @property
    def is_private(self) -> bool:
        return not self.traits.isdisjoint(_PRIVATE)

    @property
    def is_static(self) -> bool:
        return self.is_private or UNIT_SUFFIX.search(self.spelling) is not None

    @property
    def is_shared(self) -> bool:
        """Whether every unit's definition is the same one, as an inline function's or a template's is."""
        return not self.is_static and not self.traits.isdisjoint(_SHARED)

    @property
    def address_space(self) -> int:
        return next((int(trait[10:-1]) for trait in self.traits if trait.startswith("addrspace(")), 0)


def symbols(ir: str) -> Iterator[Symbol]:
    for pattern in (_VARIABLE, FUNCTION):
        for match in pattern.finditer(ir):
            traits = frozenset(match["traits"].split())
            if traits.isdisjoint(("external", "extern_weak")) and not match["name"].startswith(("llvm.", "__hip_cuid")):
                yield Symbol(
                    match["name"], traits, match["rest"], match.groupdict().get("body", ""), pattern is FUNCTION
                )


def strings(ir: str) -> dict[str, str]:
    """The C strings, by their names with the @."""
    return {name: unquoted(text) for name, text in _STRING.findall(ir)}


def unquoted(text: str) -> str:
    data = text.strip('"').encode("utf-8", "surrogateescape")
    data = _ESCAPE.sub(lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]), data)
    return data.decode("utf-8", "surrogateescape")


class DebugInfo:
    def __init__(self, ir: str) -> None:
        self._lines = {f"!{number}": (kind, text) for number, kind, text in _NODE.findall(ir)}
        self.node = functools.cache(self._node)

    def _node(self, reference: str | None) -> "Node | None":
        if reference is None or reference not in self._lines:
            return None
        kind, text = self._lines[reference]
        fields = dict(_FIELD.findall(text)) if kind else {}
        return Node(self, reference, fields.get("tag", kind).removeprefix("DW_TAG_"), fields, text)

    def attached(self, line: str) -> "Node | None":
        found = re.search(r"!dbg (!\d+)", line)
        return self.node(found[1]) if found else None

    def describing(self, symbol: Symbol) -> "Node | None":
        node = self.attached(symbol.rest)
        return node.get("var") if node and not symbol.is_function else node

    def places(self, line: str) -> Iterator[tuple[str, int]]:
        """The file and line that an instruction or a function comes from, then those of the calls that inlined it."""
        node = self.attached(line)
        while node:
            if node.number("line") and (file := node.file or (node.get("scope") or node).file):
                yield file, node.number("line")
            node = node.get("inlinedAt")


@dataclass(frozen=True)
class Node:
    info: DebugInfo
    reference: str
    kind: str  # a DWARF tag such as "member", or else a class such as "DISubprogram"
    fields: dict[str, str]
    text: str

    @property
    def name(self) -> str:
        return unquoted(self.fields.get("name", ""))

    @property
    def qualified_name(self) -> str:
        scope = (self.get("declaration") or self).get("scope")
        name = "::".join(filter(None, (scope.qualified_name if scope else "", self.name)))
        return name.replace("std::__1::", "std::")

    @functools.cached_property
    def file(self) -> str | None:
        """With forward slashes. It is relative where -ffile-prefix-map has made it so."""
        if (file := self.get("file")) is None:
            return None
        folder, name = (unquoted(file.fields[field]).replace("\\", "/") for field in ("directory", "filename"))
        return posixpath.normpath(name if name.startswith("./") else posixpath.join(folder, name))

    def get(self, field: str) -> "Node | None":
        return self.info.node(self.fields.get(field))

    def number(self, field: str) -> int:
        text = self.fields.get(field, "0")
        return int(text) if text.lstrip("-").isdecimal() else 0

    def items(self, field: str) -> "list[Node]":
        listed = self.get(field)
        return list(filter(None, map(self.info.node, listed.text.split(", ")))) if listed else []

    def has_flag(self, flag: str) -> bool:
        return f"DIFlag{flag}" in self.fields.get("flags", "").split(" | ")
