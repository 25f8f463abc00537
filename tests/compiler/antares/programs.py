"""Small programs of Antares over the inputs in cases.json, which also has what real Antares gives for some."""

import json
import re
from pathlib import Path

import numpy as np

_RECORDED = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))

CASES = _RECORDED["cases"]
INPUTS = {name: np.array(each["values"], each["dtype"]) for name, each in _RECORDED["inputs"].items()}


def envelope(statements, more="", **declared):
    """COMPUTE_V1, with each input that the statements name declared."""
    named = {name: array for name, array in INPUTS.items() if re.search(rf"\b{name}[\[.]", statements)}
    inputs = {name: f"{array.dtype}{list(array.shape)}" for name, array in named.items()} | declared
    return f'- einstein_v2("{statements}", {json.dumps(inputs)}{more and ", "}{more})'


def write(folder, programs):
    """A file for each of a mapping's programs, which become functions of those names."""
    for name, text in programs.items():
        (folder / f"{name}.antares").write_text(text, encoding="utf-8")
    return [folder / f"{name}.antares" for name in programs]
