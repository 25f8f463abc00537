"""The parts of the benchmark that need no PyTorch."""

import json
from xml.etree import ElementTree

import pytest

from benchmarks.speed import report
from benchmarks.speed.results import Case, Machine, Row, Run, Target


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
    ],
)
def test_a_target_is_judged_by_the_floor_and_the_faster_peer(result, met):
    assert result.met == met


def test_a_run_is_written_three_ways_with_its_failures(tmp_path):
    rows = [row(Target(0.75, "floor"), 100), row(Target(10, "peer"), None, problem="'dst' differs\n  in 3")]
    report.write(Run(Machine("A <card>", "2.11", 3000), rows), tmp_path)
    table = (tmp_path / "speed.md").read_text(encoding="utf-8")
    assert "| blur | W=8 | 100 | 80.0 | 500 | 100 | 80% | 100% | 75% of the floor | yes |" in table
    assert "| failed: 'dst' differs in 3 |" in table
    assert [each["met"] for each in json.loads((tmp_path / "speed.json").read_text())["rows"]] == [True, False]
    assert "100 µs" in "".join(ElementTree.parse(tmp_path / "speed.svg").getroot().itertext())
