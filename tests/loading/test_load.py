import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from aotpack.building.pipeline import Options, build, compile_package
from aotpack.compiler.translating import generate
from aotpack.errors import ArgumentError, DeviceError, Error
from aotpack.loading import load
from aotpack.toolchains.host import this_os
from tests.support.tools import run


@pytest.fixture
def saved(specs, tmp_path):
    (tmp_path / "kernel.cpp").write_text(generate([specs["plus"]]), encoding="utf-8")
    return tmp_path / "kernel.cpp"


def built(spec, out, os=None):
    return build(spec, out, name="pack", gfx="gfx1100,gfx90a", os=os or this_os(), compiler="embedded")


@pytest.mark.parametrize(("device", "described"), [("cpu", "cpu"), ("sim", "(gfx1031)"), ("sim:gfx90a", "(gfx90a)")])
def test_a_spec_loads_on_the_device_asked_for(specs, device, described):
    library = load(str(specs["plus"]), device)
    assert library.device().endswith(described)
    assert library.plus([1], [2]).tolist() == [3]


def test_the_environment_gives_the_default_device(specs, monkeypatch):
    monkeypatch.setenv("AOTPACK_DEVICE", "sim:gfx90a")
    assert "gfx90a" in load(specs["plus"]).device()
    assert load(specs["plus"], "cpu").device() == "cpu"


def test_cpu_compiles_no_kernels(saved):
    saved.write_text("#ifndef AOTPACK_HOST\n#error only for GPUs\n#endif\n" + saved.read_text("utf-8"), "utf-8")
    assert load(saved, "cpu").plus([1], [2]).tolist() == [3]
    with pytest.raises(Error, match=r"kernel\.cpp:2:2: error: only for GPUs"):
        load(saved, "sim")


def test_sources_and_specs_make_one_package(specs, saved):
    library = load([saved, specs["bounds"]], "sim")
    assert (library.plus([1], [2]).tolist(), library.bounds([4, 9])) == ([3], (4, 9))


@pytest.mark.slow
def test_a_folder_loads_with_sim_built_on_demand_and_is_left_alone(specs, tmp_path):
    package = built(specs["plus"], tmp_path / "out é")
    before = sorted(package.folder.rglob("*"))
    for path, device in [(package, "cpu"), (package.folder, "sim"), (package.folder, "sim:gfx90a")]:
        assert load(path, device).plus([1], [2]).tolist() == [3]
    assert sorted(package.folder.rglob("*")) == before
    for device in ("sim:gfx1031", "sim:RX 6700 XT"):
        with pytest.raises(DeviceError, match="no code for gfx1031"):
            load(package, device)
    assert load(package, "sim:cdna").device().endswith("(gfx90a)")


@pytest.mark.slow
def test_a_rebuilt_folder_is_never_stale(write_specs, tmp_path):
    libraries = []
    for value in (1, 2):
        built(write_specs(answer=f"compute: value[] = {value}"), tmp_path / "out")
        libraries.append(load(tmp_path / "out", "sim"))
    shutil.rmtree(tmp_path / "out")
    assert [library.answer() for library in libraries] == [1, 2]


@pytest.mark.slow
def test_what_cannot_run_here_is_explained(saved, tmp_path):
    other_os = "linux" if this_os() == "windows" else "windows"
    compile_package(saved, tmp_path / "other", Options(gfx="gfx1031", os=other_os, compiler="embedded"))
    compile_package(saved, tmp_path / "unbuilt", Options(gfx="gfx1031", os=this_os(), compiler="embedded"))
    for path, message in [
        (tmp_path / "other", f"was built for {other_os.capitalize()}.*\n.*--os {this_os()}"),
        (tmp_path / "unbuilt", "has no .*plus.*\n  build it with make"),
        (tmp_path, "is not a package"),
        (tmp_path / "missing.yaml", "doesn't exist"),
        ([saved, tmp_path / "unbuilt"], "is a folder"),
        ([], "nothing to build"),
    ]:
        with pytest.raises(Error, match=message):
            load(path, "cpu")


def test_a_bad_or_missing_device_is_explained(specs, monkeypatch, tmp_path):
    with pytest.raises(ArgumentError, match="'gpu' is not a device"):
        load(specs["plus"], "gpu")
    with pytest.raises(ArgumentError, match="the device is 0"):
        load(specs["plus"], 0)
    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(tmp_path / "no driver"))
    with pytest.raises(DeviceError, match=r"(?s)found no GPU.*no driver"):
        load(specs["plus"], "hip")


@pytest.mark.slow
def test_a_gpu_gets_code_for_its_own_target(specs, tmp_path, monkeypatch):
    build(specs["plus"], tmp_path, gfx="gfx1201", os=this_os(), compiler="embedded", sim=True)
    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(next(tmp_path.glob("*plus_sim.*"))))
    library = load(specs["plus"])
    assert "gfx1201" in library.device()
    assert library.plus([1], [2]).tolist() == [3]


def test_sims_settings_apply_to_each_load(specs, monkeypatch):
    numbers = np.arange(100_000, dtype=np.int32)
    monkeypatch.setenv("AOTPACK_SIM_MAX_GRID", "3")
    np.testing.assert_array_equal(load(specs["plus"], "sim").plus(numbers, numbers), 2 * numbers)
    monkeypatch.setenv("AOTPACK_SIM_FAIL", "hipModuleLaunchKernel:2:719")
    with pytest.raises(DeviceError, match="AOTPACK_SIM_FAIL"):
        load(specs["plus"], "sim").plus(numbers, numbers)


LOGS_C_CALLS = """
import os, sys
from aotpack.loading import context, load

def logged(self, name, result, find=context.Context._symbol, write=os.write):
    symbol = find(self, name, result)
    return lambda *arguments: write(1, name.encode() + b" ") and symbol(*arguments)

context.Context._symbol = logged
library = load(sys.argv[1], "sim")
array = library.empty([3], "int32")
exec(sys.argv[2])
"""


@pytest.mark.parametrize(
    ("ending", "calls"),
    [
        ("library.close(); library.close(); del array", ["tensor_free", "context_close"]),
        ("del library, array", ["tensor_free", "context_close"]),
        ("pass", []),
    ],
)
def test_everything_is_released_once_but_never_at_exit(specs, ending, calls):
    output = run(sys.executable, "-c", LOGS_C_CALLS, specs["plus"], ending).stdout
    assert output.split() == ["context_open", "context_describe", "tensor_alloc", *calls]


def test_a_faulty_hand_edit_is_a_device_error_that_names_the_kernel(saved):
    text = saved.read_text("utf-8")
    saved.write_text(text.replace("ap::thread_id()", "(ap::thread_id() - 1)"), "utf-8")
    with pytest.raises(DeviceError, match=r"kernel plus_\w+, block 0, thread 0: out-of-bounds read"):
        load(saved, "sim").plus([1, 2, 3], [1, 2, 3])


@pytest.mark.parametrize(("word", "target"), [("RX 6700 XT", "gfx1031"), ("rdna2", "gfx1031"), ("RDNA3", "gfx1100")])
def test_sim_takes_a_card_or_a_family(specs, word, target):
    assert load(specs["plus"], f"sim:{word}").device().endswith(f"({target})")


def test_sim_refuses_an_nvidia_target(specs):
    with pytest.raises(ArgumentError, match="sim stands in for an AMD GPU, and sm_75 isn't one"):
        load(specs["plus"], "sim:sm_75")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("inputs: {}\ncompute: " + "x" * 300, "several lines of text, and must be a path"),
        ("x" * 300, "can't use the path x"),
        (None, "is None, and must be a path"),
        ({"compute": "a[] = 1"}, "is {'compute'.*must be a path"),
        (["a\0.yaml"], "must be a path"),
    ],
)
def test_what_is_not_a_path_is_explained(given, message):
    with pytest.raises(Error, match=message):
        load(given, "cpu")


def test_closing_gives_back_sims_stacks(specs):
    def mappings():
        return len(Path("/proc/self/maps").read_bytes().splitlines())

    first, second = load(specs["plus"], "sim:gfx1100"), load(specs["plus"], "sim:gfx1100")
    before = mappings()
    assert first.plus([1], [2]).tolist() == [3]
    assert mappings() > before + 64
    first.close()
    assert second.plus([3], [4]).tolist() == [7]
    second.close()
    assert mappings() < before + 16
    assert load(specs["plus"], "sim:gfx1100").plus([5], [6]).tolist() == [11]
