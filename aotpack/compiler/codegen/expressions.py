"""Prints expressions as C++. The text of each has exactly the expression's type."""

from collections.abc import Mapping

from aotpack.compiler.codegen.literals import literal, type_name
from aotpack.compiler.ir import build, folding
from aotpack.compiler.ir.expr import Alarm, Aligned, Const, Expr, Load, Op, Var
from aotpack.compiler.ir.loops import Symbol
from aotpack.errors import InternalError
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

Identifiers = Mapping[Symbol, str]

_CHOICE, _OR, _AND, _BITS, _COMPARISON, _SHIFT, _SUM, _PRODUCT, _UNARY, _ATOM = range(10)
# Each operator's symbol, its level, and the weakest level that may stand beside it without brackets. That is stricter
# than C++ wherever compilers warn, or readers would have to think.
INFIX = {
    "or": ("||", _OR, _COMPARISON),
    "and": ("&&", _AND, _COMPARISON),
    "bit_or": ("|", _BITS, _UNARY),
    "bit_xor": ("^", _BITS, _UNARY),
    "bit_and": ("&", _BITS, _UNARY),
    "lt": ("<", _COMPARISON, _SUM),
    "le": ("<=", _COMPARISON, _SUM),
    "gt": (">", _COMPARISON, _SUM),
    "ge": (">=", _COMPARISON, _SUM),
    "eq": ("==", _COMPARISON, _SUM),
    "ne": ("!=", _COMPARISON, _SUM),
    "shl": ("<<", _SHIFT, _UNARY),
    "shr": (">>", _SHIFT, _UNARY),
    "add": ("+", _SUM, _PRODUCT),
    "sub": ("-", _SUM, _PRODUCT),
    "mul": ("*", _PRODUCT, _UNARY),
    "div": ("/", _PRODUCT, _UNARY),
    "quotient": ("/", _PRODUCT, _UNARY),
    "remainder": ("%", _PRODUCT, _UNARY),
}
_PREFIX = {"neg": "-", "not": "!", "bit_not": "~"}
# As in C, the float32 form of these ends in f.
_SUFFIXED = frozenset(
    {"sqrt", "rsqrt", "exp", "exp2", "log", "log2", "log10", "pow"}
    | {"sin", "cos", "tan", "atan", "atan2", "tanh", "sigmoid", "erf"}
)
_SMALL_FLOATS = (DType.FLOAT16, DType.BFLOAT16)


def cpp(expr: Expr, names: Identifiers, *, bare: bool = False) -> str:
    """With `bare`, the place gives the type, so an int64 may be written as the int that it was widened from."""
    return _operand(expr, names, _CHOICE, bare=bare)


def operator_of(expr: Op) -> str:
    """Unsigned arithmetic wraps in C++ too."""
    return folding.PLAIN_FORM[expr.name] if expr.name.startswith("wrap_") and not expr.dtype.is_signed else expr.name


def _operand(expr: Expr, names: Identifiers, weakest: int, *, bare: bool = False) -> str:
    if bare and isinstance(expr, Op) and _is_widened_int(expr):
        expr = expr.args[0]
    text, level = _print(expr, names, bare)
    return text if level >= weakest else f"({text})"


def _is_widened_int(expr: Expr) -> bool:
    return (
        isinstance(expr, Op)
        and (expr.name, expr.dtype) == ("convert", DType.INT64)
        and expr.args[0].dtype is DType.INT32
    )


@recursive
def _print(expr: Expr, names: Identifiers, bare: bool) -> tuple[str, int]:
    match expr:
        case Var():
            return names[expr], _ATOM
        case Const():
            text = literal(expr.value, expr.dtype, bare=bare)
            return text, _UNARY if text.startswith("-") else _ATOM
        case Load(window, Op("row_and_column", place)):
            return names[window] + "".join(f"[{cpp(part, names, bare=True)}]" for part in place), _ATOM
        case Load():
            return f"{names[expr.buffer]}[{cpp(expr.offset, names, bare=True)}]", _ATOM
        case Aligned():
            return f"ap::is_aligned<{expr.lanes}>({names[expr.buffer]})", _ATOM
        case Op("require", (value, condition, Alarm() as alarm)):
            return f"{names[alarm]}.unless({cpp(condition, names)}, {cpp(value, names)})", _ATOM
        case Op("select", (condition, if_true, if_false)):
            sides = _pair(if_true, if_false, names, _SUM, _SUM)
            return f"{_operand(condition, names, _OR)} ? {sides[0]} : {sides[1]}", _CHOICE
        case Op(_, (left, right)) if operator_of(expr) in INFIX:
            symbol, level, weakest = INFIX[operator_of(expr)]
            chained = level in (_SUM, _PRODUCT) or (
                level < _COMPARISON and isinstance(left, Op) and left.name == expr.name
            )
            if level == _SHIFT:
                sides = _operand(left, names, weakest), _operand(right, names, weakest, bare=True)
            elif left.dtype is DType.BOOL and level == _COMPARISON:
                sides = _pair(left, right, names, _ATOM, _ATOM)
            else:
                sides = _pair(left, right, names, level if chained else weakest, weakest)
            return f"{sides[0]} {symbol} {sides[1]}", level
        case Op(name, (operand,)) if name in _PREFIX:
            return _PREFIX[name] + _operand(operand, names, _ATOM), _UNARY
        case Op():
            return _call(expr, names), _ATOM
    raise InternalError(f"a {type(expr).__name__} was never lowered")


def _pair(left: Expr, right: Expr, names: Identifiers, left_weakest: int, right_weakest: int) -> tuple[str, str]:
    """One side must show the type that both have."""
    left_is_typed = not (isinstance(left, Const) or _is_widened_int(left))
    right_is_typed = not (isinstance(right, Const) or _is_widened_int(right))
    return (
        _operand(left, names, left_weakest, bare=right_is_typed),
        _operand(right, names, right_weakest, bare=left_is_typed or not right_is_typed),
    )


def _call(expr: Op, names: Identifiers) -> str:
    name, args, dtype = expr.name, expr.args, type_name(expr.dtype)
    if name == "convert":
        return _conversion(args[0], expr.dtype, names)
    if name.startswith("."):
        return f"{cpp(args[0], names)}{name}({', '.join(cpp(arg, names) for arg in args[1:])})"
    if name.startswith('"'):
        return name
    if name == "wave_size":
        return "ap::wave_size"
    if name in ("min", "max", "wrap_add", "wrap_mul") and isinstance(args[0], Const):
        args = args[::-1]
    if name in ("min", "max", "abs") and expr.dtype.is_float:
        name = "f" + name
    function = name if name.startswith("call.") else f"ap::{name}"
    if name in ("saturate", "round_to_pixel", "call.param"):
        function += f"<{dtype}>"
    elif name in _SUFFIXED and expr.dtype is DType.FLOAT32:
        function += "f"
    return f"{function}({', '.join(cpp(arg, names, bare=position > 0) for position, arg in enumerate(args))})"


def _conversion(value: Expr, dtype: DType, names: Identifiers) -> str:
    if value.dtype in _SMALL_FLOATS:
        if dtype is DType.FLOAT32:
            return f"ap::to_float({cpp(value, names)})"
        value = Op("convert", (value,), DType.FLOAT32)
    if dtype not in _SMALL_FLOATS:
        return f"{type_name(dtype)}({cpp(value, names)})"
    if not value.dtype.is_float:
        # An integer gets there through a float that doesn't round it first.
        sticky = Op("to_sticky_double", (value,), DType.FLOAT64)
        exact = DType.FLOAT32 if value.dtype.bits < 32 or dtype is DType.FLOAT16 else DType.FLOAT64
        value = sticky if value.dtype.bits == 64 and dtype is DType.BFLOAT16 else build.convert(value, exact)
    return f"ap::to_{dtype}({cpp(value, names)})"
