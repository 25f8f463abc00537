import ctypes
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.runtime.client import NO_DEVICE, Failure, Library
from tests.support.tools import run

pytestmark = pytest.mark.slow


@pytest.fixture
def on_machine(by_hand):
    """Runs main with the stand-in as the HIP runtime of a machine with the given GPUs."""

    def on_machine(gpus, *words, status=0, **settings):
        environment = {f"AOTPACK_SIM_{name}": value for name, value in {"DEVICES": gpus, **settings}.items()}
        environment["AOTPACK_HIP_LIBRARY"] = by_hand.folder / "libby_hand_sim.so"
        done = run(by_hand.exe, *words, status=status, env=environment)
        return done.stderr if status else done.stdout

    return on_machine


@pytest.mark.parametrize(
    ("gpus", "device", "index"),
    [
        ("gfx1036/integrated,gfx1100", "auto", 1),
        ("gfx1031/integrated,gfx1100,gfx1031", "hip", 1),
        ("gfx1036,gfx1100", "auto", 1),  # an old runtime doesn't say that it's integrated
        ("gfx1030,gfx1036/integrated", "auto", 1),
        ("gfx1036/integrated,gfx1100", "hip:0", 0),
        ("gfx90a:sramecc+:xnack+,gfx90a:sramecc+:xnack-", "auto", 1),
        ("gfx90a:xnack-,gfx1031", "sim", 1),
        ("gfx1031,gfx90a:xnack-", "sim:gfx90a", 1),
    ],
)
def test_the_device_is_chosen_by_its_target_and_kind(on_machine, gpus, device, index):
    output = on_machine(gpus, "--device", device, "--check", "--size", "C=50")
    assert f"device: hip:{index} " in output
    assert "check: passed" in output


def test_a_near_match_is_never_loaded(on_machine):
    message = on_machine("gfx1035/integrated,gfx1030", status=1)
    assert "(gfx1030); this build has gfx90a:xnack-, gfx1031, gfx1036, gfx1100\n" in message
    assert "rebuild with: aotpack build ... --gfx gfx1030\n" in message


def test_a_bad_index_lists_the_devices(on_machine):
    message = on_machine("gfx1031,gfx1030", "--device", "hip:2", status=1)
    assert "there is no device hip:2" in message
    assert "(gfx1031), discrete" in message and "no code for it" in message


def test_with_no_gpu_nothing_falls_back_to_the_cpu(on_machine):
    message = on_machine("none", status=1)
    assert "found no GPU through AOTPACK_HIP_LIBRARY" in message
    assert "libby_hand_sim.so: HIP 6.2 lists no GPU" in message


def test_list_shows_what_a_bug_report_needs(on_machine):
    output = on_machine("gfx1036,gfx1201", "--list")
    assert "sum_rows(a: float32[R, C], fault: int32 = 0) -> s: float32[R]" in output
    assert "targets: gfx90a:xnack-, gfx1031, gfx1036, gfx1100" in output
    assert "(gfx1036), integrated" in output and "(gfx1201), discrete" in output


def test_a_library_that_is_not_hip_is_told_from_a_missing_one(by_hand, monkeypatch):
    for library, reason in ((by_hand.library, "it lacks the function hipInit"), ("/no/such.so", "not found")):
        monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(library))
        with pytest.raises(Failure) as failure, Library(by_hand).open(None):
            pass
        assert failure.value.status == NO_DEVICE
        assert str(failure.value).endswith(f"{library}: {reason}")


@pytest.mark.parametrize("name", ["gpu", "hip:", "hip:x", "hip:-1", "hip0", "cpu:0", "sim:", "hip:99999999999"])
def test_a_device_name_must_be_whole(by_hand, name):
    assert f"'{name}' is not a device" in run(by_hand.exe, "--device", name, status=1).stderr
    assert "from AOTPACK_DEVICE" in run(by_hand.exe, env={"AOTPACK_DEVICE": name}, status=1).stderr


def test_the_callers_current_device_is_put_back(by_hand):
    hip, current = ctypes.CDLL(str(by_hand.folder / "libby_hand_sim.so")), ctypes.c_int()
    assert hip.hipSetDevice(2) == 0
    with Library(by_hand).open("sim:gfx1100") as context, context.resident(np.ones((2, 3), np.float32)) as a:
        assert (a.device_type, a.device_id) == (10, 3)
        context("sum_rows", a, 0, np.zeros(2, np.float32))
    assert (hip.hipGetDevice(ctypes.byref(current)), current.value) == (0, 2)


def test_a_large_grid_is_cut_to_the_devices_limit(on_machine):
    assert "check: passed" in on_machine("gfx1031", "--check", "--size", "R=1000", MAX_GRID=3)


def test_a_fault_in_a_kernel_is_reported_with_the_drivers_details(on_machine):
    message = on_machine("gfx1031", "--in", "fault=4", status=1)
    assert "hipErrorIllegalAddress (700)" in message and "copy_sums" in message


@pytest.mark.parametrize("code", [200, 209, 218, 303])
def test_rejected_code_names_the_runtime_target_and_version(on_machine, code):
    message = on_machine("gfx1031", status=1, FAIL=f"hipModuleLoadData:1:{code}")
    assert "HIP 6.2 rejects this build's code for gfx1031 (code object version 5)" in message


@pytest.mark.parametrize(
    "function",
    [
        *("hipInit", "hipGetDeviceCount", "hipGetDevicePropertiesR0600", "hipGetDevice", "hipSetDevice"),
        *("hipModuleLoadData", "hipStreamCreateWithFlags", "hipMalloc", "hipMemcpyAsync", "hipModuleGetFunction"),
        *("hipModuleLaunchKernel", "hipStreamSynchronize", "hipEventCreateWithFlags", "hipEventElapsedTime"),
    ],
)
def test_a_failing_driver_call_is_an_error(on_machine, function):
    assert "(999)" in on_machine("gfx1031", "--bench", status=1, FAIL=f"{function}:1:999")


def test_a_context_stays_failed_after_a_failed_wait_and_a_new_one_works(by_hand, tmp_path, monkeypatch):
    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(shutil.copy(by_hand.folder / "libby_hand_sim.so", tmp_path)))
    monkeypatch.setenv("AOTPACK_SIM_FAIL", "hipStreamSynchronize:1:702")
    a, sums = np.ones((2, 3), np.float32), np.zeros(2, np.float32)
    with Library(by_hand).open("auto") as context:
        for message in (r"\(702\)", "failed earlier"):
            with pytest.raises(Failure, match=message):
                context("sum_rows", a, 0, sums)
    sums[:] = 0
    with Library(by_hand).open("auto") as context:
        context("sum_rows", a, 0, sums)
    assert list(sums) == [3, 3]


def _with_bytes(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "cannot read"),
        (lambda data: b"", "is truncated: it ends after 0 bytes"),
        (lambda data: data[:70], "is truncated"),
        (lambda data: data[:-1], "is truncated"),
        (lambda data: _with_bytes(data, 24, b"\xff" * 8), "is truncated"),
        (lambda data: b"CCOB" + data[4:], "is not an uncompressed offload bundle"),
        (lambda data: _with_bytes(data, 4096 + 40, b"\xff" * 8), "its code for gfx90a:xnack- is not whole"),
        (lambda data: _with_bytes(data, 4000, b"\1"), "is from another build"),
    ],
)
def test_a_bad_kernels_bin_is_refused_before_any_driver_is_loaded(by_hand, tmp_path, change, message):
    exe = shutil.copy(by_hand.exe, tmp_path)
    if change:
        (tmp_path / "kernels.bin").write_bytes(change((by_hand.folder / "kernels.bin").read_bytes()))
    errors = run(exe, status=1, cwd=by_hand.folder).stderr
    assert message in errors and str(tmp_path / "kernels.bin") in errors
    assert "tried" not in errors


def test_an_old_runtime_is_read_in_its_own_layout_and_may_lack_optional_functions(by_hand, tmp_path):
    old = (by_hand.folder / "libby_hand_sim.so").read_bytes()
    for name in (b"hipGetDevicePropertiesR0600", b"hipRuntimeGetVersion", b"hipGetErrorName", b"hipEventRecord"):
        assert name in old
        old = old.replace(name, name.upper())
    (tmp_path / "old.so").write_bytes(old)
    settings = {
        "AOTPACK_HIP_LIBRARY": tmp_path / "old.so",
        "AOTPACK_SIM_DEVICES": "gfx1036/integrated,gfx1100",
        "AOTPACK_SIM_MAX_GRID": 2,
    }
    assert "(gfx1100)" in run(by_hand.exe, "--check", "--size", "R=300", env=settings).stdout
    assert "has no events" in run(by_hand.exe, "--bench", env=settings, status=1).stderr


def test_amds_own_runtime_has_every_function_that_we_need(by_hand):
    """conda-forge's HIP 6.3, which comes with the comgr that other tests use. It starts even with no GPU."""
    default = Path(__file__).parents[2] / ".tools" / "comgr" / "lib" / "libamd_comgr.so"
    runtime = Path(os.environ.get("AOTPACK_TEST_COMGR", default)).with_name("libamdhip64.so.6")
    assert f"{runtime}: HIP" in run(by_hand.exe, "--list", env={"AOTPACK_HIP_LIBRARY": runtime}).stdout
