"""`defines`: C macros that `.call` may name. One that is an expression is worked out here, by C's rules."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.antares import functions, terms
from aotpack.compiler.antares.limits import MAX_MACRO_TOKENS
from aotpack.compiler.antares.terms import Term
from aotpack.compiler.ir import build
from aotpack.compiler.language.source import Span, SpecError
from aotpack.compiler.language.values import widened
from aotpack.interface.dtypes import DTYPES, DType
from aotpack.system.recursion import recursive

_HEAD = re.compile(r"(\w+)(?:\(([\w\s,]*)\))?")
_TOKEN = re.compile(r"0[xX]\w+|\.?[0-9](?:[eE][-+]|[\w.])*|\w+|&&|\|\||<<|>>|[<>=!]=|\S")
_NUMBER = re.compile(
    r"(?:(?P<whole>0x[0-9a-f]{1,16}|0|[1-9]\d{0,19})|(?P<real>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))([flu]*)"
)
_TYPES = {"float": DType.FLOAT32, "double": DType.FLOAT64, "half": DType.FLOAT16, "bool": DType.BOOL}
_TYPES |= {"char": DType.INT8, "short": DType.INT16, "int": DType.INT32, "unsigned": DType.UINT32}
_TYPES |= {f"{name}_t": dtype for name, dtype in DTYPES.items() if dtype.is_integer}
_RANKS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_LEVELS = {symbol: level for level, symbols in enumerate(_RANKS) for symbol in symbols.split()}
_OF_C_ALONE = {"&": "bit_and", "|": "bit_or", "^": "bit_xor", "%": "trunc_mod"}


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None
    tokens: tuple[str, ...]


def read_macros(defines: Mapping[str, str]) -> dict[str, Macro]:
    heads = ((_HEAD.fullmatch(head.strip()), body) for head, body in defines.items())
    return {
        head[1]: Macro(
            None if head[2] is None else tuple(re.findall(r"\w+", head[2][:MAX_MACRO_TOKENS])),
            tuple(_TOKEN.findall(body[: 20 * MAX_MACRO_TOKENS])[: MAX_MACRO_TOKENS + 1]),
        )
        for head, body in heads
        if head
    }


class Expander:
    """Serves one statement."""

    def __init__(self, macros: Mapping[str, Macro]) -> None:
        self.macros = macros
        self._tokens = 0

    def call(self, name: str, args: Sequence[Term] | None, span: Span, outer: frozenset[str] = frozenset()) -> Term:
        """As in C, a macro's own name means the function within it: `outer` has those being expanded."""
        macro = None if name in outer else self.macros.get(name)
        if macro is None:
            if not args:
                raise SpecError(span, f"`defines` uses '{name:.40}', which is not defined")
            return args[0].cast(_TYPES[name]) if name in _TYPES else functions.call_c(name, args, span)
        self._tokens += len(macro.tokens) + 1
        if self._tokens > MAX_MACRO_TOKENS:
            raise SpecError(span, f"`defines` expands to more than {MAX_MACRO_TOKENS:,} tokens here, the limit")
        if macro.parameters is None and len(macro.tokens) == 1 and args:
            return self.call(macro.tokens[0], args, span, outer | {name})
        if len(macro.parameters or ()) != len(args or ()):
            raise SpecError(span, f"{name} takes {len(macro.parameters or ())} arguments, and has {len(args or ())}")
        arguments = dict(zip(macro.parameters or (), args or (), strict=True))
        return _Body(self, name, macro, arguments, span, outer | {name}).whole()


class _Body:
    def __init__(
        self, expander: Expander, name: str, macro: Macro, args: Mapping[str, Term], span: Span, outer: frozenset[str]
    ) -> None:
        self._expander, self._name, self._args, self._span, self._outer = expander, name, args, span, outer
        self._rest = ["", "", "", *reversed(macro.tokens)]

    def whole(self) -> Term:
        return self._closed("")

    def _closed(self, closing: str) -> Term:
        value = self._choice()
        if not self._accept(closing):
            raise self._unexpected()
        return value

    def _accept(self, token: str) -> bool:
        return self._rest[-1] == token and self._rest.pop() == token

    def _unexpected(self) -> SpecError:
        found = f"has '{self._rest[-1]:.40}'" if self._rest[-1] else "ends early"
        hint = "a macro must be one C expression; build other code as a kernel of your own"
        return SpecError(self._span, f"the macro '{self._name}' {found}, which is not supported", hint)

    @recursive
    def _choice(self) -> Term:
        test = self._binary(0)
        return terms.choose(test.at(DType.BOOL), self._closed(":"), self._choice()) if self._accept("?") else test

    def _binary(self, weakest: int) -> Term:
        left = self._unary()
        while (level := _LEVELS.get(self._rest[-1], -1)) >= weakest:
            left = self._apply(self._rest.pop(), left, self._binary(level + 1))
        return left

    def _apply(self, symbol: str, *sides: Term) -> Term:
        left, right = (side if side.dtype.is_float else side.cast(widened(side.dtype)) for side in sides)
        dtype = terms.promoted(left, right)
        if dtype is DType.INT32 and DType.UINT32 in (left.dtype, right.dtype) and symbol not in ("<<", ">>"):
            dtype, left, right = DType.UINT32, left.cast(DType.UINT32), right.cast(DType.UINT32)
        if symbol not in _OF_C_ALONE:
            return terms.binary(symbol[0] if symbol in ("&&", "||") else symbol, left, right, self._span)
        if dtype.is_float:
            raise SpecError(self._span, f"in the macro '{self._name}', '{symbol}' needs integers, not floats")
        return terms.compute(_OF_C_ALONE[symbol], [left, right], dtype)

    @recursive
    def _unary(self) -> Term:
        if self._rest[-1] in ("+", "-", "!", "~"):
            symbol, operand = self._rest.pop(), self._unary()
            if symbol in ("-", "~"):
                return self._apply("*" if symbol == "-" else "^", operand, terms.literal(-1, self._span))
            return terms.unary("not" if symbol == "!" else symbol, operand, self._span)
        if not self._accept("("):
            return self._atom()
        if self._rest[-1] in _TYPES and self._rest[-2] == ")":
            dtype, _ = _TYPES[self._rest.pop()], self._rest.pop()
            return self._unary().cast(dtype)
        return self._closed(")")

    def _atom(self) -> Term:
        if number := _NUMBER.fullmatch(self._rest[-1].lower()):
            self._rest.pop()
            suffix = number[3]
            if number["real"]:
                return Term.of(build.const(float(number["real"]), DType.FLOAT32 if "f" in suffix else DType.FLOAT64))
            value = terms.literal(int(number["whole"], 0), self._span)
            bits = 64 if "l" in suffix else value.dtype.bits
            return value.cast(DType(f"{'u' * ('u' in suffix)}int{bits}")) if suffix else value
        if not self._rest[-1].isidentifier():
            raise self._unexpected()
        name = self._rest.pop()
        if name in self._args:
            return self._args[name]
        args = [self._choice()] if self._accept("(") else None
        while args and not self._accept(")"):
            if not self._accept(","):
                raise self._unexpected()
            args.append(self._choice())
        return self._expander.call(name, args, self._span, self._outer)
