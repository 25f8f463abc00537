"""Programs that chance seldom writes: tempting but wrong rewrites, double roundings, and past faults."""

import re

import numpy as np
import pytest
import yaml

from tests.support.devices import GPU, SIMS, load
from tests.support.oracle import assert_matches, predict
from tests.support.oracle.random_programs import random_array
from tests.support.oracle.values import TYPES

pytestmark = pytest.mark.slow

INPUTS = dict(
    zip(("b", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf", "f32", "f64"), TYPES, strict=True)
)
# Each is just past a tie in a 16-bit float, by less than float32 can hold.
NEAR_TIES = {
    "i32": [2**24 + 2**16 + 1],
    "i64": [2**60 + 2**52 + 1],
    "u64": [2**63 + 2**55 + 1],
    "f64": [1 + 2**-8 + 2**-40, 1 + 2**-11 + 2**-40],
}
EXPRESSIONS = [
    # Integers wrap, so algebra doesn't hold.
    *["i32[i] + 1 > i32[i]", "i64[i] + 1 > i64[i]", "abs(i32[i]) >= 0", "abs(i64[i]) // 2", "-i32[i] // 2"],
    *["i32[i] * 2 // 2", "i64[i] * 3 % 3", "(i64[i] * 3 + 1) // 3", "u8[i] << 24 >> 24", "u16[i] * u16[i] // 3"],
    *["i * (1 << 62) // 3", "i << 62 >> 61", "int32(i) * 2147483647 // 2147483647", "uint32(i) - 1 < 5"],
    *["i32[i] // -1", "i64[i] // -1", "i64[i] % -1", "i32[i] ** 40", "-u32[i]", "int32.max + 1 + u8[i]"],
    *["i64[i] << (i << 32)", "u64[i] >> uint64(i << 32)"],
    # Nor does it for NaN, infinities and signed zeros.
    *[
        "f32[i] * 0",
        "f32[i] - f32[i]",
        "f32[i] == f32[i]",
        "not f32[i] < 1",
        "min(f32[i], inf)",
        "f32[i] + 1e10 - 1e10",
    ],
    *["1 / (f32[i] + 0)", "1 / (0 - f32[i])", "1 / round(f32[i])", "1 / (f32[i] % 2)", "f32[i] / 3", "f32[i] ** 0.5"],
    # Conversions round once.
    *["bfloat16(i32[i])", "bfloat16(i64[i])", "bfloat16(u64[i])", "bfloat16(f64[i])", "float16(f64[i])"],
    # Literals and constants take their types from what they meet.
    *["u32[i] + 4294967296", "u32[i] > -1", "u8[i] > 300", "min(f16[i], 3)", "min(bf[i], 0.1)", "f16[i] < 1e10"],
    *["f64[i] + fine[i % 2]", "f64[i] + float32(0.1)", "i32[i] + wide[i % 2]", "u8[i] if 1 else f32[i]"],
    *["i32[i] + 7 // 0", "clamp(f32[i], 2, 1)", "b[i] ** 1", "i32[b[i]]", "i32[u64[i]]"],
]
PROGRAMS = [
    *(f"t[i] = {expression} where i in N" for expression in EXPRESSIONS),
    "t[i] <=! f32[i]",
    "t[i] +=! i32[i + k] where i in N, k in range(-radius, radius + 1)",
    "s[i] +=! i8[i] if k > 0 else 0 where k in 2; t[i] = s[s[i]]",
]
# However a value is computed, and however often, every read of it gives the same bits.
ARGMAX = """
inputs: {{a: 'float32[H, W]', b: 'float32[H, W]'}}
edges: clamp
compute: |
  score[y, x] {}
  top[y] >=! score[y, x]
  at[y] <=! x if score[y, x] == top[y] else W
"""
SCORES = [
    "= a[y, x] * b[y, x] + a[y, x] * 0.1",
    "= exp(a[y, x]) * b[y, x] - 0.3",
    "+=! a[y, x + k] * b[y, x] * 0.1 where k in 3",
    "+=! a[y, k] * b[k, x] where k in 100",
]


def spec_for(compute):
    return yaml.safe_dump(
        {
            "inputs": {name: f"{type}[N]" for name, type in INPUTS.items() if re.search(rf"\b{name}\[", compute)}
            or {"u8": "uint8[N]"},
            "params": {"radius": {"dtype": "int8", "default": 2}},
            "constants": {"fine": [0.1, 0.2], "wide": [-2, 5_000_000_000]},
            "edges": "wrap",
            "compute": compute,
        }
    )


@pytest.fixture(scope="module", params=["cpu", SIMS[0], GPU])
def loaded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corners")
    texts = {f"program{number}": spec_for(compute) for number, compute in enumerate(PROGRAMS)}
    texts |= {f"argmax{number}": ARGMAX.format(score) for number, score in enumerate(SCORES)}
    for name, text in texts.items():
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    with load(sorted(folder.iterdir()), request.param) as functions:
        yield functions


@pytest.fixture(scope="module")
def arrays():
    numbers, arrays = np.random.default_rng(0), {}
    for name, type in INPUTS.items():
        arrays[name] = np.concatenate([random_array(numbers, type, [41], wild=part > 0) for part in range(13)])
    for name, values in NEAR_TIES.items():
        arrays[name][: len(values)] = values
    return arrays


@pytest.mark.parametrize("compute", PROGRAMS)
def test_a_corner_case_matches_the_oracle(loaded, arrays, compute):
    function = loaded[f"program{PROGRAMS.index(compute)}"]
    inputs = {tensor.name: arrays[tensor.name] for tensor in function.signature.inputs}
    assert_matches(function(**inputs), predict(spec_for(compute), inputs))


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("shape", [(301, 7), (37, 64), (3, 1031)])
def test_argmax_by_equality_finds_the_maximum(loaded, score, shape):
    a, b = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    scores = predict(f"{ARGMAX.format(score)}outputs: [score]", {"a": a, "b": b})["score"].data
    np.testing.assert_array_equal(loaded[f"argmax{SCORES.index(score)}"](a, b), scores.argmax(axis=1))
