"""An interface as JSON, for manifest.json and the cache. Each struct stands once, and is named by its position."""

from typing import Any

from aotpack.interface.dtypes import DType
from aotpack.interface.kernels import Array, Enum, Field, Interface, Kernel, Pointer, Scalar, Struct, Type, Variable


def to_json(interface: Interface) -> dict[str, Any]:
    positions: dict[Struct, int] = {}
    structs: list[dict[str, Any]] = []

    def members(items: tuple[Field, ...]) -> list[dict[str, Any]]:
        return [{"name": each.name, "type": written(each.type), "offset": each.offset} for each in items]

    def written(type_: Type | None) -> Any:
        match type_:
            case Scalar(dtype):
                return dtype.value
            case Enum(name, dtype, values):
                return {"enum": name, "dtype": dtype.value, "values": dict(values)}
            case Pointer(target, to_const):
                return {"pointer": written(target), "const": to_const}
            case Array(element, count):
                return {"array": written(element), "count": count}
            case Struct(name, size, alignment, fields, is_union):
                if type_ not in positions:
                    layout = {"size": size, "alignment": alignment, "union": is_union, "fields": members(fields)}
                    positions[type_] = len(structs)
                    structs.append({"name": name, **layout})
                return {"struct": positions[type_]}
        return None

    def names(each: Kernel | Variable) -> dict[str, Any]:
        return {"name": each.name, "symbol": each.symbol, "mangled": each.mangled, "unit": each.unit}

    return {
        "kernels": [
            {**names(kernel), "file": kernel.file, "line": kernel.line, "parameters": members(kernel.parameters)}
            for kernel in interface.kernels
        ],
        "variables": [
            {**names(variable), "type": written(variable.type), "constant": variable.is_constant}
            for variable in interface.variables
        ],
        "structs": structs,
    }


def from_json(document: dict[str, Any]) -> Interface:
    """Raises ValueError, LookupError, TypeError or AttributeError where it is damaged."""
    structs: list[Struct] = []

    def read(type_: Any) -> Type:
        match type_:
            case str():
                return Scalar(DType(type_))
            case {"enum": str(name), "dtype": dtype, "values": values}:
                return Enum(name, DType(dtype), tuple((key, int(value)) for key, value in values.items()))
            case {"pointer": target, "const": bool(to_const)}:
                return Pointer(None if target is None else read(target), to_const)
            case {"array": element, "count": int(count)}:
                return Array(read(element), count)
            case {"struct": int(position)}:
                return structs[position]
        raise ValueError(f"{type_!r} is not a type")

    def members(items: list[dict[str, Any]]) -> tuple[Field, ...]:
        return tuple(Field(str(each["name"]), read(each["type"]), int(each["offset"])) for each in items)

    def names(each: dict[str, Any]) -> tuple[str, str, str, int]:
        return str(each["name"]), str(each["symbol"]), str(each["mangled"]), int(each["unit"])

    for each in document["structs"]:
        fields = members(each["fields"])
        structs.append(Struct(str(each["name"]), int(each["size"]), int(each["alignment"]), fields, each["union"]))
    return Interface(
        tuple(
            Kernel(*names(each), members(each["parameters"]), each["file"], each["line"])
            for each in document["kernels"]
        ),
        tuple(Variable(*names(each), read(each["type"]), each["constant"]) for each in document["variables"]),
    )
