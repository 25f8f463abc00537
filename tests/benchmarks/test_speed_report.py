"""The parts of the benchmark that need no PyTorch."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from benchmarks.speed import report
from benchmarks.speed.results import Case, Machine, Row, Run, Target
from tests.support.devices import ROOT


def row(target, ours, **changes):
    return Row(
        Case("blur", {"W": 8}, True, target), **{"floor": 80, "eager": 500, "compiled": 100, **changes}, ours=ours
    )


@pytest.mark.parametrize(
    ("result", "met"),
    [
        (row(Target(0.8, "floor"), 100), True),
        (row(Target(0.8, "floor"), 101), False),
        (row(Target(0.5, "floor"), 103), True),
        (row(Target(0.5, "floor"), 104), False),  # more than 3% behind the peer
        (row(Target(0.5, "peer"), 200), True),
        (row(Target(0.5, "peer"), 200, eager=99), False),
        (row(Target(0.5, "peer"), None), False),
        (row(Target(0.5, "peer"), 200, eager=None, compiled=None), None),
        (row(Target(0.8, "floor"), 100, eager=None, compiled=None), True),
    ],
)
def test_a_target_is_judged_by_the_floor_and_the_faster_peer(result, met):
    assert result.met == met


def test_a_run_is_written_with_its_failures(tmp_path):
    good, bad = row(Target(0.75, "floor"), 100), row(Target(10, "peer"), None, problem="'dst' differs\n  in 3")
    other = replace(good, case=replace(good.case, sizes={"W": 7}, stated=False), eager=1500)
    run = Run(Machine("A <card>", "2.11", 3000), [good, bad, other])
    report.write(run, tmp_path)
    assert (tmp_path / "speed.md").read_text(encoding="utf-8").splitlines()[4:] == [
        "| blur | W=8 | 100 | 80.0 | 500 | 100 | 80% | 100% |",
        "| blur | W=8 | failed: 'dst' differs in 3 | 80.0 | 500 | 100 |  |  |",
    ]
    others = (tmp_path / "speed-other-sizes.csv").read_text().splitlines()
    assert others[1:] == ['blur,W=7,100,80.0,"1,500",100,80%,100%']
    assert [each["met"] for each in json.loads((tmp_path / "speed.json").read_text())["rows"]] == [True, False, True]
    assert "100 µs" in "".join(ElementTree.parse(tmp_path / "speed.svg").getroot().itertext())
    assert report.verdict(run).endswith(": blur at W=8.")


def test_the_manual_has_the_form_that_a_run_writes(tmp_path):
    report.write(Run(Machine("NVIDIA H100", "2.11", 3000), []), tmp_path)
    assert report.COLUMNS in (ROOT / "docs/speed.md").read_text(encoding="utf-8")
    name = "speed-other-sizes.csv"
    assert (ROOT / "docs" / name).read_text().startswith((tmp_path / name).read_text())
