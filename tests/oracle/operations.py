"""Operators, functions and reductions on values."""

import functools

import numpy as np
import scipy.special

from tests.oracle.values import (
    FLOATS,
    Value,
    apply,
    constant,
    convert,
    doubted,
    limits,
    mixed_type,
    shared_type,
    storage,
)

_MATH_ULP = 4
_MATH = {
    name: getattr(np, name) for name in ("sqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan", "tanh")
}
_MATH |= {"atan": np.arctan, "atan2": np.arctan2, "pow": np.float_power, "erf": scipy.special.erf}
_MATH |= {"rsqrt": lambda x: 1 / np.sqrt(x), "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))}
_ROUNDINGS = {"floor": np.floor, "ceil": np.ceil, "round": np.rint, "trunc": np.trunc}


def _unknown(where):
    return np.where(where, np.inf, 0.0)


def _near_zero(value):
    """For functions with a pole or a jump at zero, which the doubt must stay clear of."""
    return _unknown(value.doubt > np.abs(value.data) / 2)


def _ulps(count, data):
    info = np.finfo(data.dtype)
    return count * np.where(np.isfinite(data), np.abs(data) * np.float64(info.eps) + info.smallest_subnormal, 0)


def grain(data):
    """The value of a float's lowest set bit: infinite for zero, and for what isn't finite."""
    fraction, exponent = np.frexp(np.where(np.isfinite(data), data, 0).astype(np.float64))
    bits = np.ldexp(fraction, 53).astype(np.int64)
    return np.where(bits == 0, np.inf, np.ldexp((bits & -bits).astype(np.float64), exponent - 53))


def arithmetic(function, *operands):
    if function in (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert) and {x.type for x in operands} == {
        "bool"
    }:
        return apply(function, "bool", *operands)
    type = mixed_type(*operands)
    operands = [convert(operand, type) for operand in operands]
    result = apply(function, type, *operands)
    if type not in FLOATS:
        return result
    if function is np.multiply:
        return doubted(result, _fusing_doubt(*(operand.data for operand in operands), result))
    if function in (np.divide, np.floor_divide):
        return doubted(result, _near_zero(operands[1]))
    if function is np.remainder:
        return doubted(result, _unknown(operands[0].doubt + operands[1].doubt > 0))
    return result


def _fusing_doubt(a, b, product):
    """A fused product isn't rounded. Odd times odd is odd, so an exact one's lowest bit is that of its factors."""
    of_a, of_b = grain(a), grain(b)
    lowest = of_a * of_b
    rounded = np.isfinite(of_a + of_b) & ((grain(product.data) != lowest) | np.isinf(lowest))
    rounding = np.where(np.isinf(product.data), np.inf, _ulps(1, product.data))
    return np.where(rounded | (product.doubt > 0), rounding, 0)


def shift_left(a, count):
    return np.where(*_shifted(np.left_shift, a, count), np.zeros_like(a))


def shift_right(a, count):
    return np.where(*_shifted(np.right_shift, a, count), -np.asarray(a < 0).astype(a.dtype))


def _shifted(shift, a, count):
    within = (count >= 0) & (count < 8 * a.itemsize)
    return within, shift(a, np.where(within, count, np.zeros_like(count)))


def power(base, exponent):
    count = exponent.number()
    if not isinstance(count, int) or count < 0:
        return call("pow", base, exponent)
    one = convert(constant(1), mixed_type(base))
    return functools.reduce(functools.partial(arithmetic, np.multiply), [base] * count, one)


def compare(function, a, b):
    type = shared_type(a, b)
    a, b = convert(a, type), convert(b, type)
    result = apply(function, "bool", a, b)
    if function in (np.equal, np.not_equal):  # they may meet anywhere between the ends
        return doubted(result, apply(np.less, "bool", a, b).doubt + apply(np.greater, "bool", a, b).doubt)
    return result


def logical(function, *operands):
    return apply(function, "bool", *(convert(operand, "bool") for operand in operands))


def choose(condition, a, b):
    type = shared_type(a, b)
    condition, a, b = convert(condition, "bool"), convert(a, type), convert(b, type)
    doubt = np.where(condition.data, a.doubt, b.doubt) + _unknown(condition.doubt > 0)
    return Value(np.where(condition.data, a.data, b.data), type, doubt)


def _extreme(function, *operands):
    type = shared_type(*operands)
    result, *others = (convert(operand, type) for operand in operands)
    for other in others:
        opposite = (result.data == other.data) & (np.signbit(result.data) != np.signbit(other.data))
        result = apply(function, type, result, other)
        result = doubted(result, _either_zero(opposite, result.data)) if result.is_float else result
    return result


def _either_zero(where, data):
    return np.where(where & (data == 0), float(np.finfo(data.dtype).smallest_subnormal), 0.0)


def call(name, *operands):
    if name in ("min", "max"):
        return _extreme(np.fmin if name == "min" else np.fmax, *operands)
    if name == "clamp":
        x, low, high = (convert(operand, shared_type(*operands)) for operand in operands)
        return call("min", call("max", x, low), high)
    if name == "abs":
        return arithmetic(np.abs, *operands)
    if name == "isnan":
        return apply(np.isnan, "bool", *operands)
    if name in _ROUNDINGS:
        x = convert(operands[0], operands[0].type)
        return apply(_ROUNDINGS[name], x.type, x) if x.is_float else x
    type = "float64" if any(operand.type == "float64" for operand in operands) else "float32"
    operands = [convert(operand, type) for operand in operands]
    result = apply(lambda *data: _MATH[name](*(x.astype(np.float64) for x in data)).astype(type), type, *operands)
    if name in ("atan2", "pow"):
        result = doubted(result, sum(map(_near_zero, operands)))
    if name in ("sin", "cos", "tan"):  # monotonic only over a short way
        result = doubted(result, _unknown(operands[0].doubt > 1e-4))
    return doubted(result, _ulps(_MATH_ULP, result.data))


def reduce(operator, terms):
    """Over the last axis. The terms' doubt has their shape."""
    if operator in "&|":
        type = "bool"
    elif operator in "<>":
        type = terms.type
    else:
        type = mixed_type(terms)
        type = "int64" if operator == "+" and type in ("int32", "uint32") else type
    terms = convert(terms, type)
    doubts = np.broadcast_to(terms.doubt, terms.data.shape)
    if operator in "<>":
        low, high = (-np.inf, np.inf) if terms.is_float else limits(type)
        function, identity = (np.fmin, high) if operator == "<" else (np.fmax, low)
        result = Value(np.asarray(function.reduce(terms.data, -1, initial=identity)), type, doubts.max(-1, initial=0))
        negative_zero = ((terms.data == 0) & np.signbit(terms.data)).any(-1)
        return doubted(result, _either_zero(negative_zero, result.data)) if terms.is_float else result
    if not terms.is_float:
        function = {"+": np.add, "*": np.multiply, "&": np.logical_and, "|": np.logical_or}[operator]
        return Value(np.asarray(function.reduce(terms.data, -1, storage(type))), type, _unknown(doubts.any(-1)))
    if operator == "*":
        return _float_product(terms.data.astype(np.longdouble), doubts, type)
    return float_sum(terms, lambda function, data, initial: function.reduce(data, -1, initial=initial))


def float_sum(terms, fold):
    """`fold(ufunc, array, initial)` combines each sum's terms. A sum is exact in any order while all its bits fit."""
    info, wide = np.finfo(terms.type), terms.data.astype(np.longdouble)
    data = np.asarray(fold(np.add, wide, 0)).astype(terms.type)
    bulk = fold(np.add, np.where(np.isfinite(wide), np.abs(wide), 0), 0).astype(np.float64)
    inherited = fold(np.add, np.broadcast_to(terms.doubt, wide.shape), 0)
    exact = (inherited == 0) & (bulk * info.eps <= fold(np.minimum, grain(terms.data), np.inf))
    # Rounding errors grow with the root of their number, far below the worst case that would let a lost term pass.
    rounding = np.sqrt(fold(np.add, np.ones(wide.shape), 0)) * info.eps * bulk
    return Value(data, terms.type, np.where(exact, 0, inherited + rounding) + _unknown(bulk > float(info.max) / 2))


def _float_product(wide, doubts, type):
    info = np.finfo(type)
    data = np.asarray(wide.prod(-1)).astype(type)
    ordinary = np.isfinite(grain(wide))
    size = np.where(ordinary, np.abs(wide), 1)
    escapes = (np.maximum(size, 1).prod(-1) > info.max / 2) | (np.minimum(size, 1).prod(-1) < info.tiny * 2)
    exact = np.where(ordinary, size / grain(wide), 1).prod(-1) * info.eps <= 1
    rounding = np.where(exact | (data == 0), 0, _ulps(wide.shape[-1], data))
    return Value(data, type, rounding + _unknown(escapes | doubts.any(-1)))
