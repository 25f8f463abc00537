"""Kernels written by hand, whose counts can be worked out on paper."""

import pytest

from aotpack.compiler.costs.counting import CAREFUL, work_of
from aotpack.compiler.costs.launches import Launched
from aotpack.compiler.ir import build, loops
from aotpack.compiler.ir.expr import Buffer, Load, Var
from aotpack.compiler.ir.loops import Assign, For, If, Let
from aotpack.interface.dtypes import DType
from aotpack.targets.machines import machine_for

F32, ZERO = DType.FLOAT32, build.int32(0)
A, B, N, K, TOTAL = Buffer("a", F32), Buffer("b", F32), Var("n", DType.INT32), Var("k", DType.INT32), Var("total", F32)
THREAD = loops.THREAD_ID
ITEM = build.add(build.mul(loops.BLOCK_ID, 128), THREAD)


def work(*body, n=100):
    body = (Let(TOTAL, build.const(0, F32), mutable=True), *body, Assign(Load(B, ITEM), TOTAL))
    launch = Launched(loops.Kernel("k", (), 128, body), 1000, {N: n})
    return work_of(launch, {A: 1_000_000, B: 1_000_000}, machine_for("amd"), CAREFUL)


def add(index):
    return Assign(TOTAL, build.add(TOTAL, build.op("exp", Load(A, index))))


def loop(stop, *body, start=ZERO, step=1, unroll=False):
    return For(K, start, stop, build.add(K, step), body, unroll)


@pytest.mark.parametrize(
    ("statement", "exponentials"),
    [
        (loop(N, add(K)), 100),
        (loop(build.mul(N, 128), add(K), start=THREAD, step=128), 100),
        (loop(THREAD, add(K)), (31 + 63 + 95 + 127) / 4),  # a wave waits for its last lane
        (loop(N, add(THREAD)), 1),  # hoisted
        (loop(build.int32(8), add(build.add(THREAD, K)), add(build.add(build.add(K, 1), THREAD)), unroll=True), 9),
        (loop(N, If(build.less(K, 25), (add(K),))), 25),
        (If(build.equal(THREAD, 0), (add(THREAD),)), 1 / 4),
        (If(build.less(N, 5), (add(THREAD),)), 0),
        (If(build.less(Load(B, ITEM), 0), (add(THREAD),), (add(ITEM),)), 2),
        (loops.Section((), (If(build.less(499, loops.BLOCK_ID), (loops.Return(),)), add(THREAD))), 1 / 2),
        (For(K, build.int32(1), build.int32(32), build.mul(K, 2), (add(K),)), 5),
    ],
)
def test_a_statement_counts_as_often_as_the_average_wave_runs_it(statement, exponentials):
    assert work(statement).pipes.get("special", 0) == pytest.approx(exponentials, rel=0.02)


def test_a_tensors_bytes_count_once_and_only_as_far_as_it_is_touched():
    assert work(add(ITEM)).bytes == 2 * 128_000 * 4
    assert work(loop(N, add(K))).bytes == 1_000_000 + 128_000 * 4


def test_a_load_costs_a_line_for_each_lane_where_neighbours_are_far_apart():
    assert work(add(ITEM)).pipes["cached"] == 1 + 1
    assert work(add(build.mul(ITEM, N))).pipes["cached"] == 32 + 1


def test_totals_that_a_loop_carries_take_registers_and_tiles_take_shared_memory():
    totals, tile, lane = Buffer("totals", F32), Buffer("tile", F32), Var("lane", DType.INT32)
    place = Load(totals, lane)

    def each(statement):
        return For(lane, ZERO, build.int32(64), build.add(lane, 1), (statement,), unroll=True)

    found = work(
        loops.Allocate(totals, 64),
        loops.Allocate(tile, 1000, shared=True),
        each(Assign(place, build.const(0, F32))),
        loop(N, each(Assign(place, build.add(place, Load(tile, K))))),
        each(Assign(TOTAL, build.add(TOTAL, place))),
    )
    assert 64 < found.registers < 80
    assert (found.shared_bytes, found.pipes["shared"]) == (4000, 100)
