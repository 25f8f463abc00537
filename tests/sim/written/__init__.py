"""Hand-written sources for sim's tests, and what their kernels should give."""

import math
from pathlib import Path

import numpy as np

from aotpack.binaries.bundle import write_bundle
from aotpack.handwritten.compiling import compile_device_code
from aotpack.handwritten.survey import survey
from aotpack.handwritten.units import Settings
from aotpack.sim import build_sim
from aotpack.targets import select_targets
from aotpack.toolchains.device import EMBEDDED

FOLDER = Path(__file__).parent
SOURCES = [FOLDER / name for name in ("shapes.hip", "waves.hip", "warps.cu")]

GREETING = "a@b|  -12|7   |10000000000|z|2.50|  4|-1|4|100%\n"
_X = 0.75
ARITHMETIC = [math.sin(_X), math.cos(_X), math.exp(_X), math.log(_X), _X**-0.5, _X**2.5, 3, _X * _X + 1]
ARITHMETIC += [float(np.float16(_X / 7)), 0, math.erf(_X), _X * 8, _X**0.5, math.sin(_X), 2**_X]


def build(os, sources=SOURCES):
    """The stand-in, and the code objects by target."""
    targets = select_targets(["gfx1031", "gfx90a"])
    found = survey(sources, Settings(os, FOLDER), targets[0])
    code_objects = compile_device_code(found, [], targets, EMBEDDED)
    return build_sim("faulty", [], write_bundle(code_objects), os, survey=found), code_objects


def line_of(text):
    """As sim names the one line that holds the text."""
    (place,) = (
        f"line {number} of {source.name}"
        for source in SOURCES
        for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1)
        if text in line
    )
    return place
