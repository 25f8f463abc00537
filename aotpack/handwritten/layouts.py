"""Types as the compiler laid them out, from its debug information."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from aotpack.handwritten.llvm import Node
from aotpack.interface.dtypes import DTYPES, DType
from aotpack.interface.kernels import Array, Enum, Field, Pointer, Scalar, Struct, Type

_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type", "template_alias")
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_RECORDS = ("structure_type", "class_type", "union_type")
_ENCODINGS = {"float": "float", "signed": "int", "signed_char": "int", "unsigned": "uint", "unsigned_char": "uint"}
_ENCODINGS["UTF"] = "uint"
# Numbers to their users, though most are classes.
_SMALL_FLOATS = {
    "__half": DType.FLOAT16,
    **dict.fromkeys(("__bf16", "__nv_bfloat16", "__hip_bfloat16", "hip_bfloat16"), DType.BFLOAT16),
}


class Layouts:
    """Reads one unit's types. Whatever C has no words for becomes a struct of plain bytes."""

    def __init__(self) -> None:
        self._structs: dict[str, Struct | None] = {}  # None while it's being read
        self.has_long_double = False

    def of(self, node: Node | None) -> Type | None:
        """None for void, for a type that is only declared, and for a struct within itself."""
        alias = ""
        while node and node.kind in _ALIASES:
            alias = node.qualified_name or alias
            node = node.get("baseType")
        if node is None or node.has_flag("FwdDecl") or node.kind == "DISubroutineType":
            return None
        name, size = _familiar(node.qualified_name) if node.name else alias, node.number("size") // 8
        self.has_long_double |= node.name == "long double"
        if dtype := _SMALL_FLOATS.get(node.name) or _dtype(node):
            return Scalar(dtype)
        if node.kind in _POINTERS:
            return Pointer(self.of(node.get("baseType")), is_const(node.get("baseType")))
        if node.kind == "unspecified_type":  # nullptr_t
            return Pointer(None)
        if node.kind == "enumeration_type":
            base = self.of(node.get("baseType"))
            values = tuple((each.name, each.number("value")) for each in node.items("elements"))
            return Enum(name, base.dtype if isinstance(base, Scalar) else DTYPES[f"int{size * 8}"], values)
        if node.kind == "array_type" and (array := self._array(node)):
            is_vector = node.has_flag("Vector")
            return Struct(name or "vector", size, size, (Field("values", array, 0),)) if is_vector else array
        if node.kind in _RECORDS:
            if node.reference not in self._structs:
                self._structs[node.reference] = None
                self._structs[node.reference] = self._struct(node, name)
            return self._structs[node.reference]
        return Struct(name or "bytes", size, min(size & -size, 16) or 1, (_bytes("bytes", 0, size),))

    def _array(self, node: Node) -> Type | None:
        array = self.of(node.get("baseType"))
        for extent in reversed(node.items("elements")):
            array = array and Array(array, max(extent.number("count"), 0))
        return array

    def _struct(self, node: Node, name: str) -> Struct:
        size, is_union = node.number("size") // 8, node.kind == "union_type"
        members = [each for each in node.items("elements") if each.kind in ("member", "inheritance")]
        members = [each for each in members if not each.has_flag("StaticMember") and not each.has_flag("Virtual")]
        fields = _with_distinct_names(self._fields(members, is_union))
        declared = [(self.of(each.get("baseType")), each) for each in members]
        natural = max((type_.alignment for type_, _ in declared if type_), default=1)
        is_packed = size % natural or any(field.offset % field.type.alignment for field in fields)
        asked = max(each.number("align") // 8 for each in (node, *members))
        return Struct(name, size, max(asked, 1 if is_packed else natural), tuple(fields), is_union)

    def _fields(self, members: list[Node], in_union: bool) -> Iterator[Field]:
        for are_bits, run in itertools.groupby(members, lambda member: member.has_flag("BitField")):
            if are_bits:
                yield _bit_fields(list(run))
                continue
            for member in run:
                type_, offset = self.of(member.get("baseType")), member.number("offset") // 8
                if type_ is None or type_.size == 0 or (isinstance(type_, Struct) and not type_.fields):
                    continue
                if member.name or not isinstance(type_, Struct):
                    yield Field(member.name or "value", _named(type_, member.name), offset)
                elif type_.is_union == in_union:
                    yield from (replace(field, offset=offset + field.offset) for field in type_.fields)
                else:  # C99 has no anonymous members
                    name = ("_or_" if type_.is_union else "_").join(field.name for field in type_.fields)
                    yield Field(name, _named(type_, name), offset)


def is_const(node: Node | None) -> bool:
    while node and node.kind != "const_type" and node.kind in (*_ALIASES, "array_type"):
        node = node.get("baseType")
    return node is not None and node.kind == "const_type"


def _familiar(name: str) -> str:
    """HIP's float4 and its kin are a template's instances."""
    vector = re.fullmatch(r"HIP_vector_type<([a-z ]+), (\d)U>", name)
    return vector[1].replace("unsigned ", "u").replace("signed ", "").replace(" ", "") + vector[2] if vector else name


def _dtype(node: Node) -> DType | None:
    encoding = node.fields.get("encoding", "").removeprefix("DW_ATE_")
    return DType.BOOL if encoding == "boolean" else DTYPES.get(f"{_ENCODINGS.get(encoding)}{node.number('size')}")


def _with_distinct_names(fields: Iterable[Field]) -> list[Field]:
    """A member may hide one of a base's."""
    distinct: dict[str, Field] = {}
    for field in reversed(list(fields)):
        name = field.name
        while name in distinct:
            name = f"base_{name}"
        distinct[name] = replace(field, name=name)
    return list(reversed(distinct.values()))


def _named(type_: Type, member: str) -> Type:
    return replace(type_, name=member) if isinstance(type_, Struct) and not type_.name else type_


def _bit_fields(run: list[Node]) -> Field:
    """Compilers pack these differently, so the caller gets the bytes that hold them."""
    start = min(member.number("offset") for member in run) // 8
    end = -(-max(member.number("offset") + member.number("size") for member in run) // 8)
    return _bytes("_".join([*(member.name for member in run if member.name), "bits"]), start, end - start)


def _bytes(name: str, offset: int, count: int) -> Field:
    return Field(name, Array(Scalar(DType.UINT8), count), offset)
