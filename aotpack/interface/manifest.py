"""The versioned JSON form of signatures, in manifest.json and in a saved source, and the heading that marks one."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from aotpack.errors import Error
from aotpack.interface import formula
from aotpack.interface.dtypes import MAX_SIZE, DType
from aotpack.interface.signature import Param, Signature, Size, TensorArgument, Variant
from aotpack.interface.video import parse_video
from aotpack.version import __version__

FORMAT = 1

_HEADING = """\
// Saved by aotpack {version}. `aotpack compile` builds this text as it stands, so edits count; so does `hipcc --genco`.
// `aotpack save` replaces it only while the rest has the digest {digest}.
"""
_SAVED = re.compile(rb"// Saved by aotpack \S+ .*\n// .* digest (?P<digest>[0-9a-f]+)\.\n")
_BLOCK = re.compile(r"^/\* aotpack manifest\r?\n(.*?)^\*/", re.M | re.S)
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_UNDO = "undo the edit, or write the file again"


def to_json(signatures: Iterable[Signature]) -> dict[str, Any]:
    return {"format": FORMAT, "functions": [_signature_to_json(signature) for signature in signatures]}


def parse(text: str, origin: str, first_line: int = 1) -> tuple[Signature, ...]:
    """The signatures in a manifest's text. People edit these, so nothing in it is trusted."""
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise Error(
                f"{origin}: the manifest has format {document['format']}, and this aotpack reads format {FORMAT}",
                "upgrade aotpack",
            )
        return tuple(_signature_from_json(function) for function in document["functions"])
    except json.JSONDecodeError as problem:
        place = f"{origin}:{first_line + problem.lineno - 1}:{problem.colno}"
        raise Error(f"{place}: the manifest is damaged: {problem.msg}", _UNDO) from None
    except (ValueError, KeyError, TypeError, AttributeError) as problem:
        reason = f"{problem} is missing" if isinstance(problem, KeyError) else str(problem)
        raise Error(f"{origin}: the manifest is damaged: {reason}", _UNDO) from None


def comment_block(signatures: Iterable[Signature]) -> str:
    # JSON's escapes keep a description from ending the comment.
    text = dumps(to_json(signatures)).replace("*/", r"*\/").replace("/*", r"/\u002a")
    return f"/* aotpack manifest\n{text}\n*/"


def read_comment_block(source: str, origin: str) -> tuple[Signature, ...] | None:
    """The signatures in a saved source, or None where it has no manifest."""
    block = _BLOCK.search(source)
    return parse(block[1], origin, source.count("\n", 0, block.start(1)) + 1) if block else None


def has_comment_block(source: str) -> bool:
    """Whether it was saved, even if the block has since been damaged."""
    return re.search(r"^/\* aotpack manifest\b", source, re.M) is not None


def without_comment_block(source: str) -> str:
    return _BLOCK.sub("", source).lstrip()


def helpers_name(source: PurePath) -> str:
    """Of the header that is saved beside a source."""
    return re.sub(r"[^\w -]", "_", source.name.removesuffix(".cpp")) + "_helpers.h"


def helpers_included_by(source: str) -> str | None:
    found = re.search(r'^#include "([\w -]+_helpers\.h)"', source, re.MULTILINE)
    return found and found[1]


def with_heading(body: str) -> str:
    return _HEADING.format(version=__version__, digest=_digest(body.encode())) + body


def has_heading(source: bytes) -> bool:
    return _SAVED.match(source.replace(b"\r\n", b"\n")) is not None


def is_unedited(source: bytes) -> bool:
    source = source.replace(b"\r\n", b"\n")  # a checkout may have changed the line ends; that is no edit
    saved = _SAVED.match(source)
    return saved is not None and saved["digest"].decode() == _digest(source[saved.end() :])


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:16]


def dumps(value: Any, indent: str = "") -> str:
    """JSON for people: whatever fits on a line stays on one."""
    line = json.dumps(value)
    if len(indent) + len(line) <= 100 or not isinstance(value, dict | list):
        return line
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + dumps(item, inner) for item in value) + f"\n{indent}]"
    items = (f"{inner}{json.dumps(key)}: {dumps(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


def _signature_to_json(signature: Signature) -> dict[str, Any]:
    def tensors(arguments: Sequence[TensorArgument]) -> list[dict[str, Any]]:
        return [{"name": tensor.name, "shape": list(tensor.shape)} for tensor in arguments]

    def default(value: bool | int | float | None) -> bool | int | float | str | None:
        # JSON has no infinity.
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    return {
        "name": signature.name,
        "sizes": [{"name": size.name, "typical": size.typical, "check": size.check} for size in signature.sizes],
        "inputs": tensors(signature.inputs),
        "params": [{"name": p.name, "dtype": p.dtype.value, "default": default(p.default)} for p in signature.params],
        "outputs": tensors(signature.outputs),
        "variants": [
            {
                "namespace": variant.namespace,
                "types": {name: dtype.value for name, dtype in variant.types},
                "inputs": [dtype.value for dtype in variant.input_dtypes],
                "outputs": [dtype.value for dtype in variant.output_dtypes],
                "precisions": [dtype and dtype.value for dtype in variant.precisions],
            }
            for variant in signature.variants
        ],
        **({"video": signature.video.to_json()} if signature.video else {}),
        **({"from_antares": True} if signature.from_antares else {}),
    }


def _signature_from_json(function: dict[str, Any]) -> Signature:
    def tensors(key: str) -> tuple[TensorArgument, ...]:
        return tuple(TensorArgument(_name(tensor["name"]), tuple(tensor["shape"])) for tensor in function[key])

    signature = Signature(
        name=_name(function["name"]),
        sizes=tuple(
            Size(_name(size["name"]), None if size["typical"] is None else _size(size["typical"]), _size(size["check"]))
            for size in function["sizes"]
        ),
        inputs=tensors("inputs"),
        params=tuple(_param_from_json(param) for param in function["params"]),
        outputs=tensors("outputs"),
        variants=tuple(
            Variant(
                namespace=_name(variant["namespace"]),
                types=tuple((_name(name), DType(dtype)) for name, dtype in variant["types"].items()),
                input_dtypes=tuple(map(DType, variant["inputs"])),
                output_dtypes=tuple(map(DType, variant["outputs"])),
                precisions=tuple(None if dtype is None else DType(dtype) for dtype in variant["precisions"]),
            )
            for variant in function["variants"]
        ),
        from_antares=function.get("from_antares") is True,
    )
    _check_consistent(signature)
    if "video" not in function:
        return signature
    names = ([each.name for each in group] for group in (signature.inputs, signature.params, signature.outputs))
    return replace(signature, video=parse_video(function["video"], *names))


def _param_from_json(param: dict[str, Any]) -> Param:
    name, dtype, default = _name(param["name"]), DType(param["dtype"]), param["default"]
    if dtype in (DType.FLOAT16, DType.BFLOAT16):
        raise ValueError(f"param {name} is {dtype}, which C can't pass")
    if default is None:
        return Param(name, dtype, None)
    if dtype.is_float:
        return Param(name, dtype, float(default))
    if not isinstance(default, int) or not dtype.holds(default, default):
        raise ValueError(f"the default of {name} is not a {dtype}")
    return Param(name, dtype, default)


def _check_consistent(signature: Signature) -> None:
    sizes = {size.name for size in signature.sizes}
    dimensions = {dimension for tensor in signature.inputs + signature.outputs for dimension in tensor.shape}
    for dimension in dimensions:
        if not re.fullmatch(r"[\w ()+\-*/%,]+", dimension, re.ASCII) or formula.size_names(dimension) - sizes:
            raise ValueError(f"the dimension {dimension!r} is not made of the function's sizes")
    if unbound := sizes - dimensions:
        raise ValueError(f"no dimension binds the size {min(unbound)}")
    counts = {(len(v.input_dtypes), len(v.output_dtypes), len(v.precisions)) for v in signature.variants}
    if counts != {(len(signature.inputs), len(signature.outputs), len(signature.outputs))}:
        raise ValueError(f"the variants of {signature.name} don't give one type for each tensor")


def _name(value: str) -> str:
    if not _IDENTIFIER.fullmatch(value):
        raise ValueError(f"{value!r} is not a name")
    return value


def _size(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value <= MAX_SIZE:
        raise ValueError(f"{value!r} is not a size")
    return value
