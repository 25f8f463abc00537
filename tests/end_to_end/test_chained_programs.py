"""Each kind of statement into each other, against the oracle: at thin and empty sizes, and through every kernel."""

import functools
import itertools
import os
import random

import pytest

import aotpack
from aotpack.compiler.codegen.source import emit
from aotpack.compiler.ir.function import Function
from aotpack.compiler.passes import lower
from tests.support.oracle import assert_matches, predict
from tests.support.oracle.chained_programs import LINKS, chained_programs, every_pair
from tests.support.oracle.random_programs import call_at, points_of
from tests.support.plans import calls_that_reach
from tests.support.schedules import programs_of

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("AOTPACK_TEST_SEED", "0"))
PROGRAMS = list(chained_programs(random.Random(SEED), length=5))
# With their compute units. Small calls fill the first, and are split over the second.
DEVICES = {"gfx1031/integrated": 1, "gfx1031": 20}


def test_each_kind_follows_each():
    assert set(itertools.pairwise(every_pair(random.Random(SEED)))) == set(itertools.product(LINKS, repeat=2))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.spec["name"])
def test_a_chain_matches_the_oracle(program, tmp_path, monkeypatch):
    lowered = lower(*programs_of(tmp_path, "f", program.text))
    calls, missed = calls_that_reach(lowered, DEVICES, functools.partial(points_of, program))
    # Tiles leave to plain kernels the calls that are too large to run here.
    assert [name for name in missed if not name.endswith("_plain")] == []
    names = list(program.spec["sizes"])
    calls += [("gfx1031", dict.fromkeys(names, 5) | {thin: extent}) for thin in names for extent in (0, 1)]

    (tmp_path / "kernel.cpp").write_text(emit([Function((lowered,))]).alone)
    for device in DEVICES:
        monkeypatch.setenv("AOTPACK_SIM_DEVICES", device)
        with aotpack.load(tmp_path / "kernel.cpp", "sim:gfx1031") as library:
            for sizes in (sizes for chosen, sizes in calls if chosen == device):
                inputs = call_at(random.Random(SEED), program, sizes).inputs
                results = library[program.spec["name"]](**inputs)
                assert_matches(results, predict(program.text, inputs), f"{sizes}\n{program.text}")
