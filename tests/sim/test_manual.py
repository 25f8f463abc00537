"""The example of docs/sim.md, as it stands."""

import re

import pytest

from tests.devices import ROOT


@pytest.mark.slow
def test_the_planted_bug_passes_at_32_lanes_and_shows_at_64(tmp_path, monkeypatch):
    page = (ROOT / "docs/sim.md").read_text(encoding="utf-8")
    source, script = re.findall(r"^```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "total.hip").write_text(source, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(script, names)
    assert names["result"][0] == 64
