"""What `x.call(name)` means: Antares' own names, and the C library's."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Sequence

from aotpack.compiler.antares import terms
from aotpack.compiler.antares.terms import Term
from aotpack.compiler.ir import build
from aotpack.compiler.ir.build import add, equal, less, mul, op, select, sub
from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.language.source import Span, SpecError
from aotpack.compiler.language.values import widened
from aotpack.errors import did_you_mean
from aotpack.interface.dtypes import DType

div = functools.partial(op, "div")


def _like(x: Expr, number: float) -> Expr:
    return build.const(number, x.dtype)


def _copysign(x: Expr, sign: Expr) -> Expr:
    is_negative = build.any_of(less(sign, 0), less(div(1, sign), 0))
    return select(is_negative, op("neg", op("abs", x)), op("abs", x))


def _log1p(x: Expr) -> Expr:
    """Kahan's: the rounding of 1 + x cancels between the logarithm and the divisor."""
    u = add(1, x)
    corrected = select(equal(u, _like(x, math.inf)), u, mul(op("log", u), div(x, sub(u, 1))))
    return select(equal(u, 1), x, corrected)


def _expm1(x: Expr) -> Expr:
    u = op("exp", x)
    corrected = select(less(op("abs", x), 1), mul(sub(u, 1), div(x, op("log", u))), sub(u, 1))
    return select(equal(u, 1), x, corrected)


def _round(x: Expr) -> Expr:
    """Halves go away from zero."""
    whole = op("trunc", x)
    return select(op("ge", op("abs", sub(x, whole)), _like(x, 0.5)), add(whole, _copysign(_like(x, 1), x)), whole)


def _other_leg(x: Expr) -> Expr:
    return op("sqrt", mul(sub(1, x), add(1, x)))


def _unary(name: str) -> Callable[[Expr], Expr]:
    return lambda x: op(name, x)


_OF_THE_IR = "sqrt rsqrt exp exp2 log log2 log10 sin cos tan atan tanh sigmoid erf floor ceil trunc"
_ON_FLOATS: dict[str, Callable[..., Expr]] = {
    **{name: _unary(name) for name in _OF_THE_IR.split()},
    **dict.fromkeys(("rint", "nearbyint"), _unary("round")),
    "rfloor": _unary("floor"),
    "rceil": _unary("ceil"),
    "fabs": _unary("abs"),
    "round": _round,
    "log1p": _log1p,
    "expm1": _expm1,
    "copysign": _copysign,
    "pow": lambda x, y: op("pow", x, y),
    "atan2": lambda y, x: op("atan2", y, x),
    "fmax": lambda x, y: op("max", x, y),
    "fmin": lambda x, y: op("min", x, y),
    "fma": lambda x, y, z: op("fma", x, y, z),
    "fmod": lambda x, y: _copysign(op("floor_mod", op("abs", x), op("abs", y)), x),
    "hypot": lambda x, y: op("sqrt", add(mul(x, x), mul(y, y))),
    "remainder": lambda x: sub(x, op("floor", x)),
    "exp10": lambda x: op("pow", _like(x, 10), x),
    "cbrt": lambda x: _copysign(op("pow", op("abs", x), _like(x, 1 / 3)), x),
    "asin": lambda x: op("atan2", x, _other_leg(x)),
    "acos": lambda x: op("atan2", _other_leg(x), x),
    "sinh": lambda x: mul(sub(_expm1(x), _expm1(op("neg", x))), _like(x, 0.5)),
    "cosh": lambda x: mul(add(op("exp", x), op("exp", op("neg", x))), _like(x, 0.5)),
    "asinh": lambda x: _copysign(_log1p(add(op("abs", x), div(mul(x, x), add(1, op("sqrt", add(mul(x, x), 1)))))), x),
    "acosh": lambda x: _log1p(add(sub(x, 1), mul(op("sqrt", sub(x, 1)), op("sqrt", add(x, 1))))),
    "atanh": lambda x: mul(sub(_log1p(x), _log1p(op("neg", x))), _like(x, 0.5)),
    "erfc": lambda x: sub(1, op("erf", x)),
    "normcdf": lambda x: mul(add(1, op("erf", mul(x, _like(x, math.sqrt(0.5))))), _like(x, 0.5)),
    "isnan": _unary("isnan"),
    "isinf": lambda x: equal(op("abs", x), _like(x, math.inf)),
    "isfinite": lambda x: less(op("abs", x), _like(x, math.inf)),
}
_ON_ANY = {"max": 2, "min": 2, "abs": 1}  # and how many arguments each takes
# These lose digits, or overflow, on the way.
_IN_FLOAT64 = frozenset({"hypot", "cbrt", "sinh", "cosh", "asinh", "erfc"})
_IGNORE_DTYPE = frozenset({"pow", "abs", "tan", "tanh", "normcdf", "erf", "sigmoid", "remainder"})
_SPELLINGS = (r"(\w+)", r"(?:__)?(\w+)f", r"(?:fp16_|h|__h)(\w+)")


def call(name: str, args: Sequence[Term], dtype: DType | None, span: Span) -> Term:
    """The result has the first argument's type, unless `dtype` says otherwise."""
    if name in ("floor", "ceil"):
        dtype = DType.INT64 if args[0].dtype.bits == 64 else DType.INT32
    elif dtype is None or name in _IGNORE_DTYPE:
        dtype = args[0].dtype
    return call_c(name, args, span).cast(dtype)


def call_c(spelling: str, args: Sequence[Term], span: Span) -> Term:
    """With C's types: a math function takes integers as float64."""
    found = (re.fullmatch(pattern, spelling) for pattern in _SPELLINGS)
    name = next((each[1] for each in found if each and (each[1] in _ON_FLOATS or each[1] in _ON_ANY)), None)
    if name is None:
        hint = did_you_mean(spelling[:40], [*_ON_FLOATS, *_ON_ANY]) or "give it in `defines`, as a C expression"
        raise SpecError(span, f"there is no function '{spelling:.40}'", hint)
    wanted = _ON_ANY.get(name) or len(inspect.signature(_ON_FLOATS[name]).parameters)
    if len(args) != wanted:
        raise SpecError(span, f"{spelling} takes {wanted} argument{'s' * (wanted > 1)} in all, and has {len(args)}")

    dtype = terms.promoted(*args)
    if name in _ON_ANY:
        return terms.compute(name, args, dtype)
    working = widened(dtype) if dtype.is_float and name not in _IN_FLOAT64 else DType.FLOAT64
    result = _ON_FLOATS[name](*(arg.at(working) for arg in args))
    if name == "pow" and not dtype.is_float:
        result = op("round", result)  # 5 ** 2 must not be cut to 24
    return terms.condition(result) if result.dtype is DType.BOOL else Term.of(result)
