import threading

import numpy as np
import pytest

from tests.sim.hip import HipError

POISONS = np.array([0xFFFFFFFF, 0x7F7F7F7F, 0xFEFEFEFE], np.uint32).view(np.int32)


@pytest.mark.parametrize("blocks", [1, 2, 7])
def test_every_lane_runs_and_knows_its_place(hip, blocks):
    out = hip.zeros(blocks * 96 * 3)
    hip.run("place", blocks, 96, out)
    expected = [[block, thread, hip.wave_size] for block in range(blocks) for thread in range(96)]
    assert hip.download(out, (blocks * 96, 3)).tolist() == expected


def test_arguments_of_every_type_arrive(hip):
    values = [True, np.int8(-3), np.float32(1.5), np.uint16(65535), 1e300, np.int32(-9), 2**52, np.float32(-2), 200]
    out = hip.zeros(18)
    hip.run("every_type", 1, 1, out, *values)
    assert hip.download(out, 9, np.float64).tolist() == [float(value) for value in values]


def test_shuffles_and_a_barrier_sum_rows(hip):
    rows = np.random.default_rng(0).integers(0, 100, (5, 1001)).astype(np.float32)
    out = hip.zeros(5)
    hip.run("row_sums", 5, 256, hip.upload(rows), out, 1001)
    assert hip.download(out, 5, np.float32).tolist() == rows.sum(axis=1).tolist()


@pytest.mark.parametrize("live", [1, 33, 100, 1024])
def test_a_barrier_counts_only_live_lanes(hip, live):
    out = hip.zeros(live)
    hip.run("reverse_live", 3, 1024, out, live)
    assert hip.download(out, live).tolist() == list(reversed(range(live)))


def test_a_shuffle_stays_within_its_wave(hip):
    out = hip.zeros(128)
    hip.run("swap_live", 1, 128, out, 33, 128)
    assert hip.download(out, 128).tolist() == [lane ^ {32: 1, 64: 33}[hip.wave_size] for lane in range(128)]


def test_a_shuffle_from_an_exited_lane_gives_poison(hip):
    out = hip.zeros(3)
    hip.run("swap_live", 1, 128, out, 1, 3)
    assert hip.download(out, 3).tolist() == [1, 0, -1]


def test_atomic_adds_lose_nothing(hip):
    whole, halves = hip.zeros(1), hip.zeros(1)
    hip.run("count", 10, 64, whole, halves)
    assert (hip.download(whole, 1)[0], hip.download(halves, 1, np.float32)[0]) == (640, 320)


def test_subnormal_numbers_are_kept(hip):
    value = hip.upload(np.array([2.0**-126], np.float32))
    hip.run("halve", 1, 1, value)
    assert hip.download(value, 1, np.float32)[0] == 2.0**-127


@pytest.mark.parametrize("distance", [-64, -1, 1, 2, 64])
@pytest.mark.parametrize("wait", [True, False])
def test_reading_a_neighbour_needs_a_barrier(hip, distance, wait):
    out = hip.zeros(8 * 128)
    hip.run("read_neighbour", 8, 128, out, distance, wait)
    assert (hip.download(out, (8, 128)) == np.arange(128) + distance).all() == wait


@pytest.mark.parametrize("wait", [True, False])
def test_reusing_shared_memory_needs_a_second_barrier(hip, wait):
    out = hip.zeros(128)
    hip.run("reuse_tile", 1, 128, out, wait)
    assert (hip.download(out, 128) == 0 + 1 + 2).all() == wait


@pytest.mark.parametrize("distance", [-1, 1])
def test_blocks_run_in_neither_rising_nor_falling_order(hip, distance):
    cells = hip.upload(np.array([1, 0, 0, 0, 1], np.int32))
    hip.run("chain_blocks", 3, 1, cells, distance)
    assert not hip.download(cells, 5).all()


def test_each_block_finds_shared_memory_poisoned(hip):
    out = hip.zeros(6)
    for _ in range(2):
        hip.run("shared_index", 6, 1, out, 3)
        assert set(hip.download(out, 6)) == set(POISONS)


def test_divergent_barriers_are_a_fault_that_gives_both_lines(hip, kernels_text):
    with pytest.raises(HipError, match=r"719: kernel two_barriers, block 0, thread \d+: divergent barriers") as caught:
        hip.run("two_barriers", 1, 128, hip.zeros(1))
    start = kernels_text[: kernels_text.index("two_barriers")].count("\n") + 1
    assert f"line {start + 2}" in str(caught.value)
    assert f"line {start + 5}" in str(caught.value)


@pytest.mark.parametrize(("kernel", "other"), [("shuffle_against_barrier", "barrier"), ("two_shuffles", "shuffle")])
def test_a_shuffle_that_its_wave_never_joins_is_a_fault(hip, kernel, other):
    with pytest.raises(HipError, match=f"719: kernel {kernel}, .*deadlock: it waits at the {other} on line"):
        hip.run(kernel, 2, 64, hip.zeros(16))
    test_shuffles_and_a_barrier_sum_rows(hip)


def test_an_endless_loop_is_a_timeout(fresh_hip):
    hip = fresh_hip(WATCHDOG=100_000).use("gfx1031")
    hip.run("spin", 10_000, 64, hip.zeros(1))
    with pytest.raises(HipError, match=r"702: kernel spin, .*100000 steps"):
        hip.run("spin", 1, 64, hip.upload(np.ones(1, np.int32)))


def test_division_by_zero_is_a_fault(hip):
    with pytest.raises(HipError, match=r"719: kernel divide, .*division by zero"):
        hip.run("divide", 1, 1, hip.zeros(1), 0)


def test_threads_share_the_stand_in(fresh_hip):
    hip = fresh_hip().use("gfx1031")
    results = {}

    def work(number):
        rows, out = hip.upload(np.full((20, 300), number, np.float32)), hip.zeros(20)
        for _ in range(20):
            hip.run("row_sums", 20, 256, rows, out, 300)
        results[number] = set(hip.download(out, 20, np.float32))

    threads = [threading.Thread(target=work, args=(number,)) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {number: {300 * number} for number in range(6)}
