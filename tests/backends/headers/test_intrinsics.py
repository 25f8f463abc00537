"""Integer intrinsics, atomics, 16-bit floats and vectors. Python's integers and NumPy give the expected values."""

import itertools

import numpy as np
import pytest

THREADS = 256
SIMS = ["sim:gfx90a"]  # nothing here depends on the wave
RNG = np.random.default_rng(2)

pytestmark = pytest.mark.slow


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def integer_row(a, b, c):
    wide, word = a << 32 | b, 1 << 32
    a_bytes, b_bytes = a.to_bytes(4, "little"), b.to_bytes(4, "little")
    set_bits = [place for place in range(b % 32, 32) if a >> place & 1] + [word - 1] * 5
    return [
        *(a.bit_count(), wide.bit_count(), 32 - a.bit_length(), 64 - wide.bit_length()),
        *((a & -a).bit_length(), (wide & -wide).bit_length(), int(f"{a:032b}"[::-1], 2)),
        *(signed(signed(a, 24) * signed(b, 24)), a % 2**24 * (b % 2**24) % word),
        *(signed(a) * signed(b) >> 32, a * b >> 32, signed(wide, 64) * signed(c) >> 64, wide * c >> 64),
        *((signed(a) + signed(b)) >> 1, (a + b + 1) >> 1, (abs(signed(a) - signed(b)) + c) % word),
        *(((b << 32 | a) << c % 32 >> 32) % word, ((b << 32 | a) >> min(c % 64, 32)) % word),
        int.from_bytes(bytes((a_bytes + b_bytes)[c >> shift & 7] for shift in (0, 4, 8, 12)), "little"),
        signed(c + sum(signed(x, 8) * signed(y, 8) for x, y in zip(a_bytes, b_bytes, strict=True))),
        (c + sum(x * y for x, y in zip(a_bytes, b_bytes, strict=True))) % word,
        *(set_bits[c % 5], min(a, b), max(signed(a), signed(b)), a),
    ]


def test_integer_intrinsics(gpu):
    operands = RNG.integers(0, 1 << 32, (THREADS, 3), np.uint32)
    operands[:125] = list(itertools.product([0, 1, 1 << 31, (1 << 31) - 1, (1 << 32) - 1], repeat=3))
    expected = [integer_row(*row) for row in operands.tolist()]
    out = np.zeros_like(expected)
    gpu.run("integers", 1, THREADS, out, *operands.T.copy())
    assert out.T.tolist() == np.transpose(expected).tolist()


def test_atomics_lose_no_update(gpu):
    fields = [("signed", "i4", 4), ("unsigned", "u4", 5), ("real", "f4"), ("precise", "f8"), ("wide", "u8")]
    totals = np.zeros(1, np.dtype([*fields, ("halves", "f2", 4), ("pair", "f2", 2)], align=True))
    totals["unsigned"][0, 2] = 0xFF
    values = RNG.integers(-500, 500, THREADS, np.int32)
    tickets, last = np.zeros(THREADS, np.int32), np.array([-1], np.int32)
    gpu.run("atomics", 4, THREADS // 4, totals.view(np.uint8), tickets, last, values)
    (found,) = totals
    assert found["signed"].tolist() == [values.sum(), values.min(), values.max(), -values.sum()]
    parity = np.bitwise_xor.reduce(values.view(np.uint32))
    assert found["unsigned"].tolist() == [0x7F, parity, 0x70, THREADS % 10, -THREADS % 10]
    assert (found["real"], found["precise"]) == (values.sum() / 4, values.sum() + THREADS * 2**-30)
    assert found["wide"] == THREADS << 33
    assert (found["halves"].tolist(), found["pair"].tolist()) == ([86, 85, 85, 0], [THREADS, -2 * THREADS])
    assert sorted([*tickets, *last]) == list(range(-1, THREADS))


def test_half_arithmetic_rounds_once(gpu):
    a, b, c = (RNG.standard_normal((3, THREADS)) * 2 ** RNG.uniform(-12, 6, (3, THREADS))).astype(np.float16)
    a[:6], b[:6] = [0, 65504, -65504, np.inf, np.nan, 2**-24], [3, 2, 1, 1, 1, 0.5]
    out = np.zeros((THREADS, 15), np.uint16)
    gpu.run("halves", 1, THREADS, out, a, b, c)
    with np.errstate(all="ignore"):
        x, y, z = (each.astype(float) for each in (a, b, c))
        fine = a.astype(np.float32) * np.float32(1.0003)
        nearest = fine.astype(np.float16)
        down = np.where(nearest > fine, np.nextafter(nearest, np.float16(-np.inf)), nearest)
        up = np.where(nearest < fine, np.nextafter(nearest, np.float16(np.inf)), nearest)
        expected = [x + y, x * y, -x, np.fmax(x, y), x * y + z, z * y + x, x - z, np.floor(x)]
        expected += [nearest, down, up, np.where(fine < 0, up, down), np.trunc(np.trunc(np.nan_to_num(x)) / 2)]
        expected += [(x < y) + 2 * ~(x < y) + 4 * (x != y), x.reshape(-1, 2)[:, ::-1].ravel()]
        np.testing.assert_array_equal(out.view(np.float16).T, np.array(expected, float).astype(np.float16))


def test_a_half_may_be_volatile(gpu):
    values, out = np.arange(32, dtype=np.float32), np.zeros(32, np.float32)
    gpu.run("volatile_halves", 1, 32, out, values)
    assert out.tolist() == values[::-1].tolist()


def test_bfloat16_keeps_eight_bits(gpu):
    def rounded(x, how=np.rint):
        fraction, exponent = np.frexp(x.astype(float))
        return np.ldexp(how(fraction * 256) / 256, exponent)

    first, second = (RNG.standard_normal((2, THREADS)) * 100).astype(np.float32)
    out = np.zeros((THREADS, 6), np.float32)
    gpu.run("bfloats", 1, THREADS, out, first, second)
    a, b = rounded(first), rounded(second, np.trunc)
    np.testing.assert_array_equal(out.T, [rounded(x) for x in (a, b, a + b, a * b + a, a * b, b * b)])


def test_hips_vectors_work_element_by_element(gpu):
    values = RNG.integers(-99, 99, (THREADS, 4)).astype(np.float32)
    out = np.zeros_like(values)
    gpu.run("vectors", 1, THREADS, out, values)
    np.testing.assert_array_equal(out, (1 - 3 * values) / [1, 2, 4, 8] + [2, 4, 6, 8])


def test_device_code_may_use_what_is_constexpr_in_the_standard_library(gpu):
    values, out = RNG.integers(-99, 99, (THREADS, 4), np.int32), np.zeros((THREADS, 4), np.int32)
    gpu.run("library", 1, THREADS, out, values)
    assert (
        out.T.tolist() == np.array([values.max(1), values[:, 0].clip(-5, 5), abs(values[:, 1]), [4] * THREADS]).tolist()
    )
