"""A function's signature as Python's tools show it: `help`, `inspect.signature` and an editor's hints."""

import inspect
import keyword
from inspect import Parameter

from aotpack.interface.levels import levels_of
from aotpack.interface.signature import Signature
from aotpack.project.c_api import tensor_types


def _defaults(signature: Signature) -> dict[str, object]:
    """By param. None stands for one that follows the pictures' type."""
    defaults = {param.name: Parameter.empty if param.default is None else param.default for param in signature.params}
    return {**defaults, **{name: None for name, level in levels_of(signature).items() if level.follows}}


def usage(signature: Signature) -> str:
    params = (name if value is Parameter.empty else f"{name}={value}" for name, value in _defaults(signature).items())
    arguments = ", ".join((*(tensor.name for tensor in signature.inputs), *params))
    return f"{signature.name}({arguments}) -> {', '.join(tensor.name for tensor in signature.outputs)}"


def docstring(signature: Signature) -> str:
    types = tensor_types(signature)
    sections = {
        "Inputs": [f"{tensor.name}: {types[tensor.name]}" for tensor in signature.inputs],
        "Params": [
            f"{param.name}: {param.dtype}" + ("" if default is Parameter.empty else f" = {default}")
            for param, default in zip(signature.params, _defaults(signature).values(), strict=True)
        ],
        "Outputs": [f"{tensor.name}: {types[tensor.name]}" for tensor in signature.outputs],
        "Types": [f"{name}: {' or '.join(map(str, dtypes))}" for name, dtypes in signature.type_choices.items()],
    }
    paragraphs = ("\n    ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    return "\n\n".join([usage(signature), *paragraphs])


def python_signature(signature: Signature) -> inspect.Signature:
    ordered: dict[str, object] = {tensor.name: Parameter.empty for tensor in signature.inputs}
    ordered |= _defaults(signature)

    from_inputs = {dimension for tensor in signature.inputs for dimension in tensor.shape}
    named: dict[str, object] = {size.name: size.typical for size in signature.sizes if size.name not in from_inputs}
    named |= dict.fromkeys([*dict(signature.variants[0].types), *(tensor.name for tensor in signature.outputs)])
    if "out" not in ordered:
        named.setdefault("out")
    if "bits" not in ordered and levels_of(signature):
        named.setdefault("bits")

    parameters: list[Parameter] = []
    by_name = False
    for name, default in (ordered | named).items():
        # Python can't state that a required argument follows an optional one in order.
        follows_optional = bool(parameters) and parameters[-1].default is not Parameter.empty
        by_name |= name in named or (follows_optional and default is Parameter.empty)
        kind = Parameter.KEYWORD_ONLY if by_name else Parameter.POSITIONAL_OR_KEYWORD
        while keyword.iskeyword(name) or any(parameter.name == name for parameter in parameters):
            name += "_"
        parameters.append(Parameter(name, kind, default=default))
    return inspect.Signature(parameters)
