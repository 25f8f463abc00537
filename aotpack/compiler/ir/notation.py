"""Arithmetic on sizes in the spec's own notation, for messages and signatures."""

from aotpack.compiler.ir import folding
from aotpack.compiler.ir.expr import Const, Expr, Op, Var
from aotpack.system.recursion import recursive

_INFIX = {"add": ("+", 1), "sub": ("-", 1), "mul": ("*", 2), "floor_div": ("//", 2), "floor_mod": ("%", 2)}
_UNARY = 3


@recursive
def notation(expr: Expr, binding: int = 0) -> str:
    """`binding` is how tightly the text must hold together where it will stand."""
    match expr:
        case Var():
            return expr.name
        case Const():
            return str(expr.value)
        case Op("convert", (value,)):
            return notation(value, binding)
        case Op("neg", (value,)):
            return "-" + notation(value, _UNARY)
        case Op(name, (left, right)) if folding.PLAIN_FORM.get(name, name) in _INFIX:
            symbol, level = _INFIX[folding.PLAIN_FORM.get(name, name)]
            text = f"{notation(left, level)} {symbol} {notation(right, level + 1)}"
            return f"({text})" if level < binding else text
        case Op(name, args):
            return f"{name}({', '.join(map(notation, args))})"
    return "..."
