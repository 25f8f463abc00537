"""What users stored with a release opens in every later one. Each folder here is one format's sample: never edit it."""

from pathlib import Path

import numpy as np
import pytest

import aotpack
from aotpack.commands.inspect.describing import inspect
from aotpack.compiler.translating import translate
from aotpack.interface.package import read_package

FOLDERS = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdecimal())

pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)


@pytest.mark.parametrize("name", ["spread.yaml", "kernel.cpp"])
@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_spec_and_saved_source_run(folder, name, device):
    table = np.random.default_rng(0).integers(0, 99, (3, 9001)).astype(np.float32)
    with aotpack.load(folder / name, device) as library:
        assert np.array_equal(library.spread(table), 2 * table[:, -1] - table[:, 0])


def test_manifest_and_bundle_are_read(folder):
    assert [signature.name for signature in read_package(folder).signatures] == ["spread"]
    assert "spread_out_rows" in str(inspect(folder / "kernels.bin"))


def test_tuning_file_is_applied(folder):
    assert "AP_BLOCK(128)" in translate([folder / "spread.yaml"], [folder / "spread.gfx1031.tuning.json"]).text
