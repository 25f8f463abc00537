"""Shuffles, votes, groups and the lock, in both dialects and at both wave sizes. NumPy gives the expected values."""

import numpy as np
import pytest

BLOCKS, THREADS = 2, 128
VALUES = np.random.default_rng(1).integers(0, 70, BLOCKS * THREADS, np.int32)
VALUES[40] = 77  # only in the second half of the first 64-lane wave

pytestmark = pytest.mark.slow


@pytest.fixture(params=["cuda", "hip"])
def dialect(request):
    return request.param


@pytest.fixture
def warp(dialect, gpu):
    return 32 if dialect == "cuda" else gpu.wave_size


@pytest.fixture
def columns(dialect, gpu):
    """Runs a kernel on VALUES, and gives each result as an array over the threads."""

    def run(kernel, count, *scalars, dtype=np.int32):
        out = np.zeros((VALUES.size, count), dtype)
        gpu.run(f"{dialect}_{kernel}", BLOCKS, THREADS, out, VALUES, *scalars)
        return out.T.tolist()

    return run


def per_group(size, function, values=VALUES):
    """function(group's values) for each thread, where it gives one value or one for each member."""
    groups = values.astype(object).reshape(-1, size)
    return [each for group in groups for each in np.broadcast_to(np.array(function(group), object), size)]


def mask(votes):
    return sum(1 << lane for lane, vote in enumerate(votes) if vote)


@pytest.mark.parametrize(("width", "operand"), [(None, 1), (None, 19), (8, 3), (8, 11), (16, 16), (1, 0)])
def test_a_shuffle_stays_in_its_run_of_lanes(columns, warp, width, operand):
    width = width or warp
    size, indexed, up, down, butterfly, mirrored = columns("shuffles", 6, width, operand)
    assert set(size) == {warp}
    assert indexed == per_group(width, lambda run: run[operand % width])
    assert up == per_group(width, lambda run: [*run[:operand], *run][:width])
    assert down == per_group(width, lambda run: [*run[operand:], *run[-operand:]][:width])
    # A lane may read an earlier run, but not a later one.
    partners = [lane ^ operand if (lane ^ operand) // width <= lane // width else lane for lane in range(warp)]
    assert butterfly == per_group(warp, lambda lanes: lanes[partners])
    assert mirrored == per_group(warp, lambda lanes: lanes[::-1])


def test_reductions_cover_one_warp(columns, warp):
    down, butterfly, prefix, added, least, parity = columns("reductions", 6, dtype=np.int64)
    assert down == per_group(warp, lambda lanes: (sum(lanes) << 33) + warp)
    assert butterfly == added == per_group(warp, sum)
    assert prefix == per_group(warp, np.cumsum)
    assert least == per_group(warp, min)
    assert parity == per_group(warp, np.bitwise_xor.reduce)


def test_votes_count_one_warp(columns, warp):
    odd, second_bit, any_77, no_77, matching, all_same = columns("votes", 6, dtype=np.uint64)
    assert odd == per_group(warp, lambda lanes: mask(lanes & 1))
    assert second_bit == per_group(warp, lambda lanes: mask(lanes & 2))
    assert any_77 == per_group(warp, lambda lanes: 77 in lanes)
    assert no_77 == per_group(warp, lambda lanes: 77 not in lanes)
    assert matching == per_group(warp, lambda lanes: [mask(lanes & 7 == own & 7) for own in lanes])
    assert set(all_same) == {1}


def test_masks_pick_lanes_in_divergent_code(columns, warp):
    def of_peers(function):
        return per_group(warp, lambda lanes: [function(lanes, own) if own & 1 else 0 for own in lanes])

    peers, first, combined = columns("branches", 3, dtype=np.uint64)
    assert peers == of_peers(lambda lanes, own: mask(lanes & 3 == own & 3))
    assert first == of_peers(lambda lanes, own: lanes[lanes & 1 == 1][0])
    assert combined == of_peers(lambda lanes, own: (sum if own & 2 else max)(lanes[lanes & 3 == own & 3]))


@pytest.mark.parametrize("bins", [1, 5])
def test_lanes_of_one_wave_can_contend_for_the_lock(gpu, dialect, bins):
    totals, locks = np.zeros((bins, 2), np.int32), np.zeros(bins, np.int32)
    gpu.run(f"{dialect}_locked", BLOCKS, THREADS, totals, locks, VALUES, bins)
    assert totals[:, 0].tolist() == np.bincount(VALUES % bins).tolist()
    assert totals[:, 1].tolist() == np.bincount(VALUES % bins, VALUES).tolist()
    assert not locks.any()


def test_the_lock_works_in_shared_memory_and_in_a_branch(gpu, dialect):
    totals = np.zeros(BLOCKS, np.int32)
    gpu.run(f"{dialect}_locked_in_shared", BLOCKS, THREADS, totals, VALUES)
    assert totals.tolist() == (VALUES * (VALUES & 1)).reshape(BLOCKS, THREADS).sum(1).tolist()


def test_a_barrier_counts_the_blocks_votes(columns):
    odd, any_77, no_77 = columns("block_votes", 3)
    assert odd == per_group(THREADS, lambda block: sum(block & 1))
    assert any_77 == per_group(THREADS, lambda block: 77 in block)
    assert no_77 == per_group(THREADS, lambda block: 77 not in block)


def test_tiles_count_from_their_own_first_lane(columns):
    total, greatest, before, fifth, odd, place, rank, size = columns("tiles", 8)
    assert total == per_group(32, sum)
    assert greatest == per_group(8, max)
    assert before == per_group(8, lambda tile: np.cumsum(tile) - tile)
    assert fifth == per_group(8, lambda tile: tile[5])
    assert odd == per_group(8, lambda tile: mask(tile & 1))
    assert place == per_group(32, lambda _: np.arange(32) // 8)
    assert (rank, set(size)) == (per_group(4, lambda _: range(4)), {4})


def test_a_partition_ranks_its_scattered_members(columns):
    def row(lanes, lane):
        members = lanes[lanes % 3 == lanes[lane] % 3]
        rank = sum(lanes[:lane] % 3 == lanes[lane] % 3)
        return [rank, len(members), members[-1], sum(members), sum(members[: rank + 1]), mask(members & 1)]

    expected = [row(lanes, lane) for lanes in VALUES.reshape(-1, 32) for lane in range(32)]
    assert columns("partitions", 6) == np.transpose(expected).tolist()


def test_the_grid_barrier_holds_every_block(gpu, dialect):
    blocks, threads, turns = 4, 64, 5
    values, expected = VALUES.copy(), VALUES
    for _ in range(2):  # the second launch finds the counter as the first left it
        gpu.run(f"{dialect}_grid_turns", blocks, threads, values, np.zeros_like(values), turns, cooperative=True)
    for _ in range(2 * turns):
        expected = np.roll(expected, -threads - 1)[::-1] + 1
    assert values.tolist() == expected.tolist()


def test_warps_follow_the_threads_of_a_block_with_three_axes(gpu, dialect, warp):
    grid, block = (2, 1, 3), (4, 8, 2)
    out = np.zeros((*grid[::-1], *block[::-1], 4), np.uint32)
    gpu.run(f"{dialect}_places", grid, block, out)
    block_z, block_y, block_x, z, y, x = np.indices(out.shape[:-1])
    assert (out[..., 0] == x + 100 * y + 10000 * z).all()
    assert (out[..., 1] == block_x + 100 * block_y + 10000 * block_z).all()
    assert (out[..., 2] == 3020804).all()
    assert (out[..., 3] == (x + 4 * y + 32 * z) % warp).all()
