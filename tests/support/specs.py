"""Short ways to write a spec, and to make inputs for it."""

import re

import numpy as np

from tests.support.schedules import random_array


def spec(inputs, compute, outputs=None, more=""):
    declared = "".join(f"  {line}\n" for line in inputs.split("; "))
    return f"inputs:\n{declared}compute: {compute}\n" + (f"outputs: {outputs}\n" if outputs else "") + more


def inputs_for(text, **sizes):
    rng = np.random.default_rng(0)
    return {
        name: random_array(rng, [sizes[size] if size in sizes else int(size) for size in shape.split(", ")], dtype)
        for name, dtype, shape in re.findall(r"^  (\w+): (\w+)\[(.*)\]", text, re.M)
    }
