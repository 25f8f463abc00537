"""Antares' types, and what its operators mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Fold, Op, Reduce
from aotpack.compiler.language import values
from aotpack.compiler.language.source import Span, SpecError
from aotpack.compiler.language.values import widened
from aotpack.interface.dtypes import DType

# Antares' own order lacks the 64-bit integers, and so loses their high bits.
_PROMOTION = tuple(
    map(DType, ["float64", "float32", "float16", "bfloat16", "int64", "uint64", "int32", "int16", "int8"])
)
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_ON_FLOATS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "//": "div", "%": "floor_mod"}
_ON_INTEGERS = {"+": "wrap_add", "-": "wrap_sub", "*": "wrap_mul", "/": "trunc_div", "//": "trunc_div"}
_ON_INTEGERS |= {"%": "floor_mod", "<<": "shift_left", ">>": "shift_right"}


@dataclass(frozen=True)
class Term:
    """A value of Antares' type `dtype`. Three kinds are held in another type, which the IR knows more about.

    A condition is an int8 held as a bool. Arithmetic on axes and literals is an int32 held as an int64, as the IR's
    indices are. A float32 literal is held as a float64, so that it has all its digits beside one.
    """

    expr: Expr
    dtype: DType

    @staticmethod
    def of(expr: Expr) -> "Term":
        return Term(expr, expr.dtype)

    @property
    def is_positional(self) -> bool:
        return (self.dtype, self.expr.dtype) == (DType.INT32, DType.INT64)

    def at(self, dtype: DType) -> Expr:
        """As C converts."""
        if dtype is DType.BOOL:
            return values.truth(self.expr)
        if self.expr.dtype.is_float and not dtype.is_float:
            whole = build.saturate(build.convert(self.expr, widened(self.expr.dtype)), widened(dtype))
            return build.convert(whole, dtype)
        return build.convert(self.expr, dtype)

    def cast(self, dtype: DType) -> "Term":
        return self if dtype is self.dtype else Term.of(self.at(dtype))


def literal(number: int | float, span: Span) -> Term:
    if isinstance(number, float):
        return Term(build.const(number, DType.FLOAT64), DType.FLOAT32)
    dtype = values.literal(int(number), span).alone
    return Term(build.const(number, DType.INT64 if dtype is DType.INT32 else dtype), dtype)


def condition(expr: Expr) -> Term:
    return Term(expr, DType.INT8)


def promoted(*terms: Term) -> DType:
    dtypes = [term.dtype for term in terms]
    numeric = (dtype for dtype in dtypes if dtype is not DType.BOOL)
    return next((dtype for dtype in _PROMOTION if dtype in dtypes), next(numeric, DType.INT8))


def compute(name: str, operands: Sequence[Term], dtype: DType) -> Term:
    """One operation of the IR, on operands converted to `dtype`, and rounded or wrapped to it."""
    if dtype is DType.INT32 and all(term.is_positional for term in operands):
        return Term(build.op(name, *(term.expr for term in operands)), dtype)
    wide = build.op(name, *(build.convert(term.at(dtype), widened(dtype)) for term in operands))
    return Term.of(build.convert(wide, dtype))


def unary(symbol: str, operand: Term, span: Span) -> Term:
    if symbol in ("~", "not"):
        return condition(build.negate(operand.at(DType.BOOL)))
    return binary("-", literal(0, span).cast(operand.dtype), operand, span) if symbol == "-" else operand


def binary(symbol: str, left: Term, right: Term, span: Span) -> Term:
    if symbol in _COMPARISONS:
        return condition(build.op(_COMPARISONS[symbol], *_comparable(left, right, span)))
    if symbol in ("&", "|"):
        return condition(build.op("and" if symbol == "&" else "or", left.at(DType.BOOL), right.at(DType.BOOL)))
    if symbol == "^":
        raise SpecError(span, "Antares has no '^'", "compare conditions with !=; a power is x.call(`pow`, [y])")
    dtype = promoted(left, right)
    name = (_ON_FLOATS if dtype.is_float else _ON_INTEGERS).get(symbol)
    if name is None:
        raise SpecError(span, f"'{symbol}' needs integers, not floats", "convert with .cast(`int32`)")
    result = compute(name, [left, right], dtype)
    keeps_left_type = symbol in ("<<", ">>") or (symbol == "%" and not dtype.is_float and dtype.bits < 64)
    return result.cast(left.dtype) if keeps_left_type else result


def choose(test: Expr, if_true: Term, if_false: Term) -> Term:
    dtype = if_true.dtype if if_true.dtype is if_false.dtype else promoted(if_true, if_false)
    if dtype is DType.INT32 and if_true.is_positional and if_false.is_positional:
        return Term(build.select(test, if_true.expr, if_false.expr), dtype)
    return Term.of(build.select(test, if_true.at(dtype), if_false.at(dtype)))


def reduce(fold: Fold, axes: tuple[Axis, ...], term: Term) -> Expr:
    """Integers wrap in their own type. 16-bit floats are summed in float32, products unrounded, as tensor cores do."""
    dtype = term.dtype
    if not axes:
        return term.at(dtype)
    if fold in (Fold.ALL, Fold.ANY):
        return build.convert(Reduce(fold, axes, term.at(DType.BOOL)), dtype)
    wide = build.convert(term.at(dtype), widened(dtype))
    match term.expr:
        case Op("convert", (Op("mul") as product,)) if fold is Fold.SUM and product.dtype is wide.dtype:
            wide = product
    total: Expr = Reduce(fold, axes, wide)
    if fold in (Fold.MAX, Fold.MIN) and dtype is not DType.BOOL:
        # Antares starts from the type's last finite value: a row of -inf gives -FLT_MAX.
        low, high = (-dtype.largest_float, dtype.largest_float) if dtype.is_float else dtype.limits
        total = build.combine(fold, total, build.const(low if fold is Fold.MAX else high, total.dtype))
    return Term.of(total).at(dtype)


def _comparable(left: Term, right: Term, span: Span) -> list[Expr]:
    if left.is_positional and right.is_positional:
        return [left.expr, right.expr]
    dtype = promoted(left, right)
    if not dtype.is_float and dtype.bits < 64:
        dtype = values.mixed_type(left.dtype, right.dtype, span)  # holds both
    return [build.convert(side.at(dtype), widened(dtype)) for side in (left, right)]
