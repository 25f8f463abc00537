"""Random pipelines of the kind that people write, at typical sizes that make the schedules meet and compete.

$AOTPACK_TEST_SEED picks others.
"""

import os
import random

import numpy as np
import pytest
import yaml

from tests.support.devices import SIMS
from tests.support.schedules import RandomKnobs, assert_right, load

SEED = int(os.environ.get("AOTPACK_TEST_SEED", "0"))
TYPICAL = {"N": 3, "H": 1080, "W": 1920}
SHIFTS = ["{}"] * 5 + ["{} + 1", "{} - 1", "{} - 2"]
STRANGE = ["{} // 2", "2 * {}", "({} + 1) // 2", "{0} + {0} % 2", "({} ^ 1)", "{} + shift", "9 - {}"]


class Filter:
    """Values stay small and whole, so that float results are exact too."""

    def __init__(self, rng):
        self.rng = rng
        self.axes = rng.choice(["yx", "yx", "nyx", "yxc"])
        self.extents = {"n": "N", "y": "H", "x": "W", "c": rng.choice("234")}
        self.dtype = rng.choice(["uint8", "uint8", "uint16", "int16", "int32", "float16", "float32", "float64"])
        self.inputs = ["a", "b"][: rng.randint(1, 2)]
        self.pictures, self.summaries, self.lines = list(self.inputs), [], []
        count = rng.randint(1, 4)
        for number in range(count):
            rng.choice([self.add_map, self.add_window, self.add_reduction])(f"t{number}")
        self.define("d", rng.sample(self.axes, len(self.axes)) if rng.random() < 0.25 else self.axes, "=", self.term(1))
        self.outputs = {"d": rng.choice([self.dtype, "float32", "uint8"])}
        if rng.random() < 0.5:
            self.outputs[f"t{rng.randrange(count)}"] = "float32" if "float" in self.dtype else "int32"

    def define(self, name, axes, operator, value, more=""):
        ranges = ", ".join(f"{axis} in {self.extents[axis]}" for axis in self.axes)
        self.lines.append(f"{name}[{', '.join(axes)}] {operator} {value} where {ranges}{more}")

    def add_map(self, name):
        forms = self.rng.choice([["{}"], SHIFTS, SHIFTS + STRANGE])
        self.define(name, self.axes, "=", self.term(self.rng.randint(1, 2), forms))
        self.pictures.append(name)

    def add_window(self, name):
        taps, reach = self.rng.choice([{"x": "j"}, {"y": "i"}, {"y": "i", "x": "j"}]), self.rng.randint(1, 4)
        value = self.term(self.rng.randint(0, 1), taps=taps) + self.rng.choice(["", f" * ({max(taps.values())} + 2)"])
        ranges = "".join(f", {tap} in range({-reach}, {self.rng.choice([1, 2, reach + 1])})" for tap in taps.values())
        self.define(name, self.axes, self.rng.choice(["+=!", "+=!", ">=!", "<=!"]), value, ranges)
        self.pictures.append(name)

    def add_reduction(self, name):
        kept = [axis for axis in self.axes if self.rng.random() < 0.5][: len(self.axes) - 1]
        self.define(name, kept, self.rng.choice(["+=!", ">=!", "<=!"]), self.term(self.rng.randint(0, 1)))
        self.summaries.append(f"{name}[{', '.join(kept)}]")

    def term(self, depth, forms=("{}",), taps=None):
        rng = self.rng
        if depth == 0 and self.summaries and rng.random() < 0.4:
            return rng.choice(self.summaries)
        if depth == 0:
            indices = (
                rng.choice(forms).format(axis) + (f" + {taps[axis]}" if axis in (taps or ()) else "")
                for axis in self.axes
            )
            return f"{rng.choice(self.pictures[-2:])}[{', '.join(indices)}]"
        a, b = self.term(depth - 1, forms, taps), self.term(rng.randrange(depth), forms, taps)
        test = rng.choice(["y % 2 == 0", "x > 2", "x < W - 3", "x + y < 20", f"{b} > 3"])
        return rng.choice([f"({a} + {b})", f"max({a}, {b})", f"abs({a} - {b})", f"({a} if {test} else {b})"])

    def spec(self):
        shape = ", ".join(self.extents[axis] for axis in self.axes)
        keys = {
            "inputs": dict.fromkeys(self.inputs, f"{self.dtype}[{shape}]"),
            "params": {"shift": {"dtype": "int32", "default": -3}},
            "edges": self.rng.choice(["clamp", "zero", "wrap", "reflect", "symmetric"]),
            "compute": "\n".join(self.lines),
            "outputs": self.outputs,
            "sizes": {size: typical for size, typical in TYPICAL.items() if size in shape},
        }
        return yaml.safe_dump(keys, sort_keys=False, width=1000)

    def arguments(self, values, height, width):
        shape = [{"n": 2, "y": height, "x": width, "c": int(self.extents["c"])}[axis] for axis in self.axes]
        return {
            name: values.integers(0 if "u" in self.dtype else -4, 9, shape).astype(self.dtype) for name in self.inputs
        }


@pytest.mark.slow
@pytest.mark.parametrize("tuned", [False, True], ids=["default", "random knobs"])
def test_filters_match_the_oracle(tmp_path, tuned):
    rng, values = random.Random(f"{SEED} {tuned}"), np.random.default_rng(SEED)
    filters = {f"f{number}": Filter(rng) for number in range(15)}
    specs = {name: each.spec() for name, each in filters.items()}
    with load(tmp_path, specs, SIMS[(SEED + tuned) % 2], RandomKnobs(SEED) if tuned else None) as functions:
        for name, each in filters.items():
            for height, width in [
                (0, 3),
                (rng.randint(1, 5), rng.randint(1, 9)),
                (rng.randint(20, 40), 131),
                (16, 272),
            ]:
                assert_right(functions[name], specs[name], each.arguments(values, height, width))
