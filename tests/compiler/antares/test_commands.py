"""Antares' variables and command forms, its fill and digests, and --check on its scatters."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import aotpack
from aotpack.commands import antares, main
from aotpack.compiler.translating import generate
from tests.compiler.antares.programs import envelope, write
from tests.support.tools import run

ADD = envelope("z[N, M] = x[N, M] + y[N, M]", x="float32[1024, 512]", y="float32[1024, 512]")
PROGRAMS = {
    "add": ADD,
    "types": envelope(
        "o0[N] = p[N] / 3; o1[N] = q[N] - N; o2[N] = r[N]; o3[N] = (w[N] * -900).cast(`int16`)",
        'extra_outputs=["o0", "o1", "o2"]',
        p="float32[203]",
        q="int32[203]",
        r="int8[203]",
        w="float16[203]",
    ),
    "scatter": envelope("t[at[N]] =. v[N]; o[K] = t[K] + 1", at="int32[5]", v="float32[5]", t="float32[2]"),
}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0, **variables):
        unset = dict.fromkeys(["COMPUTE_V1", "AMDGFX", "BACKEND", "DEVICE_ID", "DEV_ID"])
        result = CliRunner().invoke(main, line.split(), env=unset | variables, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return command


@pytest.fixture(scope="module")
def exe(tmp_path_factory):
    """Its `reversed` scatters in another order on a GPU, as a real one may, and `wrong` writes what no writer has."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "ours.yaml").write_text(
        'inputs: {at: "int32[N]", v: "float32[N]"}\ncompute: t[at[i]] =. v[i]\noutputs: {t: "float32[4]"}\n'
    )
    sources = [*write(folder, PROGRAMS), folder / "ours.yaml"]
    for name, value in {"reversed": r"v[4 - \1]", "wrong": r"(v[\1] + 0.5f)"}.items():
        saved = generate(write(folder, {name: PROGRAMS["scatter"]}))
        edited, count = re.subn(r"(?<== )v\[(\w+)\]", value, saved, count=1)
        assert count == 1
        sources.append(folder / f"{name}.cpp")
        sources[-1].write_text(edited, encoding="utf-8")
    return aotpack.build(sources, folder / "out", gfx="gfx1031", os="linux", sim=True).exe


def digests(output):
    return [float(digest) for digest in re.findall(r"^K/\d+ = (\d\.\d{10}e\+\d\d)$", output, re.M)]


def test_save_writes_a_lone_source_name_from_the_variable(command, tmp_path):
    assert "saved add.hip" in command("save add.hip", COMPUTE_V1=ADD)
    assert "saved kernel.cpp" in command("save", COMPUTE_V1=ADD)
    assert len({(tmp_path / name).read_text().partition("_helpers.h")[2] for name in ("add.hip", "kernel.cpp")}) == 1
    assert "z[N, M] = x[N, M] + y[N, M]" in (tmp_path / "add.hip").read_text()


def test_a_spec_wins_over_the_variables(command, tmp_path):
    (tmp_path / "mine.yaml").write_text('inputs: {a: "float32[N]"}\ncompute: b[i] = a[i]\n')
    output = command("save mine.yaml", COMPUTE_V1="not even Python", STEP="100", AMDGFX="nonsense")
    assert output.startswith("mine:") and "STEP" not in output


@pytest.mark.parametrize("line", ["save", "run", "build out"])
def test_with_neither_the_usage_names_both(command, line):
    assert "Name a spec, or set COMPUTE_V1" in command(line, status=2)


def test_a_forgotten_argument_loses_nothing(command, tmp_path):
    (tmp_path / "mine.cpp").write_text("// mine\n")
    assert "there is no spec to save" in command("save mine.cpp", status=1)
    assert "left as it is" in command("save mine.cpp", status=1, COMPUTE_V1=ADD)
    assert "Missing argument 'OUT'" in command("build mine.cpp", status=2, COMPUTE_V1=ADD)
    assert (tmp_path / "mine.cpp").read_text() == "// mine\n"


def test_a_source_after_the_specs_is_a_misplaced_destination_unless_antares_saved_it(command, tmp_path):
    (tmp_path / "add.antares").write_text(ADD)
    assert "write `-o centre.cpp`" in command("save add.antares centre.cpp", status=1)
    shutil.copy(Path(__file__).with_name("centre.cpp.txt"), tmp_path / "centre.cpp")
    assert re.match(r"add:.*\ncentre:.*saved kernel\.cpp", command("save add.antares centre.cpp"), re.S)


def test_other_variables_get_a_line_with_our_equivalent(command):
    output = command("save", COMPUTE_V1=ADD, STEP="100", CHECK="1", VALUE_PATH=".")
    assert re.search(r"STEP is ignored: .*`aotpack tune`.*\n.*CHECK is .*--check`\n.*VALUE_PATH is .*--in", output)


def test_a_faulty_variable_is_named(command):
    assert command("save", status=1, COMPUTE_V1="- x = 1").startswith("COMPUTE_V1:1:3: error: there is no call")
    assert "AMDGFX: " in command("save", status=1, COMPUTE_V1=ADD, AMDGFX="gfx9999")
    assert "DEVICE_ID is 'first'" in command("run", status=1, COMPUTE_V1=ADD, DEVICE_ID="first")


@pytest.mark.parametrize(
    ("given", "variables", "device"),
    [
        ("auto", {}, "auto"),
        ("auto", {"BACKEND": "c-rocm_win64", "DEVICE_ID": "1", "DEV_ID": "2"}, "hip:1"),
        ("auto", {"BACKEND": "c-cuda", "DEV_ID": "2"}, "cuda:2"),
        ("auto", {"BACKEND": "c-scpu", "DEVICE_ID": "1"}, "cpu"),
        ("auto", {"BACKEND": "c-hlsl_win64"}, "auto"),
        ("hip:3", {"BACKEND": "c-cuda", "DEVICE_ID": "1"}, "hip:3"),
        ("sim", {"AMDGFX": "gfx90a"}, "sim:gfx90a"),
    ],
)
def test_run_takes_what_the_device_leaves_open_from_the_variables(monkeypatch, tmp_path, given, variables, device):
    for name in ("AMDGFX", "BACKEND", "DEVICE_ID", "DEV_ID"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert antares.device_for([tmp_path / "f.antares"], given) == device
    assert antares.device_for([tmp_path / "f.yaml"], given) == given


@pytest.mark.slow
def test_compile_takes_the_target_from_the_option_the_variable_or_the_source(command, tmp_path):
    def built(options="", **variables):
        command(f"compile add.cpp out {options}", **variables)
        manifest = json.loads((tmp_path / "out/manifest.json").read_text())
        return manifest["targets"], manifest["os"]

    command("save add.cpp", COMPUTE_V1=ADD, AMDGFX="gfx906")
    assert built() == (["gfx906"], "windows")
    assert built(AMDGFX="gfx1031", BACKEND="c-rocm") == (["gfx1031"], "linux")
    assert built("--gfx gfx1100 --os windows", AMDGFX="gfx1031", BACKEND="c-rocm") == (["gfx1100"], "windows")


@pytest.mark.slow
def test_build_and_run_take_the_variable(command, tmp_path, capfd):
    command("build out", COMPUTE_V1=ADD, AMDGFX="gfx1031", BACKEND="c-rocm")
    assert digests(run(tmp_path / "out/main", "--device", "cpu").stdout) == [1504583185]
    command("run", COMPUTE_V1=ADD, BACKEND="c-mcpu")
    assert digests(capfd.readouterr().out) == [1504583185]


@pytest.mark.slow
def test_each_type_is_filled_and_digested_as_antares_does(exe):
    x = np.arange(203)
    r = np.frombuffer(((x[:50] + 3) % 71).astype("<i4").tobytes() + b"\1\1\1", np.uint8)
    o3 = np.float16((x + 4) % 71) * np.float16(-900)

    def weights(values):
        return (np.arange(len(values)) + 1) % 83

    as_bytes = o3.astype(np.int32).astype("<i2").view(np.uint8)
    wanted = [
        (np.float32(weights(x)) * (np.float32((x + 1) % 71) / 3)).sum(dtype=float),
        (np.uint64(weights(x)) * (-x).astype(np.uint64)).sum(dtype=float),
        weights(r) @ r,
        weights(as_bytes) @ as_bytes,
    ]
    assert digests(run(exe, "--function", "types", "--device", "sim").stdout) == pytest.approx(wanted, rel=1e-10)


@pytest.mark.slow
def test_fill_chooses_for_any_function(exe):
    assert not digests(run(exe, "--device", "cpu", "--fill", "random").stdout)
    assert digests(run(exe, "--device", "cpu", "--function", "ours", "--size", "N=3", "--fill", "antares").stdout) == [
        4
    ]
    assert "--fill takes random or antares" in run(exe, "--fill", "ones", status=2).stderr


@pytest.mark.slow
def test_with_repeated_indices_the_last_wins_on_cpu_and_check_accepts_any_writer(exe):
    assert "t: float32[2] = 6, 0" in run(exe, "--function", "scatter", "--device", "cpu").stdout
    outputs = [run(exe, "--function", name, "--device", "sim", "--check").stdout for name in ("scatter", "reversed")]
    assert all("any writer is accepted\ncheck: passed" in output for output in outputs)
    assert digests(outputs[0]) != digests(outputs[1])
    assert "check failed" in run(exe, "--function", "wrong", "--device", "sim", "--check", status=1).stderr
    assert "any writer is accepted" in run(exe, "--function", "ours", "--device", "sim", "--check").stdout
