"""Kernels on device views that are padded, reversed, repeated or misaligned, where wide accesses would go wrong."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pytest
import yaml

from tests.support.devices import GPU, SIMS, load
from tests.support.oracle import assert_matches, predict

pytestmark = pytest.mark.slow

ROWS = {"a": "float32[H, W]"}
SPECS = {
    "add": {"inputs": {"a": "float32[H, W]", "b": "float32[H, W]"}, "compute": "t[y, x] = a[y, x] + b[y, x]"},
    "blend": {
        "inputs": {"a": "uint8[N, H, W]", "b": "float16[W]", "c": "float64[N, H]"},
        "compute": "t[n, y, x] = a[n, y, x] * b[x] + c[n, y]; u[n, y, x] = a[n, y, x] > 7",
        "outputs": {"t": "int16", "u": "bool"},
    },
    "invert": {
        "inputs": {"a": "uint8[N, H, W]"},
        "compute": "t[n, y, x] = 255 - a[n, y, x]",
        "outputs": {"t": "uint8"},
    },
    "transpose": {"inputs": {"a": "int16[H, W]"}, "compute": "t[x, y] = a[y, x]"},
    "stencil": {"inputs": ROWS, "edges": "reflect", "compute": "t[y, x] = a[y - 1, x] + a[y, x + 1]"},
    "blur": {
        "inputs": {"a": "uint8[N, H, W]"},
        "edges": "clamp",
        "compute": "s[n, y, x] +=! a[n, y, x + k - 1] where x in W, k in 3\n"
        "t[n, y, x] +=! s[n, y + k - 1, x] where y in H, k in 3",
        "outputs": {"t": "uint8"},
    },
    "scatter": {
        "inputs": {"a": "uint8[H, W]"},
        "edges": "drop",
        "compute": "t[y + 0, a[y, x]] +=. x",
        "outputs": {"t": "int32[H, 13]"},
    },
    "rows": {"inputs": ROWS, "compute": "t[y] +=! a[y, x]"},
    "columns": {"inputs": ROWS, "compute": "t[x] +=! a[y, x]"},
    "everything": {"inputs": ROWS, "compute": "t[] +=! a[y, x]"},
    "dot": {"inputs": {"a": "float16[H, W]", "b": "float32[H, W]"}, "compute": "t[y] +=! a[y, x] * b[y, x]"},
    "brightest": {"inputs": {"a": "uint8[N, H, W]"}, "compute": "t[n, x] >=! a[n, y, x]"},
    "planes": {"inputs": {"a": "float32[N, H, W]"}, "compute": "t[y] +=! a[n, y, x]"},
    "centre": {"inputs": ROWS, "compute": "s[y] +=! a[y, x]; t[y, x] = a[y, x] - s[y] / W", "outputs": ["s", "t"]},
}
TEXTS = {name: yaml.safe_dump(spec, sort_keys=False) for name, spec in SPECS.items()}
FLOAT_SUMS = ("rows", "columns", "everything", "dot", "planes", "centre")
SHAPES = [(1, 1), (5, 16), (7, 37), (70, 48), (43, 272), (3, 1040), (1031, 4), (2, 20000), (9001, 3)]
MARGIN = 64  # elements, so that the first one is aligned
FILLER = 0x5B


@dataclass(frozen=True)
class Layout:
    start: int = 0
    multiple: int = 1  # each stride is rounded up to this,
    padding: int = 0  # and then has this added
    direction: int = 1  # of the rows: -1 is bottom-up, and 0 repeats one

    def strides(self, shape):
        strides = [1] if shape else []
        for extent in shape[:0:-1]:
            strides.insert(0, math.ceil(strides[0] * extent / self.multiple) * self.multiple + self.padding)
        return strides


DENSE = Layout()
LAYOUTS = {
    "dense": DENSE,
    "misaligned": Layout(start=1),
    "half-aligned": Layout(start=2, multiple=16),
    "padded": Layout(multiple=16, padding=16),
    "odd": Layout(multiple=16, padding=1),
    "even": Layout(multiple=16, padding=2),
    "negative": Layout(multiple=16, direction=-1),
    "negative-odd": Layout(start=3, multiple=2, padding=1, direction=-1),
    "zero": Layout(direction=0),
}


class View:
    """A tensor inside a larger device buffer, with a host copy of that buffer."""

    def __init__(self, loaded, layout, shape, dtype, values=None):
        strides, offset = layout.strides(shape), MARGIN + layout.start
        count = offset + (strides[0] * shape[0] if shape else 1) + MARGIN
        if len(shape) > 1:
            offset += strides[-2] * (shape[-2] - 1) if layout.direction < 0 else 0
            strides[-2] *= layout.direction
        self.places = np.asarray(
            offset + sum(grid * step for grid, step in zip(np.indices(shape), strides, strict=True))
        )
        self.before = np.full(count * np.dtype(dtype).itemsize, FILLER, np.uint8).view(dtype)
        if values is not None:
            self.before[self.places] = values
        self.buffer = loaded.upload(self.before)
        self.device = self.buffer.view(shape, strides, offset)

    def values(self):
        """Also checks that nothing outside the tensor was written."""
        after = self.buffer.download()
        values = np.asarray(after[self.places])
        after[self.places] = self.before[self.places]
        assert after.tobytes() == self.before.tobytes(), "the padding was written"
        return values


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("specs")
    for name, text in TEXTS.items():
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module", params=[*SIMS, GPU])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def loaded(specs, device):
    with load(specs, device) as functions:
        yield functions


def inputs_for(name, shape, exact=True):
    random, sizes, inputs = np.random.default_rng(0), {"N": 2, "H": shape[0], "W": shape[1]}, {}
    for tensor, declared in SPECS[name]["inputs"].items():
        dtype, _, dimensions = declared.rstrip("]").partition("[")
        extents = [sizes[size] for size in dimensions.split(", ")]
        inputs[tensor] = (random.integers(0, 16, extents) if exact else random.normal(size=extents)).astype(dtype)
    return inputs


def check(loaded, name, inputs, input_layouts, output_layout, predicted=None):
    """Calls a function on views, holds it against the oracle, and returns its results' bytes."""
    views = {
        tensor: View(loaded, layout, array.shape, array.dtype, array)
        for (tensor, array), layout in zip(inputs.items(), itertools.cycle(input_layouts))
    }
    predicted = predicted or predict(TEXTS[name], {tensor: view.values() for tensor, view in views.items()})
    outputs = [View(loaded, output_layout, value.data.shape, value.type) for value in predicted.values()]
    loaded[name](*(view.device for view in views.values()), out=tuple(view.device for view in outputs))
    results = tuple(view.values() for view in outputs)
    shapes = [array.shape for array in inputs.values()]
    assert_matches(results, predicted, f"{name} of {shapes}, from {input_layouts} to {output_layout}")
    return b"".join(result.tobytes() for result in results)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_right_answers_and_leaves_its_padding(loaded, layout):
    written = layout if layout.direction else DENSE
    for name, shape in itertools.product(SPECS, SHAPES):
        inputs = inputs_for(name, shape)
        predicted = predict(TEXTS[name], inputs) if layout.direction else None
        # Alone too, since one awkward tensor must be enough to leave the fast path.
        mixes = [((layout,), written), ((layout, DENSE), DENSE), ((DENSE,), written)]
        mixes += [((DENSE, layout), DENSE)] if len(SPECS[name]["inputs"]) > 1 else []
        for input_layouts, output_layout in mixes if layout != DENSE else mixes[:1]:
            check(loaded, name, inputs, input_layouts, output_layout, predicted)


@pytest.mark.parametrize("name", FLOAT_SUMS)
def test_float_sums_give_the_same_bits_on_every_run_and_in_every_layout(loaded, name):
    layouts = [DENSE, DENSE, *(layout for layout in LAYOUTS.values() if layout.direction)]
    for shape in SHAPES:
        first, *others = (check(loaded, name, inputs_for(name, shape, exact=False), [one], one) for one in layouts)
        assert [layout for layout, bits in zip(layouts[1:], others, strict=True) if bits != first] == [], shape


@pytest.mark.parametrize("sim", SIMS)
def test_launches_that_are_cut_to_fit_the_grid_give_the_same_bits(specs, sim, monkeypatch):
    with load(specs, sim) as whole:
        monkeypatch.setenv("AOTPACK_SIM_MAX_GRID", "3")
        with load(specs, sim) as cut:
            for name, shape, layout in itertools.product(SPECS, SHAPES, (DENSE, LAYOUTS["negative-odd"])):
                case = (name, inputs_for(name, shape, exact=name not in FLOAT_SUMS), [layout], layout)
                assert check(cut, *case) == check(whole, *case), (name, shape, layout)
