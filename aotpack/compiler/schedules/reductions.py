"""Chooses how many equations a reduction takes with it, and by which schedule."""

from collections.abc import Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.ir.loops import COMPUTE_UNITS, Section
from aotpack.compiler.ir.program import Equation, text_of
from aotpack.compiler.ir.simplify import extent
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.rewrites.fusion import LONGEST_LONE_ROW, cost_of, long_reduction
from aotpack.compiler.schedules import chains, columns, maps, plain, resident, rows
from aotpack.compiler.schedules.chains import Chain

# With more simple instructions than this per element, memory isn't the limit, and unrolled rows would compile slowly.
_MAX_ELEMENT_COST = 200


def schedule(job: Job) -> int:
    found = chains.starting_at(job)
    if found and _wants_one_kernel(job, found[-1]):
        _plan_chain(job, found[-1])
        return len(found[-1].equations)
    return _plan_siblings(job, found)


def _wants_one_kernel(job: Job, chain: Chain) -> bool:
    if chain.is_one_loop or chain.along not in chain.inner:
        return False
    if sum(cost_of(root, job.program) for each in chain.passes for root in each.roots) > _MAX_ELEMENT_COST:
        return False
    # A lone row that is typically long, such as a whole picture, isn't worth the code.
    return bool(chain.outer) or job.program.points(chain.inner) <= LONGEST_LONE_ROW


def _plan_siblings(job: Job, found: Sequence[Chain]) -> int:
    if not long_reduction(job.equation):
        return 0
    chain = [chain for chain in found if chain.is_one_loop][-1]
    (rows if chain.along in chain.inner else columns).schedule(chain.job_within(job), chain)
    return len(chain.equations)


def _plan_chain(job: Job, chain: Chain) -> None:
    host = job.host
    must_split = _must_split(job, chain)
    together, apart = host.nested(), host.nested()
    resident.schedule(chain.job_within(job.on(together)), chain)
    if must_split is not build.FALSE:
        _plan_apart(job.on(apart), chain)
    host.branch(must_split, apart, together)


def _must_split(job: Job, chain: Chain) -> Expr:
    """Whether the rows are empty, or too few and too long for a block each."""
    count, length = (
        build.product(extent(axis, job.program.facts) for axis in axes) for axes in (chain.outer, chain.inner)
    )
    length = job.host.let("length", length)
    too_few = build.less(build.mul(count, job.choose("units_per_row", 2, (1, 4))), COMPUTE_UNITS)
    return build.any_of(build.equal(length, 0), build.all_of(build.less(LONGEST_LONE_ROW, length), too_few))


def _plan_apart(job: Job, chain: Chain) -> None:
    """Only these calls need memory for what the chain's equations pass to one another."""
    host = job.host
    pending: list[Equation] = [job.equation, *job.following]
    count = len(chain.equations)
    for equation in pending[:count]:
        if equation.target not in chain.stored:
            host.emit(*host.memory.allocate(equation.target))
    while count:
        part = replace(job, equation=pending[0], following=tuple(pending[1:]), host=host.nested())
        found = [shorter for shorter in chains.starting_at(part) if len(shorter.equations) <= count]
        alone = part.alone()
        done = _plan_siblings(part, found) or maps.schedule(alone) or plain.schedule(alone)
        host.emit(Section(text_of(pending[:done]), part.host.body))
        del pending[:done]
        count -= done
