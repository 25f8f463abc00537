"""A project holds what its OS, vendors and sources need, and says what that is."""

import pytest

import aotpack
from tests.support.devices import ROOT
from tests.support.tools import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def files(build):
    folder = build(ROOT / "examples/unsharp.yaml", "unsharp", os="windows", sim=False).folder
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_windows_project_from_one_spec_has_at_most_20_files(files):
    assert {"main.exe", "unsharp.dll", "minimal.cpp", "README.md"} < files.keys() and len(files) <= 20


@pytest.mark.parametrize("word", [b"cuModuleLoadData", b"pthread_mutex_lock", b"dlopen", b"fill_as_antares"])
def test_it_has_nothing_for_nvidia_linux_or_antares(files, word):
    assert any(word in path.read_bytes() for path in ROOT.glob("runtime/*/*.cpp"))
    assert [name for name, data in files.items() if word in data] == []


def test_a_linux_project_has_nothing_for_windows(by_hand):
    assert not (by_hand.folder / "Makefile.msvc").exists()
    assert not any("LoadLibraryExW" in path.read_text() for path in by_hand.folder.glob("runtime/*"))


def test_what_was_left_out_is_named_when_it_is_asked_for(by_hand):
    errors = run(by_hand.exe, "--device", "cuda", status=1).stderr
    assert "no code for cuda; this build has gfx" in errors and "--gfx nvidia adds it" in errors
    assert "one of Antares' programs" in run(by_hand.exe, "--fill", "antares", status=2).stderr


def test_the_readme_names_every_source(files):
    sources = [name for name in files if name.endswith((".cpp", ".h")) and not name.endswith("_helpers.h")]
    assert [name for name in sources if name.encode() not in files["README.md"]] == []


def test_the_header_has_each_params_range_default_and_description(tmp_path):
    spec = tmp_path / "gain.yaml"
    spec.write_text("""
        inputs: {src: "float32[H, W]"}
        params: {factor: 2.0}
        compute: dst[y, x] = src[y, x] * factor
        video: {params: {factor: {min: 0, max: 9, description: "How much\\nbrighter \\\\"}}}
    """)
    (tmp_path / "README.md").write_text("mine")
    aotpack.build(spec, tmp_path, gfx="gfx1031", compiler="embedded")
    lines = ["//   param   factor  float32, from 0 to 9, by default 2.0", "//                   How much brighter"]
    assert "\n".join(lines) + "\n//   output" in (tmp_path / "gain.h").read_text()
    assert (tmp_path / "README.md").read_text() == "mine"
