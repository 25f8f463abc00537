import itertools
import json
import sys

import pytest

from aotpack.commands.tune.candidates import Space
from aotpack.compiler.translating import read_function
from aotpack.targets.machines import machine_for
from tests.compiler.tuning.sample import SPEC, cli, write_spec, write_tuning
from tests.support.tools import run
from tests.support.wine import wine


def test_candidates_differ_in_their_code_and_the_nearest_come_first(tmp_path):
    space = Space(read_function(write_spec(tmp_path)), machine_for("amd"), pytest.fail)
    candidates = list(itertools.islice(space.near(space.default), 40))
    changes = [len(candidate.settings) for candidate in candidates]
    assert changes == sorted(changes, key=lambda count: count > 1)
    assert changes[-1] > 1
    settings = [candidate.settings for candidate in candidates]
    assert settings.index({"b.threads": 128}) < settings.index({"b.threads": 64})
    assert len({candidate.source.partition("#ifndef AOTPACK_HOST")[2] for candidate in candidates}) == len(candidates)


@pytest.mark.slow
def test_tune_starts_from_a_file_and_writes_one_that_save_takes(tmp_path):
    spec = write_spec(tmp_path)
    start = write_tuning(spec, "gfx1100", {"b.pack_bytes": 4, "b.threads": 64})
    words = ("tune", spec, "--device", "sim:gfx90a", "--seconds", "0", "--start", start, "--compiler", "embedded")
    output = run(sys.executable, "-m", "aotpack", *words, cwd=tmp_path).stdout
    assert "  the default: " in output
    assert "  b.pack_bytes=4 b.threads=64: " in output
    assert output.endswith("wrote triple.gfx90a.tuning.json\n")
    tuning = tmp_path / "triple.gfx90a.tuning.json"
    assert "tuning: triple on gfx90a takes" in cli("save", spec, "-o", tmp_path / "kernel.cpp", "--tuning", tuning)


@pytest.mark.slow
def test_a_packed_tuner_runs_on_windows_and_build_takes_its_file(tmp_path):
    spec = write_spec(tmp_path, "types: {T: [int16, int32]}\n" + SPEC.replace("int32", "T"))
    exe = tmp_path / "their pc" / "tuné.exe"
    cli("tune", spec, "--pack", "--gfx", "RX 6700 XT", "--candidates", 3, "--type", "T=int32", "--sim", "-o", exe)
    stand_in = exe.with_name("tuner_sim.dll").rename(exe.with_name("amdhip64_6.dll"))
    assert sorted(exe.parent.iterdir()) == [stand_in, exe]

    assert "tried 3 of 3 candidates" in wine(exe, cwd=exe.parent).stdout
    tuning = exe.with_name("triple.int32.gfx1031.tuning.json")
    assert json.loads(tuning.read_text())["types"] == "T=int32"
    output = cli("build", spec, tmp_path / "out", "--gfx", "gfx1031", "--tuning", tuning)
    assert "tuning: triple with T=int32 on gfx1031 takes" in output
    stand_in.unlink()
    assert "found no GPU" in wine(exe, cwd=exe.parent, status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--pack", 2, "--pack needs the GPU"),
        ("--gfx gfx1031", 2, "--gfx needs --pack"),
        ("--pack --gfx gfx1031 --size N=3", 2, "give --size to the tuner"),
        ("--device cpu", 2, "is not a GPU"),
        ("--type T", 2, "--type takes NAME=VALUE"),
        ("--type T=int8", 1, "has no variant with T=int8"),
        ("--start missing.json", 1, "can't read the tuning file"),
        ("--device sim -o triple.yaml", 1, "is not a tuning file, so it is left as it is"),
        ("--pack --gfx gfx1031 -o triple.yaml", 1, "is not a tuner, so it is left as it is"),
    ],
)
def test_mistakes_are_explained(tmp_path, monkeypatch, words, status, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("tune", write_spec(tmp_path), *words.split(), status=status)
    assert (tmp_path / "triple.yaml").read_text() == SPEC
