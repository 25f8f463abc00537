"""What a kernel may use, from the tables of targets. One source serves them all, so the smallest of each counts.

What differs in kind is left to the preprocessor (the wave's size, the matrix instructions) and to the plan (how many
compute units there are to fill, and how much each holds).
"""

from aotpack.compiler.ir import build, loops
from aotpack.compiler.ir.expr import Expr
from aotpack.targets import Target, all_targets

SHARED_BYTES = 1024 * min(target.shared_kib for target in all_targets())
# With this much, two blocks fit where one could take all of an AMD card's.
USUAL_SHARED_BYTES = 1024 * min(target.shared_kib for target in all_targets() if target.vendor == "amd") // 2


def _unit_kib(target: Target) -> int:
    simds = 2 if (target.vendor, target.wave_size) == ("amd", 32) else 4
    return simds * target.register_file_kib


LEAST_UNIT_KIB = min(map(_unit_kib, all_targets()))


def unit_kib() -> Expr:
    """For a plan: the registers of one of this GPU's compute units."""
    kib: Expr = build.const(LEAST_UNIT_KIB)
    for size in sorted(set(map(_unit_kib, all_targets())) - {LEAST_UNIT_KIB}):
        targets = (loops.runs_on(target.name) for target in all_targets() if _unit_kib(target) == size)
        kib = build.select(build.any_of(*targets), build.const(size), kib)
    return kib
