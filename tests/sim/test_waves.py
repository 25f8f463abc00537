"""Hand-written code whose lanes, waves and blocks depend on one another."""

import numpy as np
import pytest

from tests.sim.hip import HipError
from tests.sim.written import line_of

pytestmark = pytest.mark.slow

NUMBERS = np.random.default_rng(0).integers(1, 1000, 128).astype(np.int32)


@pytest.fixture
def stand_in(written_stand_in):
    return written_stand_in


def summed(hip, kernel, threads=128):
    out = hip.zeros(1)
    hip.run(kernel, 1, threads, hip.upload(NUMBERS), out)
    return hip.download(out, 1)[0]


def test_a_sum_that_assumes_32_lanes_is_wrong_only_at_64(hip):
    assert summed(hip, "sum_by_waves") == NUMBERS.sum()
    kept = NUMBERS.reshape(-1, hip.wave_size)[:, :32]
    assert summed(hip, "sum_assuming_32_lanes") == kept.sum()
    assert (kept.sum() == NUMBERS.sum()) == (hip.wave_size == 32)


def test_volatile_accesses_are_in_lockstep(hip):
    assert summed(hip, "sum_in_lockstep", 2 * hip.wave_size) == NUMBERS[: 2 * hip.wave_size].sum()


def test_lanes_part_at_branches_and_join_after_them(hip):
    lanes = set(range(hip.wave_size - 3))
    groups, looping = [{lane for lane in lanes if lane % 3 == 0}, lanes], lanes
    for turn in (1, 2, 3):
        looping = {lane for lane in looping if turn <= lane % 4}
        staying = {lane for lane in looping if (lane + turn) % 2 == 0}
        groups += [looping, staying]
        looping = looping - {lane for lane in staying if lane % 5 == 0}
    groups.append(lanes)
    out = hip.zeros(len(lanes) * 24)
    hip.run("company", 1, len(lanes), out)
    for lane, masks in enumerate(hip.download(out, (len(lanes), 12), np.uint64).tolist()):
        assert list(filter(None, masks)) == [sum(1 << each for each in group) for group in groups if lane in group]


def test_amds_own_builtins_move_words_between_lanes(hip):
    out = hip.zeros(hip.wave_size * 4)
    hip.run("move_lanes", 1, hip.wave_size, out)
    expected = [[lane - 2 if lane % 16 >= 2 else -1, lane ^ 4, 10, 7 * (lane > 6)] for lane in range(hip.wave_size)]
    assert hip.download(out, (hip.wave_size, 4)).tolist() == expected


def test_cuda_warps_have_32_lanes_at_either_size(hip):
    sums, votes = hip.zeros(4), hip.zeros(128)
    hip.run("warp_sums", 1, 128, hip.upload(NUMBERS), sums)
    warps = NUMBERS.reshape(4, 32)
    assert hip.download(sums, 4).tolist() == (warps.sum(axis=1) * [1, 1, 0, 1]).tolist()
    hip.run("warp_votes", 1, 128, hip.upload(NUMBERS), votes)
    ballots = (((warps % 3 > 0) & (warps % 2 > 0)) << np.arange(32)).sum(axis=1, keepdims=True)
    assert hip.download(votes, (4, 32), np.uint32).tolist() == (ballots * (warps % 3 > 0)).tolist()


def test_every_lane_gets_the_contended_lock(hip):
    locked, unlocked = hip.zeros(1), hip.zeros(1)
    hip.run("count_locked", 5, 200, locked, hip.zeros(1))
    hip.run("count_unlocked", 5, 200, unlocked)
    assert hip.download(unlocked, 1)[0] < hip.download(locked, 1)[0] == 1000


@pytest.mark.parametrize("stride", [1, 32, 64])
def test_the_usual_spinlock_deadlocks_where_two_lanes_of_a_wave_want_it(hip, stride):
    count = hip.zeros(1)
    hip.launch("count_spinlocked", 3, 128, count, hip.zeros(1), stride)
    if stride >= hip.wave_size:
        assert hip.download(count, 1)[0] == 3 * 128 // stride
    else:
        with pytest.raises(
            HipError, match=f"719: .*deadlock: it spins in the loop on {line_of('// spins')}.* moves as one"
        ):
            hip.download(count, 1)
    assert summed(hip, "sum_by_waves") == NUMBERS.sum()


def test_a_spinning_wave_lets_the_others_run(hip):
    out = hip.zeros(1)
    hip.run("relay", 1, 5 * hip.wave_size, out)
    assert hip.download(out, 1)[0] == 54321


def test_a_block_may_wait_for_earlier_ones_or_for_any_that_fit(fresh_hip):
    hip = fresh_hip(DEVICES="gfx1031/integrated").use("gfx1031")  # one multiprocessor, for 32 blocks of 64
    for blocks, direction in [(500, -1), (500, -1), (32, 1)]:
        sums = hip.zeros(blocks)
        hip.run("chain", blocks, 64, sums, direction)
        numbers = np.arange(1, blocks + 1)[::-direction]
        assert hip.download(sums, blocks).tolist() == numbers.cumsum()[::-direction].tolist()
    with pytest.raises(HipError, match=r"719: .*deadlock.* \d+ more can't start"):
        hip.run("chain", 500, 64, hip.zeros(500), 1)


@pytest.mark.parametrize("kernel", ["poll_patiently", "poll_counting_in_memory"])
def test_a_long_wait_that_ends_is_no_deadlock(hip, kernel):
    flag = hip.zeros(2)
    hip.run(kernel, 1, 1, flag, 100_000)
    assert hip.download(flag, 2).tolist() == [0, 100_000]


def test_a_cooperative_launch_has_a_grid_barrier_and_must_fit(hip):
    processors = hip.get("hipDeviceGetAttribute", 63, list(hip.code_objects).index(hip.target))
    blocks = 2 * processors  # with half of the shared memory each
    data = hip.upload(np.arange(blocks * 96, dtype=np.int32))
    hip.run("rotate_grid", blocks, 96, data, 3, shared=32768, cooperative=True)
    assert hip.download(data, blocks * 96).tolist() == np.roll(np.arange(blocks * 96), -3 * 97).tolist()
    with pytest.raises(HipError, match=f"720: .* has {blocks + 1} blocks, and the device holds {blocks} at once"):
        hip.run("rotate_grid", blocks + 1, 96, data, 3, shared=32768, cooperative=True)
