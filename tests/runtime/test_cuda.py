"""The choice between vendors, and the handling of CUDA's contexts, on a made-up machine with one GPU of each."""

import shutil
from pathlib import Path

import pytest

from aotpack.binaries.bundle import read_bundle
from tests.support.tools import run, tool

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def package(build, by_hand_source):
    return build(by_hand_source, "both", gfx="gfx1031,sm_75")


@pytest.fixture(scope="module")
def drivers(package, tmp_path_factory):
    drivers = tmp_path_factory.mktemp("drivers")
    stand_in = shutil.copy(package.folder / "libboth_sim.so", drivers)
    shutil.copy(stand_in, drivers / "libamdhip64.so.6")
    run(
        tool("gcc"),
        "-shared",
        "-fPIC",
        Path(__file__).with_name("fake_cuda.c"),
        stand_in,
        "-o",
        drivers / "libcuda.so.1",
    )
    (drivers / "code").write_bytes(read_bundle((package.folder / "kernels.bin").read_bytes())["gfx1031"])
    return drivers


@pytest.fixture(scope="module")
def check(package, drivers):
    def check(amd_gpu, capability, device, status=0):
        settings = {"LD_LIBRARY_PATH": drivers, "CODE_OBJECT": drivers / "code", "CAPABILITY": capability}
        settings["AOTPACK_SIM_DEVICES"] = amd_gpu
        return run(package.exe, "--device", device, "--check", "--size", "C=9", env=settings, status=status)

    return check


@pytest.mark.parametrize(
    ("amd_gpu", "capability", "device", "chosen"),
    [
        ("gfx1031", 90, "auto", "hip:0"),
        ("gfx1031", 90, "cuda:0", "cuda:0 Fake 70 (sm_90)"),
        ("gfx1031/integrated", 120, "auto", "cuda:0 Fake 70 (sm_120)"),
        ("gfx1031/integrated", 61, "auto", "hip:0"),
    ],
)
def test_discrete_comes_first_and_then_amd(check, amd_gpu, capability, device, chosen):
    output = check(amd_gpu, capability, device).stdout
    assert f"device: {chosen}" in output and "check: passed" in output


def test_a_gpu_older_than_the_ptx_is_named(check):
    errors = check("gfx1031", 61, "cuda", status=1).stderr
    assert "no code for Fake 70 (sm_61); this build has gfx1031, sm_75\n  the oldest" in errors


def test_a_package_for_nvidia_alone_has_no_hip_and_its_minimal_program_uses_cuda(build, by_hand_source, drivers):
    package = build(by_hand_source, "nvidia", gfx="sm_75", sim=False)
    settings = {"LD_LIBRARY_PATH": drivers, "CODE_OBJECT": drivers / "code", "CAPABILITY": 90}
    assert b"hipModuleLoadData" not in package.library.read_bytes()
    assert "check: passed" in run(package.exe, "--check", "--size", "C=9", env=settings).stdout
    assert "no code for hip; this build has sm_75" in run(package.exe, "--device=hip", env=settings, status=1).stderr

    assert run(tool("make"), "-C", package.folder, "minimal").stderr == ""
    output = run(package.folder / "minimal", env={**settings, "MAY_LEAK": 1}, cwd=package.folder).stdout
    assert output.endswith(f"sum {sum(i % 7 for i in range(40 * 30))}\n")
