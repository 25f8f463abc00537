import random

import numpy as np
import pytest

from tests.support.devices import SIMS
from tests.support.filters import PICTURE, RULES, Forced, assert_right_at, inputs_for, launched, load_rolled, spec
from tests.support.oracle import assert_matches, predict
from tests.support.schedules import RandomKnobs
from tests.support.workloads import WORKLOADS

SPECS = {
    "guards_for_edges": spec(
        "float32[H, W]",
        "b[y, x] = (a[y, x - 1] if x > 0 else 7) + (a[y + 1, x] if y + 1 < H else 9) + (1 if x == W - 1 else 0)",
    ),
    "valid_part_only": spec("float64[H, W]", "b[y, x] = a[y + 2, x + 3] - a[y, x] where y in H - 2, x in W - 3"),
    "halving": spec(
        "uint16[H, W]", "b[y, x] >=! a[2 * y + i, 2 * x + j] where y in H // 2, x in W // 2, i in 2, j in 2"
    ),
    "tripling": spec("uint8[H, W]", "b[y, x] = a[y // 3, x // 3] where y in 3 * H, x in 3 * W"),
    "backward_and_dilated": spec(
        "int16[H, W]", f"b[y, x] +=! a[H - 1 - y + i, x - 3 * j] * (i - j) {PICTURE}, i in 3, j in 3", edges="zero"
    ),
    "interleaved": spec(
        "uint8[H, W, 3]",
        "b[y, x, c] = (a[y, x - 1, 2 - c] + a[y + 1, x + 1, c]) // 2",
        edges="reflect",
        outputs={"b": "uint8[H, W, 3]"},
    ),
    "position_and_gather": spec(
        {"a": "uint8[H, W]", "curve": "float16[256]"},
        "b[y, x] = curve[a[y, x + 1]] if (x + y) % 3 == 0 else curve[a[y, x]]",
        edges="clamp",
    ),
    "two_outputs": spec(
        "int8[H, W]",
        "slope[y, x] = a[y, x + 1] - a[y, x]",
        "steep[y, x] = abs(slope[y, x]) > 40",
        edges="wrap",
        outputs=["slope", "steep"],
    ),
    "two_inputs_alike": spec(
        {"a": "uint8[H, W]", "c": "uint8[H, W]"},
        "b[y, x] +=! abs(a[y * 4 + i, x * 4 + j] - c[y * 4 + i, x * 4 + j])",
        "  where y in H // 4, x in W // 4, i in 4, j in 4",
    ),
    "bools": spec("bool[H, W]", f"b[y, x] &=! a[y + i, x - j] {PICTURE}, i in 2, j in 4", edges="symmetric"),
    "volume": spec(
        "float16[D, H, W]",
        "b[z, y, x] = a[z - 1, y, x] + a[z + 1, y, x] + a[z, y - 1, x] + a[z, y, x + 1] - 4 * a[z, y, x]",
        edges="clamp",
    ),
    "scalar_beside": spec(
        {"a": "int64[H, W]", "gain": "int32[]"}, f"b[y, x] +=! a[y, x + k] * gain[] {PICTURE}, k in 3", edges="wrap"
    ),
    "large_window": spec(
        {"a": "float32[H, W]", "weights": "float32[13, 11]"},
        f"b[y, x] +=! a[y + i - 6, x + j - 5] * weights[i, j] {PICTURE}",
        edges="symmetric",
    ),
    "large_window_of_pixels": spec(
        "uint8[H, W, 4]",
        f"b[y, x, c] <=! a[y + i, x + j, c] {PICTURE}, i in range(-7, 8), j in range(-7, 8)",
        edges="clamp",
    ),
    "long_filter": spec("int32[W]", "b[x] +=! a[x + k] * k where x in W, k in 200", edges="zero", sizes={"W": 1 << 22}),
}
KNOBS = {"default": None, "shared": Forced(shared_levels=max, tile_height=2), "random": RandomKnobs(1)}


@pytest.fixture(scope="module", params=KNOBS)
def functions(request, tmp_path_factory):
    device = SIMS[request.param == "random"]
    with load_rolled(tmp_path_factory.mktemp("patterns"), SPECS, device, KNOBS[request.param]) as loaded:
        yield loaded


@pytest.mark.parametrize("name", ["blur3", "unsharp", "median3", "bilateral", "upscale2", "yuv2rgb", *SPECS])
def test_a_pattern_is_one_tiled_kernel(tmp_path, name):
    (kernel,) = launched(tmp_path, (WORKLOADS | SPECS)[name])
    assert kernel.endswith("_tiles")


@pytest.mark.parametrize(("levels", "kernel"), [(0, "b_tiles"), (max, "b_shared_tiles")])
def test_a_setting_decides_what_is_in_shared_memory(tmp_path, levels, kernel):
    assert launched(tmp_path, SPECS["large_window"], Forced(shared_levels=levels)) == [kernel]


@pytest.mark.slow
@pytest.mark.parametrize("name", SPECS)
def test_a_pattern_matches_the_oracle(functions, name):
    assert_right_at(functions[name], SPECS[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["interleaved", "backward_and_dilated", "large_window"])
def test_views_are_right_and_their_padding_is_untouched(functions, name):
    inputs = inputs_for(SPECS[name], 40, 150)
    whole = inputs.pop("a")
    # Rows upside down and misaligned; then, where there are channels, pixels with gaps between them.
    for view in [np.s_[::-1, 3:70], *[np.s_[:, 1::2]] * (whole.ndim == 3)]:
        canvas = np.full(whole.shape, 77, functions[name](whole[:0], **inputs).dtype)
        target = functions.upload(canvas)
        functions[name](functions.upload(whole)[view], **inputs, out=target[view])
        result = target.download()
        assert_matches(result[view], predict(SPECS[name], {"a": whole[view], **inputs}))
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
    dtype = rng.choice(["uint8", "int8", "uint16", "int32", "int64", "float32"])
    return spec(f"{dtype}[N, H, W]", *lines, edges={tensor: rng.choice(RULES) for tensor in tensors})


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "device"), list(enumerate(SIMS)))
def test_random_stencils_with_random_knobs(tmp_path, seed, device):
    rng = random.Random(seed)
    specs = {f"f{number}": random_stencil(rng) for number in range(12)}
    assert sum(launched(tmp_path, text)[-1].endswith("_tiles") for text in specs.values()) >= len(specs) // 2
    with load_rolled(tmp_path, specs, device, RandomKnobs(seed)) as functions:
        for name, text in specs.items():
            assert_right_at(functions[name], text, [(1, 1), (rng.randint(2, 30), rng.randint(2, 40)), (47, 101)])
