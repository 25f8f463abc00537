import random
from pathlib import Path

import numpy as np
import pytest

from tests.support.devices import SIMS
from tests.support.oracle import assert_matches, predict
from tests.support.schedules import RandomKnobs, assert_right, kernel_names, load, random_array

WORKLOADS = Path(__file__).parents[3] / "benchmarks" / "workloads"
RULES = ("clamp", "symmetric", "reflect", "wrap", "zero")


def spec(inputs, compute, more=""):
    declared = "".join(f"  {name}: {declaration}\n" for name, declaration in inputs.items())
    return f"inputs:\n{declared}compute: |\n" + "".join(f"  {line}\n" for line in compute) + more


IN_REGISTERS = {
    **{
        f"two_passes_{rule}": spec(
            {"a": "int16[H, W]"},
            [
                "rows[y, x] +=! a[y, x + k - 2] * (k + 1) where x in W, k in 5",
                "b[y, x] +=! rows[y + k - 1, x + 1] * (3 - k) where y in H, x in W, k in 3",
            ],
            f"edges: {{a: clamp, rows: {rule}}}\n",
        )
        for rule in RULES
    },
    "guards_for_edges": spec(
        {"a": "float32[H, W]"},
        ["b[y, x] = (a[y, x - 1] if x > 0 else 7) + (a[y + 1, x] if y + 1 < H else 9) + (1 if x == W - 1 else 0)"],
    ),
    "valid_part_only": spec(
        {"a": "float64[H, W]"}, ["b[y, x] = a[y + 2, x + 3] - a[y, x] where y in H - 2, x in W - 3"]
    ),
    "halving": spec(
        {"a": "uint16[H, W]"},
        ["b[y, x] >=! a[2 * y + i, 2 * x + j] where y in H // 2, x in W // 2, i in 2, j in 2"],
    ),
    "tripling": spec({"a": "uint8[H, W]"}, ["b[y, x] = a[y // 3, x // 3] where y in 3 * H, x in 3 * W"]),
    "interleaved": spec(
        {"a": "uint8[H, W, 3]"},
        ["b[y, x, c] = (a[y, x - 1, 2 - c] + a[y + 1, x + 1, c]) // 2"],
        "edges: reflect\noutputs:\n  b: uint8[H, W, 3]\n",
    ),
    "position_and_gather": spec(
        {"a": "uint8[H, W]", "curve": "float16[256]"},
        ["b[y, x] = curve[a[y, x + 1]] if (x + y) % 3 == 0 else curve[a[y, x]]"],
        "edges: clamp\n",
    ),
    "two_outputs": spec(
        {"a": "int8[H, W]"},
        ["slope[y, x] = a[y, x + 1] - a[y, x]", "steep[y, x] = abs(slope[y, x]) > 40"],
        "edges: wrap\noutputs: [slope, steep]\n",
    ),
    "two_inputs_alike": spec(
        {"a": "uint8[H, W]", "c": "uint8[H, W]"},
        [
            "b[y, x] +=! abs(a[y * 4 + i, x * 4 + j] - c[y * 4 + i, x * 4 + j])",
            "  where y in H // 4, x in W // 4, i in 4, j in 4",
        ],
    ),
    "one_axis": spec({"a": "float32[W]"}, ["b[x] +=! a[x + k - 3] * k where x in W, k in 9"], "edges: zero\n"),
}
IN_SHARED = {
    "large_window": spec(
        {"a": "float32[H, W]", "weights": "float32[13, 11]"},
        ["b[y, x] +=! a[y + i - 6, x + j - 5] * weights[i, j] where y in H, x in W"],
        "edges: symmetric\n",
    ),
    "large_window_of_pixels": spec(
        {"a": "uint8[H, W, 4]"},
        ["b[y, x, c] <=! a[y + i, x + j, c] where y in H, x in W, i in range(-7, 8), j in range(-7, 8)"],
        "edges: clamp\n",
    ),
    "long_filter": spec({"a": "int32[W]"}, ["b[x] +=! a[x + k] * k where x in W, k in 200"], "edges: zero\n"),
}
SPECS = IN_REGISTERS | IN_SHARED
SIZES = [{"H": h, "W": w} for h, w in [(0, 5), (1, 1), (3, 70), (67, 5), (12, 22), (53, 83)]] + [{"H": 2, "W": 801}]


def inputs_for(text, sizes, rng):
    declarations = text.split("compute:")[0].splitlines()[1:]
    inputs = {}
    for name, declaration in (line.strip().split(": ") for line in declarations):
        dtype, dimensions = declaration.rstrip("]").split("[")
        inputs[name] = random_array(
            rng, [sizes.get(word) if word in sizes else int(word) for word in dimensions.split(", ")], dtype
        )
    return inputs


@pytest.mark.parametrize("name", ["blur3", "unsharp", "median3", "bilateral", "upscale2", "yuv2rgb"])
def test_workload_is_one_kernel(tmp_path, name):
    (kernel,) = kernel_names(tmp_path, (WORKLOADS / f"{name}.yaml").read_text())
    assert kernel.endswith("_stencil")


@pytest.mark.parametrize("name", SPECS)
def test_pattern_is_tiled(tmp_path, name):
    (kernel,) = kernel_names(tmp_path, SPECS[name])
    assert kernel.endswith("_stencil")
    assert ("shared" in kernel) == (name in IN_SHARED)


def test_wide_separable_filter_stores_its_first_pass(tmp_path):
    passes = [
        "rows[y, x] +=! a[y, x + k - 10] * k where x in W, k in 21",
        "b[y, x] +=! rows[y + k - 10, x] * k where y in H, k in 21",
    ]
    assert kernel_names(tmp_path, spec({"a": "float32[H, W]"}, passes, "edges: clamp\n")) == [
        "rows_stencil",
        "b_stencil",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("device", "knobs"), [(SIMS[0], None), (SIMS[1], RandomKnobs(1))], ids=["default", "random"])
def test_patterns_match_the_oracle(tmp_path, device, knobs):
    rng = np.random.default_rng(0)
    with load(tmp_path, SPECS, device, knobs) as functions:
        for name, text in SPECS.items():
            for sizes in SIZES:
                assert_right(functions[name], text, inputs_for(text, sizes, rng))


@pytest.mark.parametrize("name", ["interleaved", "two_passes_zero"])
def test_views_are_right_and_their_padding_is_untouched(tmp_path, name):
    text, rng = SPECS[name], np.random.default_rng(1)
    (whole,) = inputs_for(text, {"H": 40, "W": 150}, rng).values()
    # Rows upside down and misaligned; then, where there are channels, pixels with gaps between them.
    views = [np.s_[::-1, 3:70], *[np.s_[:, 1::2]] * (whole.ndim == 3)]
    with load(tmp_path, {name: text}, "sim") as functions:
        for view in views:
            predicted = predict(text, {"a": whole[view]})
            canvas = np.full(whole.shape, 77, functions[name](whole[:0]).dtype)
            target = functions.upload(canvas)
            functions[name](functions.upload(whole)[view], out=target[view])
            result = target.download()
            assert_matches(result[view], predicted)
            result[view] = 77
            assert np.array_equal(result, canvas)


def random_stencil(rng):
    """A chain of statements, each reading those before it at small offsets and scales."""
    tensors, lines = ["a"], []

    def index(axis):
        form = rng.choice(["{a} + {n}"] * 6 + ["{a} // 2 + {n}", "({a} + {n}) // 2", "2 * {a} + {n}", "{a} + {a} % 2"])
        return form.format(a=axis, n=rng.randint(-2, 2))

    for number in range(rng.randint(1, 3)):
        first, second = (f"{rng.choice(tensors[-2:])}[n, {index('y')}, {index('x')}]" for _ in range(2))
        if rng.random() < 0.5:
            tap = first.replace(", ", ", k + ", 1) if rng.random() < 0.5 else first[:-1] + " - k]"
            body = f"{rng.choice(['+=!', '>=!', '<=!'])} {tap} where k in range(-1, {rng.randint(0, 2)}),"
        else:
            body = "= " + rng.choice(["{} - {}", "max({}, {})", "{} if x % 2 else {}"]).format(first, second) + " where"
        tensors.append(f"t{number}")
        lines.append(f"{tensors[-1]}[n, y, x] {body} y in H, x in W")
    edges = ", ".join(f"{tensor}: {rng.choice(RULES)}" for tensor in tensors)
    dtype = rng.choice(["uint8", "int8", "uint16", "int32", "int64", "float32"])
    return spec({"a": f"{dtype}[N, H, W]"}, lines, f"edges: {{{edges}}}\n")


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "device"), list(enumerate(SIMS)))
def test_random_stencils_with_random_knobs(tmp_path, seed, device):
    chooser, rng = random.Random(seed), np.random.default_rng(seed)
    specs = {f"f{number}": random_stencil(chooser) for number in range(12)}
    tiled = sum(any("stencil" in name for name in kernel_names(tmp_path, text)) for text in specs.values())
    assert tiled >= len(specs) // 2
    with load(tmp_path, specs, device, RandomKnobs(seed)) as functions:
        for name, text in specs.items():
            for height, width in [(1, 1), (chooser.randint(2, 30), chooser.randint(2, 40)), (47, 101)]:
                assert_right(functions[name], text, inputs_for(text, {"N": 2, "H": height, "W": width}, rng))
