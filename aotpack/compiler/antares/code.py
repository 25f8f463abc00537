"""A piece of Python's syntax within a program's text: its tree, and the place of each node."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import cast

from aotpack.compiler.antares.limits import MAX_TOKENS
from aotpack.compiler.language.limits import MAX_DEPTH
from aotpack.compiler.language.source import Span, SpecError

_NOT_PYTHON = re.compile(r"[^\n\t -~]")
# A string is one token, unless it may have an f-string's fields in it.
_TOKEN = re.compile(r"""(["'])(?:(?!\1)[^{\n])*+\1|\w+|\S""")


class Code:
    """`text` is what is parsed: the span's own text, or that with some characters replaced one for one."""

    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self._text = _NOT_PYTHON.sub("?", text)  # a node's column counts bytes
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    def statements(self) -> list[ast.stmt]:
        return cast(ast.Module, self._parse("exec")).body

    def span_of(self, node: ast.expr | ast.stmt | ast.keyword) -> Span:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return Span(self.span.source, start, max(start, end))

    def _offset(self, line: int, column: int) -> int:
        line_start = self._line_starts[min(max(line, 1), len(self._line_starts)) - 1]
        return min(self.span.start + line_start + max(column, 0), self.span.end)

    def _parse(self, mode: str) -> ast.AST:
        if len(self._text) > MAX_TOKENS and sum(1 for _ in _TOKEN.finditer(self._text)) > MAX_TOKENS:
            raise SpecError(self.span, f"this has more than {MAX_TOKENS:,} tokens, the limit")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self._text, mode=mode)
        except SyntaxError as problem:
            at = self._offset(problem.lineno or 1, (problem.offset or 1) - 1)
            message = "this integer is too long" if "integer string" in problem.msg else problem.msg
            raise SpecError(Span(self.span.source, at, at), message, "this part has Python's syntax") from None
        except (RecursionError, MemoryError):
            tree = None
        if tree is None or any(depth > MAX_DEPTH for depth in _depths(tree)):
            hint = "split it into statements, or use a reduction"
            raise SpecError(self.span, f"this is more than {MAX_DEPTH} operations deep", hint)
        return tree


class Part(Code):
    """One expression."""

    def __init__(self, span: Span, text: str) -> None:
        super().__init__(span, text)
        self.tree = cast(ast.Expression, self._parse("eval")).body


def _depths(tree: ast.AST) -> Iterator[int]:
    """A chain of comparisons, or of `and`, becomes as deep as it is long."""
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        yield depth
        chained = node.values if isinstance(node, ast.BoolOp) else node.ops if isinstance(node, ast.Compare) else ()
        step = len(chained) or not isinstance(node, ast.Attribute | ast.Tuple | ast.List | ast.keyword)
        pending += ((child, depth + step) for child in ast.iter_child_nodes(node) if child._fields)
