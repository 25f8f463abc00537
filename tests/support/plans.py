"""Follows a plan in Python, to find the sizes at which it launches each of its kernels."""

import itertools

from aotpack.compiler.ir import folding, loops
from aotpack.compiler.ir.expr import Aligned, Const, Op, Var

_SHORT = (1, 2, 8)
_SQUARE = (0, 3, 17, 64, 67, 128)
_LONG = (32, 130, 520, 1024, 2048, 3072, 4100, 8192, 8201, 33024, 40001)


def kernels_of(plan):
    return [each.kernel for each in loops.statements(plan) if isinstance(each, loops.Launch)]


def launched(lowered, sizes, compute_units, aligned=True):
    """For dense tensors. The kernels come as their ids, since several may share a name."""
    program, found = lowered.program, set()
    values = {size: sizes[size.name] for size in program.sizes}

    def value_of(expr):
        match expr:
            case Const(value):
                return value
            case Var():
                return values[expr]
            case Aligned():
                return aligned
            case Op("call.size", (Const(at),)):
                return values[program.sizes[at]]
            case Op("call.param", (Const(at),)):
                return program.defaults[program.params[at]]
            case Op("call.stride", (Const(at), Const(axis))):
                stride = 1
                for size in (program.inputs + program.outputs)[at].shape[axis + 1 :]:
                    stride *= max(value_of(size), 1)
                return stride
            case Op("call.compute_units"):
                return compute_units
            case Op("call.runs_on"):
                return False
            case Op("select", (condition, if_true, if_false)):
                return value_of(if_true if value_of(condition) else if_false)
            case Op("and" | "or" as name, parts):
                return (all if name == "and" else any)(map(value_of, parts))
        return folding.evaluate(expr.name, [*map(value_of, expr.args)], expr.dtype)

    def follow(body):
        for statement in body:
            match statement:
                case loops.Let(var, value) | loops.Assign(var, value):
                    values[var] = value_of(value)
                case loops.If(condition, taken, otherwise):
                    follow(taken if value_of(condition) else otherwise)
                case loops.Section(_, inner):
                    follow(inner)
                case loops.Launch(kernel, blocks) if value_of(blocks) > 0:
                    found.add(id(kernel))

    follow(lowered.plan)
    return found


def calls_that_reach(lowered, devices, cost_of):
    """Few and cheap calls that between them launch a plan's kernels, and the names of any that none does.

    `devices` has each device's compute units. A call is a device and its sizes. A kernel that only an unaligned address
    can reach isn't counted.
    """
    names = [size.name for size in lowered.program.sizes]
    tried = [dict.fromkeys(names, side) for side in _SQUARE]
    for name, (others, own) in itertools.product(names, [*itertools.product(_SHORT, _LONG), (256, 2), (256, 17)]):
        tried.append(dict.fromkeys(names, others) | {name: own})
    missed, calls = {id(kernel): kernel.name for kernel in kernels_of(lowered.plan)}, []
    for aligned, sizes, device in itertools.product((True, False), sorted(tried, key=cost_of), devices):
        if missed and (reached := launched(lowered, sizes, devices[device], aligned) & missed.keys()):
            calls += [(device, sizes)] * aligned
            missed = {key: name for key, name in missed.items() if key not in reached}
    return calls, list(missed.values())
