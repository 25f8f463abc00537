"""The devices that whole programs are tested on."""

import functools
from pathlib import Path

import pytest

import aotpack

ROOT = Path(__file__).parents[2]
SIMS = ("sim:gfx1031", "sim:gfx90a")  # waves of 32 and of 64 lanes
GPU = pytest.param("auto", marks=pytest.mark.gpu)


def load(specs, device):
    """Skips the test where it asks for a GPU and there is none."""
    if device == "auto" and (reason := _why_no_gpu()):
        pytest.skip(reason)
    return aotpack.load(list(specs), device)


@functools.cache
def _why_no_gpu():
    try:
        aotpack.load(ROOT / "benchmarks/workloads/add.yaml", "auto").close()
    except aotpack.DeviceError as error:
        return str(error)
    return None
