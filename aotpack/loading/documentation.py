"""A function's signature as Python's tools show it: `help`, `inspect.signature` and an editor's hints."""

import inspect
import keyword
from inspect import Parameter

from aotpack.packaging.c_api import tensor_types
from aotpack.signature import Signature


def usage(signature: Signature) -> str:
    params = (param.name if param.default is None else f"{param.name}={param.default}" for param in signature.params)
    arguments = ", ".join((*(tensor.name for tensor in signature.inputs), *params))
    return f"{signature.name}({arguments}) -> {', '.join(tensor.name for tensor in signature.outputs)}"


def docstring(signature: Signature) -> str:
    types = tensor_types(signature)
    sections = {
        "Inputs": [f"{tensor.name}: {types[tensor.name]}" for tensor in signature.inputs],
        "Params": [
            f"{param.name}: {param.dtype}" + ("" if param.default is None else f" = {param.default}")
            for param in signature.params
        ],
        "Outputs": [f"{tensor.name}: {types[tensor.name]}" for tensor in signature.outputs],
        "Types": [
            f"{name}: " + " or ".join(dict.fromkeys(str(dict(variant.types)[name]) for variant in signature.variants))
            for name, _ in signature.variants[0].types
        ],
    }
    paragraphs = ("\n    ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    return "\n\n".join([usage(signature), *paragraphs])


def python_signature(signature: Signature) -> inspect.Signature:
    ordered: dict[str, object] = {tensor.name: Parameter.empty for tensor in signature.inputs}
    ordered |= {param.name: Parameter.empty if param.default is None else param.default for param in signature.params}

    from_inputs = {dimension for tensor in signature.inputs for dimension in tensor.shape}
    named: dict[str, object] = {size.name: size.typical for size in signature.sizes if size.name not in from_inputs}
    named |= dict.fromkeys([*dict(signature.variants[0].types), *(tensor.name for tensor in signature.outputs)])
    if "out" not in ordered:
        named.setdefault("out")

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
