"""Reads a spec, and runs its statements in order."""

import ast
import math
import re
from dataclasses import replace

import numpy as np
import yaml

from tests.oracle import operations
from tests.oracle.expressions import Scope, indices_of, inside, parse, value_of
from tests.oracle.values import TYPES, Value, constant, convert, distance, from_array, storage

# An index holds no lone `=`, so the first `]` that an assignment follows ends the target.
_STATEMENT = re.compile(r"(.+?\])\s*([-+*<>&|]?)=(?!=)(!|\.(?=\s))?(.+?)(?:\bwhere\b(.+))?")


@np.errstate(all="ignore")
def predict(spec_text, inputs, params=None, sizes=None, types=None):
    """The outputs as Values, by name and in order. `sizes` and `types` give those that no input decides."""
    spec = yaml.safe_load(spec_text)
    scope = _bind(spec, inputs, params or {}, sizes or {}, types or {})
    statements = [_STATEMENT.fullmatch(text).groups() for text in _split(spec["compute"])]
    outputs = spec.get("outputs") or [statements[-1][0].partition("[")[0].strip()]
    for target, operator, mark, expression, where in statements:
        target, expression = parse(target), parse(expression)
        name = target.value.id
        type, shape = _declaration(outputs.get(name) if isinstance(outputs, dict) else None)
        shape = shape and [max(_integer(parse(dimension), scope), 0) for dimension in shape]
        ranges = _ranges(target, shape, expression, where, scope)
        axes = {axis: Value(grid, "int64") for axis, grid in zip(ranges, np.ix_(*ranges.values()), strict=True)}
        inner = replace(scope, values=scope.values | axes)
        domain = [len(points) for points in ranges.values()]
        value = _spread(value_of(expression, inner), domain)
        if mark == ".":
            indices = [_spread(value_of(index, inner), domain) for index in indices_of(target)]
            value = _scatter(operator, convert(value, scope.types[type], np.rint), indices, shape)
        elif operator:
            rank = len(indices_of(target))
            rows = [*domain[:rank], math.prod(domain[rank:])]
            terms = replace(value, data=value.data.reshape(rows), doubt=value.doubt.reshape(rows))
            value = operations.reduce(operator, terms)
        scope.values[name] = convert(value, scope.types[type or value.type], np.rint)
    return {name: scope.values[name] for name in outputs}


def _bind(spec, inputs, params, sizes, types):
    types = {type: type for type in TYPES} | types
    sizes = spec.get("sizes", {}) | sizes
    values = {}
    for name, declaration in spec.get("inputs", {}).items():
        type, shape = _declaration(declaration)
        array = np.asarray(inputs[name])
        if type not in types:
            types[type] = array.dtype.name if array.dtype.name in spec["types"][type] else "bfloat16"
        sizes |= {size: extent for size, extent in zip(shape, array.shape, strict=True) if size.isidentifier()}
        values[name] = from_array(array, types[type])
    for name, param in spec.get("params", {}).items():
        param = param if isinstance(param, dict) else {"default": param}
        number = params.get(name, param.get("default"))
        values[name] = convert(constant(number), types[param.get("dtype", "float32")])
    values |= {name: constant(numbers) for name, numbers in spec.get("constants", {}).items()}
    values |= {name: Value(np.array(extent, np.int64), "int64") for name, extent in sizes.items()}
    edges = spec.get("edges", {})
    if isinstance(edges, str):
        edges = dict.fromkeys(re.findall(r"\w+", spec["compute"]), edges)
    return Scope(values, types, edges)


def _declaration(declaration):
    """A type's name and the dimensions' text, each None where it's left out."""
    if isinstance(declaration, dict):
        shape = declaration.get("shape")
        return declaration["dtype"], shape and [str(dimension) for dimension in shape]
    if declaration is None or "[" not in declaration:
        return declaration, None
    type, _, dimensions = declaration.partition("[")
    return type, [ast.unparse(dimension) for dimension in parse(f"[{dimensions}").elts]


def _split(compute):
    statements = []
    for piece in filter(str.strip, re.split(r"[;\n]", re.sub(r"#.*", "", compute))):
        before = statements[-1] if statements else ""
        if sum(map(before.count, "([")) > sum(map(before.count, ")]")) or piece.split()[0] == "where":
            statements[-1] += f" {piece}"
        else:
            statements.append(piece.strip())
    return statements


def _integer(node, scope):
    return int(value_of(node, scope).data)


def _ranges(target, shape, expression, where, scope):
    """Each axis and its points, with those of the left side first."""
    left = [index.id if isinstance(index, ast.Name) else None for index in indices_of(target)]
    ranges = {}
    reads = (node for side in (*indices_of(target), expression) for node in ast.walk(side))
    for read in (node for node in reads if isinstance(node, ast.Subscript)):
        for index, extent in zip(indices_of(read), scope.values[read.value.id].data.shape, strict=True):
            if isinstance(index, ast.Name) and index.id not in scope.values:
                ranges[index.id] = [extent]
    if shape:
        ranges |= {axis: [n] for axis, n in zip(left, shape, strict=True) if axis and axis not in scope.values}
    for clause in parse(f"{where},").elts if where else ():
        (span,) = clause.comparators
        is_range = isinstance(span, ast.Call) and ast.unparse(span.func) == "range"
        ranges[clause.left.id] = [_integer(bound, scope) for bound in (span.args if is_range else [span])]
    return {axis: np.arange(*ranges[axis], dtype=np.int64) for axis in (*left, *ranges) if axis in ranges}


def _spread(value, domain):
    return replace(value, data=np.broadcast_to(value.data, domain), doubt=np.broadcast_to(value.doubt, domain))


def _scatter(operator, value, indices, shape):
    kept = np.broadcast_to(inside(indices, shape), value.data.shape)
    places = np.zeros(np.count_nonzero(kept), np.int64)
    for index, extent in zip(indices, shape, strict=True):
        places = places * extent + index.data[kept].astype(np.int64)
    terms = Value(value.data[kept], value.type, np.broadcast_to(value.doubt, kept.shape)[kept])

    def fold(function, data, initial):
        cells = np.full(math.prod(shape), initial, data.dtype)
        function.at(cells, places, data)
        return cells.reshape(shape)

    if operator and terms.is_float:
        result = operations.float_sum(terms, fold)
    elif operator:
        result = Value(fold(np.add, terms.data, 0), terms.type, fold(np.add, terms.doubt, 0))
    else:
        cells = np.zeros(math.prod(shape), storage(terms.type))
        cells[places] = terms.data
        rivals = fold(np.maximum, distance(cells[places], terms.data) + terms.doubt, 0)  # any one writer wins
        result = Value(cells.reshape(shape), terms.type, rivals)
    return replace(result, doubt=np.inf) if any(np.any(index.doubt) for index in indices) else result
