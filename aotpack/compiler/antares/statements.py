"""Cuts Antares' statements into their parts: `target[indices] OP value where RANGES`."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aotpack.compiler.antares.code import Part
from aotpack.compiler.antares.declarations import NAME, Extent, read_extent
from aotpack.compiler.antares.plain import Evaluator
from aotpack.compiler.ir.expr import Fold
from aotpack.compiler.ir.program import Write
from aotpack.compiler.language.limits import MAX_STATEMENTS
from aotpack.compiler.language.source import Span, SpecError

_FOLDS = {"+": Fold.SUM, "*": Fold.PRODUCT, ">": Fold.MAX, "<": Fold.MIN, "&": Fold.ALL, "|": Fold.ANY}
_FOLDS |= dict.fromkeys(("max", "fmax", "fmaxf", "hmax", "fp16_max"), Fold.MAX)
_FOLDS |= dict.fromkeys(("min", "fmin", "fminf", "hmin", "fp16_min"), Fold.MIN)
_SCATTERS = {"": Write.SCATTER, "+": Write.SCATTER_ADD}
_FORMS = "the forms are = +=! *=! >=! <=! &=! |=! max=! min=! =. and +=."

_BLANK = re.compile(r"#[^\n]*|\\\n|\s")
_OPERATOR = re.compile(r"\] *+(?P<whole>(?P<kind>\w++|[-+*/<>&|():])?=(?P<mark>[!.])?)(?!=)")
_WHERE = re.compile(r"(?<!\w)where(?= )")
_RANGE = re.compile(rf" *+(?P<axis>{NAME.pattern}) ++in ++(?:(?P<size>{NAME.pattern}) *+: *+)?(?P<stop>.+)")
# Python has no empty subscript, so `t[]` is parsed as `t()`.
_EMPTY_SUBSCRIPT = re.compile(r"(?<=\w)( *+)\[( *+)\]")


@dataclass(frozen=True)
class Statement:
    target: str
    left: Part
    value: Part
    fold: Fold | None
    write: Write
    ranges: Mapping[str, Extent]
    span: Span


def parse_statements(span: Span) -> list[Statement]:
    """Each step keeps the text's length, so that places in it stay true."""
    text = _BLANK.sub(lambda blank: " " * len(blank[0]), span.source.text[span.start : span.end])
    pieces = list(_Piece(span, text.replace("`", '"').replace("'", '"')).split(";"))
    if not pieces:
        raise SpecError(span, "there is no statement", "write one, such as `o[N] = a[N] + 1`")
    if len(pieces) > MAX_STATEMENTS:
        raise SpecError(pieces[MAX_STATEMENTS].span, f"a program has at most {MAX_STATEMENTS:,} statements")
    return [_statement(piece) for piece in pieces]


def subscript(node: ast.AST) -> tuple[str, list[ast.expr]] | None:
    """The tensor's name and the indices, of `t[...]`."""
    match node:
        case ast.Subscript(ast.Name(name), index):
            return name, list(index.elts) if isinstance(index, ast.Tuple) else [index]
        case ast.Call(ast.Name(name), [], []):
            return name, [ast.copy_location(ast.Constant(0), node)]
    return None


@dataclass(frozen=True)
class _Piece:
    span: Span
    text: str

    def cut(self, start: int, end: int | None = None) -> "_Piece":
        text = self.text[start:end]
        start += self.span.start + len(text) - len(text.lstrip())
        return _Piece(Span(self.span.source, start, start + len(text.strip())), text.strip())

    def split(self, separator: str) -> Iterator["_Piece"]:
        return (self.cut(*found.span()) for found in re.finditer(f"[^{separator}]+", self.text) if found[0].strip())

    def parse(self) -> Part:
        return Part(self.span, _EMPTY_SUBSCRIPT.sub(r"\1(\2)", self.text))


def _statement(piece: _Piece) -> Statement:
    operator = next(_operators_outside_brackets(piece.text), None)
    if operator is None:
        raise SpecError(piece.span, "expected a statement, such as `o[N] = a[N] + 1`", _FORMS)
    kind, is_scatter = operator["kind"] or "", operator["mark"] == "."
    if kind not in (_SCATTERS if is_scatter else {"", *_FOLDS}):
        raise SpecError(piece.cut(*operator.span("whole")).span, f"'{operator['whole']:.40}' is not supported", _FORMS)

    left = piece.cut(0, operator.start() + 1).parse()
    target = subscript(left.tree)
    if target is None:
        raise SpecError(left.span, "the left side must be one tensor with its indices", "put `;` between statements")
    where = _WHERE.search(piece.text, operator.end())
    value = piece.cut(operator.end(), where.start() if where else None)
    if not value.text:
        raise SpecError(value.span, "expected a value here")
    return Statement(
        target[0],
        left,
        value.parse(),
        None if is_scatter else _FOLDS.get(kind),
        _SCATTERS[kind] if is_scatter else Write.DEFINE,
        dict(map(_range, piece.cut(where.end()).split(","))) if where else {},
        piece.span,
    )


def _operators_outside_brackets(text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0 and (operator := _OPERATOR.match(text, bracket.start())):
            yield operator


def _range(piece: _Piece) -> tuple[str, Extent]:
    found = _RANGE.fullmatch(piece.text)
    if found is None:
        raise SpecError(piece.span, "expected a range here", "write `where N in 8, M in L:64`")
    stop, size = piece.cut(found.start("stop")), found["stop"]
    if not size.isdigit():
        part = stop.parse()
        size = Evaluator(part).value(part.tree)
    return found["axis"], Extent(read_extent(size, stop.span).value, found["size"])
