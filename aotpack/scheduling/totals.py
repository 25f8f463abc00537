"""A thread's running totals, and how a block's threads combine theirs. The order is fixed, so the bits are too."""

from dataclasses import dataclass

from aotpack.dtypes import DType
from aotpack.ir import build
from aotpack.ir.expr import Buffer, Expr, Fold, Load, Op, Reduce, Var
from aotpack.ir.loops import THREAD_ID, WAVE_SIZE, Allocate, Assign, Barrier, For
from aotpack.scheduling.block import Block


@dataclass(frozen=True)
class Totals:
    fold: Fold
    lanes: int
    home: Var | Buffer

    @staticmethod
    def start(kernel: Block, reduction: Reduce, lanes: int = 1) -> "Totals":
        name, identity = reduction.fold.value, build.identity(reduction.fold, reduction.dtype)
        if lanes == 1:
            return Totals(reduction.fold, 1, kernel.variable(name, identity))
        array = Buffer(name, reduction.dtype)
        kernel.emit(Allocate(array, lanes))
        with kernel.lanes(lanes) as (each, lane):
            each.emit(Assign(Load(array, lane), identity))
        return Totals(reduction.fold, lanes, array)

    def at(self, lane: Expr | None = None) -> Var | Load:
        return self.home if isinstance(self.home, Var) else Load(self.home, lane or build.const(0))

    def combine(self, kernel: Block, spacing: Expr, span: Expr, threads: int) -> Expr:
        """Within each `span` threads, joins those that are a multiple of `spacing` apart. Both are powers of two.

        Every thread of the block must get here. Returns the condition for a thread to hold the result.
        """
        spacing, span = build.convert(spacing, DType.INT32), build.convert(span, DType.INT32)
        leads = kernel.let("leads", build.equal(build.op("bit_and", THREAD_ID, build.sub(span, spacing)), 0))

        mask, within_wave = Var("mask", DType.INT32), kernel.nested()
        with within_wave.lanes(self.lanes) as (each, lane):
            # Named first, since `&&` would skip the shuffle in some lanes.
            self._join(each, lane, each.let("other", Op("shuffle_xor", (self.at(lane), mask), self.home.dtype)))
        kernel.emit(For(mask, spacing, build.minimum(span, WAVE_SIZE), build.mul(mask, 2), within_wave.body))

        shared = Buffer("exchange", self.home.dtype)

        def slot(lane: Expr, thread: Expr) -> Load:
            return Load(shared, build.add(build.mul(build.convert(lane, DType.INT32), threads), thread))

        kernel.emit(Allocate(shared, self.lanes * threads, shared=True))
        apart = kernel.let("apart", build.maximum(spacing, WAVE_SIZE))
        with kernel.when(build.less(apart, span)) as across_waves:
            with across_waves.lanes(self.lanes) as (each, lane):
                each.emit(Assign(slot(lane, THREAD_ID), self.at(lane)))
            across_waves.emit(Barrier())
            other = Var("other", DType.INT32)
            with (
                across_waves.when(leads) as leader,
                leader.loop(other, apart, span, apart) as step,
                step.lanes(self.lanes) as (each, lane),
            ):
                self._join(each, lane, slot(lane, build.add(THREAD_ID, other)))
        return leads

    def _join(self, block: Block, lane: Expr, other: Expr) -> None:
        block.emit(Assign(self.at(lane), build.combine(self.fold, self.at(lane), other)))


def power_of_two(bits: Expr) -> Expr:
    return build.op("shl", 1, bits)


def low_bits(number: Expr, bits: Expr) -> Expr:
    return build.op("bit_and", number, build.sub(power_of_two(bits), 1))


def floor_log2(count: Expr) -> Expr:
    """0 for anything under 2."""
    return build.op("floor_log2", count)
