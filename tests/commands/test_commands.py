import json
import re
import sys

import pytest
from click.testing import CliRunner

from aotpack.binaries.bundle import read_bundle
from aotpack.commands import main
from aotpack.commands.inspect import describing
from aotpack.version import __version__
from tests.support.tools import run, tool
from tests.toolchains.sample import SOURCE, write


def aotpack(*words, status=0):
    done = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    assert "main.exe (" in aotpack("build", SOURCE, folder, "--gfx", "RX 6700 XT", "--gfx", "nvidia")
    return folder


def test_version():
    assert run(sys.executable, "-m", "aotpack", "--version").stdout == f"aotpack {__version__}\n"


@pytest.mark.parametrize("command", ["save", "compile", "build", "run", "explain", "tune", "inspect", "targets"])
def test_each_command_is_listed_and_has_an_example(command):
    assert re.search(rf"^  {command} ", aotpack("--help"), re.M)
    assert re.search(rf"^ +aotpack {command}\b", aotpack(command, "--help"), re.M)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("biuld", 2, "did you mean 'build'"),
        ("build only.yaml", 2, "Missing argument"),
        ("build a.yaml out --os macos", 2, "--os"),
        ("build missing.yaml out", 1, "aotpack: error: missing.yaml doesn't exist"),
        ("compile a.cpp out --gfx gfx10311", 1, "did you mean 'gfx1031'"),
        ("inspect missing", 1, "missing doesn't exist"),
        ("inspect .", 1, "has no manifest.json"),
    ],
)
def test_wrong_usage_exits_2_and_wrong_input_1(words, status, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in aotpack(*words.split(), status=status)


def test_an_error_in_a_spec_is_printed_as_a_compilers_is(tmp_path):
    spec = write(tmp_path / "bad.yaml", "name: [unclosed")
    assert aotpack("build", spec, tmp_path / "out", status=1).startswith(f"{spec}:1:")


def test_a_fault_of_ours_is_not_blamed_on_the_input(monkeypatch):
    monkeypatch.setattr(describing, "inspect", lambda path: 1 / 0)
    output = aotpack("inspect", ".", status=70)
    assert "ZeroDivisionError" in output
    assert "a fault in aotpack" in output


@pytest.mark.slow
def test_compile_says_which_targets_and_which_compiler(tmp_path):
    output = aotpack("compile", SOURCE, tmp_path, "--compiler", "embedded", "-D", "OFFSET=20")
    assert "targets: radeon, the default: all 20 RDNA targets" in output
    assert "compiler: embedded clang 22\n" in output
    assert len(re.findall(r"^compiled gfx\d+$", output, re.M)) == 20


@pytest.mark.slow
def test_a_build_of_a_saved_source_imports_nothing_heavy(out):
    words = ("-X", "importtime", "-m", "aotpack", "build", SOURCE, out, "--gfx", "gfx1031,nvidia")
    imported = set(re.findall(r"\| +(\w+)$", run(sys.executable, *words).stderr, re.M))
    assert "jinja2" in imported
    assert not imported & {"numpy", "PIL", "elftools", "yaml"}


def test_a_path_that_the_console_cannot_show_is_still_reported(tmp_path):
    done = run(
        sys.executable,
        "-m",
        "aotpack",
        "compile",
        SOURCE,
        tmp_path / "核",
        "--gfx",
        "nvidia",
        env={"PYTHONIOENCODING": "cp1252"},
    )
    assert "\\u6838" in done.stdout


def test_targets_lists_cards_and_resolves_words():
    assert re.search(r"^gfx1031 +rdna2 +32 .*RX 6700 XT", aotpack("targets"), re.M)
    assert [row["name"] for row in json.loads(aotpack("targets", "rdna4", "--json"))] == ["gfx1200", "gfx1201"]


@pytest.mark.slow
class TestInspect:
    def test_a_folder(self, out):
        output = aotpack("inspect", out)
        assert "scale(x: float32[N], gain: float32 = 1.5) -> y: float32[N]" in output
        assert re.search(r"scale_y +64 +32 +\d+ +\d+ +0 +400 +0 +8B ptr ptr 8B 4B", output)
        assert "sm_75: PTX" in output
        assert "imports KERNEL32.dll" in output

    def test_a_code_object_has_the_registers_that_llvm_sees(self, out, tmp_path):
        (tmp_path / "code.co").write_bytes(read_bundle((out / "kernels.bin").read_bytes())["gfx1031"])
        notes = run(tool("llvm-readelf-22"), "--notes", tmp_path / "code.co").stdout
        (target,) = json.loads(aotpack("inspect", tmp_path / "code.co", "--json"))["targets"]
        assert re.search(rf"\.vgpr_count: +{target['kernels'][0]['vector_registers']}\n", notes)
        assert re.search(rf"\.sgpr_count: +{target['kernels'][0]['scalar_registers']}\n", notes)

    def test_a_dll_shows_its_exports_and_the_kernels_inside_it(self, out):
        dll, bundle = (json.loads(aotpack("inspect", out / name, "--json")) for name in ("scale.dll", "kernels.bin"))
        assert {"scale_scale", "scale_context_open"} <= set(dll["exports"])
        assert dll["targets"] == bundle["targets"]

    def test_a_linux_exe(self, tmp_path):
        aotpack("build", SOURCE, tmp_path, "--gfx", "gfx1031", "--os", "linux", "--compiler", "embedded")
        assert re.search(r"Linux exe, .*needs glibc 2\.\d+.*\n  imports lib", aotpack("inspect", tmp_path / "main"))

    def test_a_saved_source(self):
        assert json.loads(aotpack("inspect", SOURCE, "--json"))["functions"][0]["name"] == "scale"

    @pytest.mark.parametrize("name", ["kernels.bin", "scale.dll"])
    @pytest.mark.parametrize("length", [30, 200, 5000])
    def test_a_truncated_file_gets_a_message(self, name, length, out, tmp_path):
        (tmp_path / name).write_bytes((out / name).read_bytes()[:length])
        assert re.search("cut short|damaged", aotpack("inspect", tmp_path / name, status=1))

    def test_anything_else_gets_a_message(self, tmp_path):
        assert "not something that inspect reads" in aotpack("inspect", write(tmp_path / "a.txt", "text"), status=1)
