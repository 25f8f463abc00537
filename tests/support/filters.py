"""Short specs of filters, planned for large pictures and called on small ones."""

import re

import numpy as np
import yaml

import aotpack
from aotpack.compiler.costs.launches import Call, follow
from aotpack.compiler.lowering.knobs import Knobs
from aotpack.compiler.passes import lower, rewritten
from aotpack.targets.machines import machine_for
from tests.support.schedules import assert_right, programs_of, random_array, save

RULES = ("clamp", "symmetric", "reflect", "wrap", "zero")
PICTURE = "where y in H, x in W"
SHAPES = ((0, 5), (1, 1), (3, 70), (67, 5), (12, 22), (35, 139), (2, 801))

_TYPICAL = {"N": 3, "D": 64, "H": 1080, "W": 1920, "K": 9, "OH": 1620, "OW": 2880}


class Forced(Knobs):
    """The same settings for every kernel. `max` stands for the last of a knob's options."""

    def __init__(self, **settings):
        super().__init__()
        self.forced = settings

    def choose(self, name, default, options):
        setting = self.forced.get(name.rpartition(".")[2], default)
        return max(options) if setting is max else setting if setting in options else default


def spec(inputs, *statements, params=None, **keys):
    """A lone input is `a`, and a param with a whole default is an int32."""
    inputs = {"a": inputs} if isinstance(inputs, str) else inputs
    words = re.findall(r"\w+", str([inputs, keys.get("outputs")]))
    keys["sizes"] = {size: typical for size, typical in _TYPICAL.items() if size in words} | keys.get("sizes", {})
    for name, default in (params or {}).items():
        keys.setdefault("params", {})[name] = (
            {"dtype": "int32", "default": default} if type(default) is int else default
        )
    return yaml.safe_dump({"inputs": inputs, "compute": "\n".join(statements), **keys}, sort_keys=False, width=1000)


def inputs_for(text, height, width, **sizes):
    rng, inputs = np.random.default_rng(0), {}
    for name, declared in yaml.safe_load(text)["inputs"].items():
        dtype, bracket, dimensions = declared.partition("[")
        shape = eval(bracket + dimensions, {}, {"N": 2, "D": 3, "K": 4, "H": height, "W": width, **sizes})
        inputs[name] = random_array(rng, shape, dtype)
    return inputs


def assert_right_at(function, text, shapes=SHAPES, **params):
    for shape in shapes:
        assert_right(function, text, inputs_for(text, *shape), params)


def load_rolled(folder, specs, device="sim", knobs=None):
    """With no loop unrolled, a source means the same and builds several times sooner."""
    source = save(folder, specs, knobs)
    source.write_text(re.sub(r"#pragma unroll.*", "#pragma nounroll", source.read_text()))
    return aotpack.load(source, device)


def trace(folder, text, knobs=None, vendor="amd", **arguments):
    """Of a call at the typical sizes and the default params, but for those given."""
    program, machine = programs_of(folder, "f", text)[0], machine_for(vendor)
    given = {var: arguments[var.name] for var in (*program.sizes, *program.params) if var.name in arguments}
    return follow(lower(program, knobs, machine=machine).plan, Call(program, {**program.aimed_sizes, **given}, 40))


def launched(folder, text, knobs=None, **arguments):
    return [each.kernel.name for each in trace(folder, text, knobs, **arguments).launches]


def targets(folder, text):
    """The names of what the rewrites leave to be computed, in order."""
    return [each.target.name for each in rewritten(programs_of(folder, "f", text)[0])]
