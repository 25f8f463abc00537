"""Follows a plan in Python, to find the sizes at which it launches each of its kernels."""

import itertools

from aotpack.compiler.costs.launches import Call, follow
from aotpack.compiler.ir import loops

_SHORT = (1, 2, 8)
_SQUARE = (0, 3, 17, 64, 67, 128)
_LONG = (32, 130, 520, 1024, 2048, 3072, 4100, 8192, 8201, 33024, 40001)


def kernels_of(plan):
    return [each.kernel for each in loops.statements(plan) if isinstance(each, loops.Launch)]


def launched(lowered, sizes, compute_units, aligned=True):
    """For dense tensors. The kernels come as their ids, since several may share a name."""
    program = lowered.program
    call = Call(program, {size: sizes[size.name] for size in program.sizes}, compute_units, aligned=aligned)
    return {id(each.kernel) for each in follow(lowered.plan, call).launches}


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
