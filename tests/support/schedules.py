"""Builds specs with chosen knobs and schedules, runs them against the oracle, and reads their real AMD code."""

import random
import re
from dataclasses import dataclass

import numpy as np

import aotpack
from aotpack.binaries.code_object import read_kernels
from aotpack.compiler.codegen.source import emit
from aotpack.compiler.ir import loops
from aotpack.compiler.language.check import check
from aotpack.compiler.language.spec import read_spec
from aotpack.compiler.lowering.knobs import Knobs
from aotpack.compiler.passes import SCHEDULES, lower
from aotpack.targets import select_targets
from aotpack.toolchains.device import EMBEDDED, compile_kernels
from tests.support.oracle import assert_matches, predict
from tests.support.tools import run, tool

AMD_TARGETS = ("gfx1031", "gfx1100", "gfx1201", "gfx90a")


class RandomKnobs(Knobs):
    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def choose(self, name, default, options):
        return random.Random(f"{self.seed} {name}").choice(sorted({default, *options}))


def programs_of(folder, name, text):
    return function_of(folder, name, text).variants


def function_of(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.yaml").write_text(text)
    return check(read_spec(folder / f"{name}.yaml"))


def kernel_names(folder, text, knobs=None):
    """The kernels that a spec's plan may launch, as TARGET_KIND."""
    plan = lower(programs_of(folder, "f", text)[0], knobs).plan
    return [each.kernel.name for each in loops.statements(plan) if isinstance(each, loops.Launch)]


def save(folder, specs, knobs=None, schedules=SCHEDULES):
    """`specs` maps functions' names to their text."""
    functions = [function_of(folder, *spec).map(lambda each: lower(each, knobs, schedules)) for spec in specs.items()]
    (folder / "kernel.cpp").write_text(emit(functions).alone)
    return folder / "kernel.cpp"


def load(folder, specs, device, knobs=None, schedules=SCHEDULES):
    return aotpack.load(save(folder, specs, knobs, schedules), device)


def random_array(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (max(np.iinfo(dtype).min, -99_999), min(np.iinfo(dtype).max, 99_999))
    return rng.integers(low, high + 1, shape).astype(dtype)


def assert_right(function, text, inputs, params=None, sizes=None):
    results = function(**inputs, **(params or {}), **(sizes or {}))
    shapes = {name: array.shape for name, array in inputs.items()}
    assert_matches(results, predict(text, inputs, params, sizes), f"{text}\n{shapes}")


@dataclass(frozen=True)
class MachineCode:
    metadata: object  # a toolchains.code_object.Kernel
    assembly: str


def machine_code(source, target):
    """Each kernel of a saved source, by name, as the embedded compiler builds it for an AMD target."""
    ((_, code),) = dict(compile_kernels([source], select_targets(target), "windows", EMBEDDED)).items()
    path = source.with_suffix(f".{target}.hsaco")
    path.write_bytes(code)
    listing = run(tool("llvm-objdump-22"), "-d", "--no-show-raw-insn", path).stdout
    bodies = dict(re.findall(r"^[0-9a-f]+ <(\w+)>:\n(.*?)(?:\n\n|\Z)", listing, re.M | re.S))
    return {kernel.name: MachineCode(kernel, bodies[kernel.name]) for kernel in read_kernels(code)}
