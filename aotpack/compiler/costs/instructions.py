"""The instructions that an operation takes, by the pipe of `Machine.rates` that runs them."""

from collections.abc import Mapping

from aotpack.compiler.ir.expr import Const, Op
from aotpack.interface.dtypes import DType

# In float32: plain instructions, and those of the special-function pipe.
_FUNCTIONS = {
    **{"div": (8, 1), "sqrt": (7, 1), "rsqrt": (3, 1), "exp": (5, 1), "exp2": (3, 1), "sigmoid": (14, 2)},
    **{"log": (22, 1), "log2": (20, 1), "log10": (40, 1), "tanh": (20, 2), "erf": (30, 1), "pow": (80, 2)},
    **{"sin": (28, 0), "cos": (28, 0), "tan": (40, 1), "atan": (25, 1), "atan2": (40, 2)},
    **{"floor_div": (30, 2), "floor_mod": (30, 2)},
}
_DIVISIONS = frozenset({"floor_div", "floor_mod", "trunc_div", "trunc_mod", "quotient", "remainder"})


def instructions(op: Op) -> Mapping[str, float]:
    source = op.args[-1].dtype if op.args else op.dtype
    if op.name in ("convert", "saturate", "round_to_pixel"):
        return {"convert": 1} if source.is_float or op.dtype.is_float else {}
    if source.is_float:
        plain, special = _FUNCTIONS.get(op.name, (op.name not in ("neg", "abs"), 0))
        if source is DType.FLOAT64:
            return {"double": plain * (3 if special else 1)}
        if op.name in ("floor", "ceil", "round", "trunc"):
            return {"convert": 1}
        return {
            "float" if op.name in (*_FUNCTIONS, "add", "sub", "mul", "fma") else "integer": plain,
            "special": special,
        }
    words = 2 if source.bits == 64 else 1
    if op.name in _DIVISIONS:
        return {"integer": (3 if isinstance(op.args[1], Const) else 20) * words}
    return {"integer": {"reflect": 6, "symmetric": 6}.get(op.name, 1) * words}
