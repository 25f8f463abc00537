"""Builds operations on integers, also where no one type holds both operands."""

from collections.abc import Sequence

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.ir.intervals import Interval, hull
from aotpack.compiler.language.values import Typed, holding, widened
from aotpack.interface.dtypes import DType

WRAPPING = ("add", "sub", "mul")


def wrapping(name: str, *args: Expr) -> Expr:
    return build.op("wrap_sub", 0, *args) if name == "neg" else build.op("wrap_" * (name in WRAPPING) + name, *args)


def exactly(name: str, operands: Sequence[Typed], result: Interval) -> Expr:
    """The mathematical result's low 64 bits."""
    ends = [operand.limits for operand in operands if operand.limits]
    dtype, args = holding(hull(result, *ends)), [operand.expr for operand in operands]
    if not all(dtype.holds(*each) for each in ends):
        if name in ("floor_div", "floor_mod"):
            return _divided(name, *args)
        if name.startswith("shift"):  # a count that wraps stays out of range
            dtype = DType.INT64 if ends[0][0] < 0 else DType.UINT64
    return wrapping(name, *(build.convert(arg, dtype) for arg in args))


def compare(name: str, a: Expr, b: Expr) -> Expr:
    """Of a uint64 and a signed integer, in either order."""
    by_sign = build.op(name, *(build.convert(build.negate(_is_negative(each)), DType.INT32) for each in (a, b)))
    return build.select(_differ_in_sign(a, b), by_sign, build.op(name, _bits(a), _bits(b)))


def _divided(name: str, a: Expr, b: Expr) -> Expr:
    top, bottom = (build.select(_is_negative(each), wrapping("neg", _bits(each)), _bits(each)) for each in (a, b))
    quotient = build.op("floor_div", top, bottom)
    is_inexact = build.convert(build.op("ne", build.op("floor_mod", top, bottom), 0), DType.UINT64)
    quotient = build.select(_differ_in_sign(a, b), wrapping("neg", wrapping("add", quotient, is_inexact)), quotient)
    if name == "floor_div":
        return quotient
    remainder = wrapping("sub", _bits(a), wrapping("mul", quotient, _bits(b)))
    return build.select(build.equal(bottom, 0), bottom, remainder)


def _bits(value: Expr) -> Expr:
    return build.convert(value, DType.UINT64)


def _is_negative(value: Expr) -> Expr:
    return build.op("lt", build.convert(value, widened(value.dtype)), 0) if value.dtype.is_signed else build.FALSE


def _differ_in_sign(a: Expr, b: Expr) -> Expr:
    return build.op("ne", _is_negative(a), _is_negative(b))
