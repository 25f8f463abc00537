"""The Python around Antares' statements: assignments, and one call of einstein_v2."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aotpack.compiler.antares.code import Code
from aotpack.compiler.antares.declarations import Array, read_array, require_name
from aotpack.compiler.antares.plain import Evaluator, kind_of
from aotpack.compiler.language.limits import MAX_SPEC_BYTES
from aotpack.compiler.language.source import Source, Span, SpecError
from aotpack.errors import Error, did_you_mean

# Windows' `set` keeps the quotes round a value.
_BODY = re.compile(r"""\s*(?P<quote>['"](?=-))?-?\s*""")
_FUNCTION = "einstein_v2"
_POSITIONAL = ("exprss", "input_dict", "extra_outputs")
_EXAMPLE = """write - einstein_v2("o[N] = a[N] + 1", {"a": "float32[8]"})"""


@dataclass(frozen=True)
class Envelope:
    statements: Span
    inputs: Mapping[str, Array]
    inputs_span: Span
    extra_outputs: frozenset[str]
    defines: Mapping[str, str]
    function_name: str | None


def read_envelope(source: Source) -> Envelope:
    if len(source.text) > MAX_SPEC_BYTES:
        raise Error(f"{source.path} is longer than {MAX_SPEC_BYTES:,} characters, the limit")
    opening = _BODY.match(source.text)
    assert opening
    end = max(len(source.text.rstrip().removesuffix(opening["quote"] or "")), opening.end())
    code = Code(Span(source, opening.end(), end), source.text[opening.end() : end])
    evaluator = Evaluator(code)
    envelope = None
    for statement in code.statements():
        match statement:
            case ast.Assign(targets, value):
                result = evaluator.value(value)
                for target in targets:
                    _assign(evaluator, target, result)
            case ast.AugAssign(ast.Name(name) as target, op, value):
                operands = [evaluator.value(target), evaluator.value(value)]
                evaluator.names[name] = evaluator.apply(op, operands, statement)
            case ast.AugAssign(target):
                _assign(evaluator, target, None)
            case ast.Expr(ast.Call(ast.Name(name)) as call) if name == _FUNCTION:
                if envelope:
                    raise evaluator.error(call, f"{_FUNCTION} is called twice", "join the statements with `;`")
                envelope = _read_call(evaluator, call)
            case ast.Expr(ast.Call(ast.Name(name)) as call) if hint := did_you_mean(name, [_FUNCTION]):
                raise evaluator.error(call.func, f"calling '{name}' is not supported", hint)
            case ast.Expr(value):
                evaluator.value(value)
            case _:
                raise evaluator.unsupported(statement)
    if envelope is None:
        raise SpecError(code.span, f"there is no call of {_FUNCTION}", _EXAMPLE)
    return envelope


def _assign(evaluator: Evaluator, target: ast.expr, value: Any) -> None:
    match target:
        case ast.Name(name):
            evaluator.names[name] = value
        case ast.Tuple(targets) | ast.List(targets):
            if starred := next((each for each in targets if isinstance(each, ast.Starred)), None):
                raise evaluator.unsupported(starred)
            if not isinstance(value, list | tuple) or len(value) != len(targets):
                given = len(value) if isinstance(value, list | tuple) else kind_of(value)
                raise evaluator.error(target, f"this takes {len(targets)} values, and is given {given}")
            for each, item in zip(targets, value, strict=True):
                _assign(evaluator, each, item)
        case _:
            raise evaluator.error(target, "assigning to an item or an attribute is not supported")


def _read_call(evaluator: Evaluator, call: ast.Call) -> Envelope:
    nodes = bind(evaluator, call, _POSITIONAL, required=2, open_ended=True)
    given = {name: evaluator.value(node) for name, node in nodes.items()}

    def argument(name: str, kind: Any, wanted: str, default: Any = None) -> Any:
        if name in given and not isinstance(given[name], kind):
            raise evaluator.error(nodes[name], f"{name} must be {wanted}, and is {kind_of(given[name])}")
        return given.get(name, default)

    statements = _located(argument("exprss", str, "a string"), evaluator.code.span.source)
    inputs_span = evaluator.span_of(nodes["input_dict"])
    declared = argument("input_dict", dict, "a dict")
    inputs = {name: read_array(name, declaration, inputs_span) for name, declaration in declared.items()}
    extra = argument("extra_outputs", list | tuple, "a list of names", ())
    defines = argument("defines", dict, "a dict", {})
    if function_name := argument("func_name", str | None, "a string"):
        require_name(function_name, evaluator.span_of(nodes["func_name"]))
    return Envelope(
        statements,
        inputs,
        inputs_span,
        frozenset(name for name in extra if isinstance(name, str)),
        {head: str(body) for head, body in defines.items() if isinstance(body, str | int | float)},
        function_name,
    )


def bind(
    evaluator: Evaluator, call: ast.Call, names: tuple[str, ...], required: int, open_ended: bool = False
) -> dict[str, ast.expr]:
    """A call's arguments by name. One that is `open_ended` takes any keyword."""
    span = evaluator.span_of(call)
    takes = f"its arguments are {', '.join(names) or 'none'}"
    if len(call.args) > len(names):
        raise SpecError(span, f"this call has {len(call.args)} arguments, which is too many", takes)
    bound = dict(zip(names, call.args, strict=False))
    for keyword in call.keywords:
        if keyword.arg is None:
            raise evaluator.error(keyword, "unpacking with `**` is not supported")
        if keyword.arg in bound or not (open_ended or keyword.arg in names):
            problem = "is given twice" if keyword.arg in bound else "is not an argument here"
            raise evaluator.error(keyword, f"'{keyword.arg}' {problem}", takes)
        bound[keyword.arg] = keyword.value
    if missing := [name for name in names[:required] if name not in bound]:
        raise SpecError(span, f"this call lacks '{missing[0]}'", takes)
    return bound


def _located(statements: str, source: Source) -> Span:
    """Errors point into the program where the statements stand there as they are, and else into their expansion."""
    if (start := source.text.find(statements)) >= 0:
        return Span(source, start, start + len(statements))
    return Span(Source(Path(f"{source.path} (expanded)"), statements), 0, len(statements))
