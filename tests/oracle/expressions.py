"""Evaluates an expression at every point of its statement's axes at once."""

import ast
import functools
import math
import operator
import re
from dataclasses import dataclass

import numpy as np

from tests.oracle import operations
from tests.oracle.values import Value, constant, convert, limits, storage

# What each does to Python's numbers, and to arrays.
_ARITHMETIC = {
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.Div: (operator.truediv, np.divide),
    ast.FloorDiv: (operator.floordiv, np.floor_divide),
    ast.Mod: (operator.mod, np.remainder),
    ast.Pow: (operator.pow, np.power),
    ast.LShift: (operator.lshift, operations.shift_left),
    ast.RShift: (operator.rshift, operations.shift_right),
    ast.BitAnd: (operator.and_, np.bitwise_and),
    ast.BitOr: (operator.or_, np.bitwise_or),
    ast.BitXor: (operator.xor, np.bitwise_xor),
    ast.USub: (operator.neg, np.negative),
    ast.UAdd: (operator.pos, np.positive),
    ast.Invert: (operator.invert, np.invert),
}
_COMPARISONS = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_BUILT_IN = {"pi": math.pi, "inf": math.inf}


@dataclass(frozen=True)
class Scope:
    values: dict[str, Value]
    types: dict[str, str]  # each type's name, and each generic one
    edges: dict[str, str]


def parse(text):
    text = re.sub(r"(?<=\w)\[\s*\]", "[()]", text).replace("`", '"')
    return ast.parse(f"({text})", mode="eval").body


def indices_of(subscript):
    return subscript.slice.elts if isinstance(subscript.slice, ast.Tuple) else [subscript.slice]


def value_of(node, scope):
    def of(child):
        return value_of(child, scope)

    def every(function, conditions):
        return functools.reduce(functools.partial(operations.logical, function), conditions)

    match node:
        case ast.Constant(number):
            return constant(number)
        case ast.Name(name):
            return scope.values[name] if name in scope.values else constant(_BUILT_IN[name])
        case ast.Attribute(ast.Name(name), "min" | "max" as end):
            type = scope.types[name]
            return Value(np.array(limits(type)[end == "max"], storage(type)), type)
        case ast.Subscript(ast.Name(name)):
            return read(scope.values[name], [of(index) for index in indices_of(node)], scope.edges.get(name, "clamp"))
        case ast.UnaryOp(ast.Not(), operand):
            return operations.logical(np.logical_not, of(operand))
        case ast.UnaryOp(op, operand):
            return _arithmetic(op, of(operand))
        case ast.BinOp(left, op, right):
            return _arithmetic(op, of(left), of(right))
        case ast.BoolOp(op, operands):
            return every(np.logical_and if isinstance(op, ast.And) else np.logical_or, map(of, operands))
        case ast.Compare(first, ops, others):
            sides = [of(side) for side in (first, *others)]
            functions = [_COMPARISONS[op.__class__] for op in ops]
            return every(np.logical_and, map(operations.compare, functions, sides, sides[1:]))
        case ast.IfExp(condition, chosen, other):
            return operations.choose(of(condition), of(chosen), of(other))
        case ast.Call(ast.Attribute(chosen, "when"), [conditions, other]):
            conditions = conditions.elts if isinstance(conditions, ast.List) else [conditions]
            return operations.choose(every(np.logical_and, map(of, conditions)), of(chosen), of(other))
        case ast.Call(ast.Attribute(operand, "val"), []):  # an axis's extent, or a size itself
            value = of(operand)
            return Value(np.array(value.data.size, np.int64), "int64") if value.data.ndim else value
        case ast.Call(ast.Name("const"), [operand]):
            return of(operand)
        case ast.Call(ast.Attribute(operand, "cast" | "call"), [ast.Constant(name), *more]):
            return _call(name, [of(operand), *(of(other) for group in more for other in group.elts)], scope)
        case ast.Call(ast.Name(name), operands):
            return _call(name, [of(operand) for operand in operands], scope)
    raise NotImplementedError(ast.unparse(node))


def _call(name, operands, scope):
    return convert(*operands, scope.types[name]) if name in scope.types else operations.call(name, *operands)


def _arithmetic(op, *operands):
    exact, function = _ARITHMETIC[op.__class__]
    numbers = [operand.number() for operand in operands]
    if None not in numbers and not (isinstance(op, ast.Div | ast.FloorDiv | ast.Mod) and numbers[1] == 0):
        return constant(exact(*numbers))
    return operations.power(*operands) if function is np.power else operations.arithmetic(function, *operands)


def read(tensor, indices, rule):
    if tensor.data.size == 0:
        return Value(np.zeros((), tensor.data.dtype), tensor.type, literal=tensor.literal)
    places = tuple(_place(index.data, n, rule) for index, n in zip(indices, tensor.data.shape, strict=True))
    data = np.asarray(tensor.data[places])
    doubt = np.broadcast_to(tensor.doubt, tensor.data.shape)[places] if np.any(tensor.doubt) else 0.0
    if rule in ("zero", "constant"):
        data = np.where(inside(indices, tensor.data.shape), data, np.zeros((), data.dtype))
    for index in indices:
        doubt = doubt + np.where(index.doubt > 0, np.inf, 0)
    return Value(data, tensor.type, doubt, tensor.literal)


def inside(indices, shape):
    tests = ((index.data >= 0) & (index.data < n) for index, n in zip(indices, shape, strict=True))
    return functools.reduce(np.logical_and, tests, np.True_)


def _place(index, extent, rule):
    index = index.astype(np.uint64 if index.dtype == np.uint64 else np.int64)
    if rule not in ("wrap", "symmetric", "reflect"):
        return np.clip(index, 0, extent - 1).astype(np.int64)
    padding = {"wrap": 0, "symmetric": extent, "reflect": max(extent - 2, 0)}[rule]
    period = np.pad(np.arange(extent), (0, padding), rule)
    return period[(index % index.dtype.type(len(period))).astype(np.int64)]
