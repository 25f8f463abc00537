"""Copies, the caller's stream and the list of GPUs, on a runtime that does its work as late as it may."""

import ctypes

import numpy as np
import pytest

from tests.runtime.client import DEVICE_FAULT, INVALID_ARGUMENT, NO_DEVICE, Failure, Library
from tests.runtime.stand_in import calls, install, leaks
from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

A = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_a_steady_stream_of_frames_allocates_nothing_and_waits_once_for_each(by_hand, machine, capfd):
    machine()
    with Library(by_hand).open("hip") as context:
        for rows in (90, 90, 31, 1, 90):
            capfd.readouterr()
            context("sum_rows", np.ones((rows, 14), np.float32)[:, ::2], 0, np.zeros(rows, np.float32))
        assert calls(capfd.readouterr().err) == {
            **{"hipGetDevice": 1, "hipSetDevice": 1, "hipStreamSynchronize": 1},
            **{"hipMemcpyAsync": 3, "hipModuleLaunchKernel": 2},  # the last copy is the serial number
        }


def test_a_tensor_larger_than_the_pinned_memory_goes_in_parts(by_hand, machine, capfd):
    machine()
    whole = np.random.default_rng(0).integers(0, 1 << 16, (1, 3, 23_000_003), np.uint16)
    src, back = whole[:, ::-1, 1:], np.zeros_like(whole)
    with Library(by_hand).open("hip") as context, context.resident(src) as resident:
        context("tensor_copy", back[:, ::-1, 1:], resident)
    assert np.array_equal(back[..., 1:], whole[..., 1:]) and not back[..., 0].any()
    made = calls(capfd.readouterr().err)
    assert made["hipMemcpyAsync"] == 6 + 1 + made["hipStreamSynchronize"]  # serial numbers go up, and back at each wait


def test_a_fault_in_a_kernel_leaves_host_outputs_as_they_were(by_hand, machine):
    machine()
    sums = np.full(3, 99, np.float32)
    with Library(by_hand).open("hip") as context, pytest.raises(Failure, match="out-of-bounds"):
        context("sum_rows", A, 4, sums)
    assert list(sums) == [99] * 3


@pytest.mark.parametrize("default", [False, True])
def test_calls_on_the_callers_stream_wait_only_for_host_memory(by_hand, machine, capfd, default):
    hip, sums = machine(), np.zeros(3, np.float32)
    stream = 0 if default else hip.get("hipStreamCreateWithFlags", 1)
    capfd.readouterr()
    with Library(by_hand).open("hip:0", stream) as context, context.resident(A) as a, context.resident(sums) as s:
        opening = capfd.readouterr().err
        context("sum_rows", a, 0, s)
        context("sum_rows", a, 1, s)
        calling = capfd.readouterr().err
        assert not {"hipStreamSynchronize", "hipMemcpyAsync"} & set(calls(calling))
        context("tensor_copy", sums, s)
        assert list(sums) == [3, 15, 27]
        context("sum_rows", a, 0, s)  # still queued when all is freed
    everything = opening + calling + capfd.readouterr().err
    assert not leaks(everything) and not {"hipStreamCreateWithFlags", "hipStreamDestroy"} & set(calls(everything))
    hip.call("hipStreamSynchronize", stream)


def test_a_fault_on_the_callers_stream_shows_at_the_wait(by_hand, machine):
    stream = machine().get("hipStreamCreateWithFlags", 1)
    with Library(by_hand).open("hip:0", stream) as context, context.resident(A) as a, context.resident(A[:, 0]) as s:
        context("sum_rows", a, 4, s)
        with pytest.raises(Failure, match="out-of-bounds") as failure:
            context("context_wait")
    assert failure.value.status == DEVICE_FAULT


@pytest.mark.parametrize("device", [None, "auto", "hip", "cpu"])
def test_a_stream_needs_its_gpu_named(by_hand, device):
    with pytest.raises(Failure, match="must name the GPU that the stream belongs to"), Library(by_hand).open(device, 0):
        pass


LISTER = """
#include <stdio.h>
#include "by_hand.h"
int main(void) {
  by_hand_gpu_t gpus[3] = {[2] = {.device = "spare"}};
  int32_t count = -1;
  const int status = by_hand_list_gpus(gpus, 2, &count, NULL);
  printf("%d %d %s", status, count, gpus[2].device);
  for (by_hand_gpu_t* gpu = gpus; gpu < gpus + 2 && count; ++gpu)
    printf("|%s,%s,%s,%d,%d,%d", gpu->device, gpu->name, gpu->target, (int)(gpu->memory >> 30), gpu->integrated,
           gpu->usable);
}
"""


def test_the_list_of_gpus_is_that_of_the_runtime_that_serves(by_hand, tmp_path):
    (tmp_path / "list.c").write_text(LISTER)
    run(tool("gcc"), f"-I{by_hand.folder}", tmp_path / "list.c", by_hand.library, "-o", tmp_path / "list")
    install(by_hand, tmp_path / "libamdhip64.so.7", prefix="NEWEST_HIP7")
    install(by_hand, tmp_path / "libamdhip64.so.6")
    settings = {"LD_LIBRARY_PATH": f"{tmp_path}:{by_hand.folder}", "NEWEST_HIP7_DEVICES": "gfx1201"}
    listed = run(tmp_path / "list", env={**settings, "AOTPACK_SIM_DEVICES": "gfx1035,gfx1100,gfx1031"}).stdout
    assert listed == "0 3 spare|hip:0,aotpack sim,gfx1035,64,1,0|hip:1,aotpack sim,gfx1100,64,0,1"


def test_with_no_gpu_the_list_says_what_was_tried_and_what_may_hide_one(by_hand, machine, monkeypatch):
    machine(DEVICES="none")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    library, count = Library(by_hand), ctypes.c_int32(-1)
    with pytest.raises(
        Failure, match=r"(?s)CUDA_VISIBLE_DEVICES is set to '99'.*runtime.so: HIP 6.2 lists no"
    ) as failure:
        library.call("list_gpus", None, 0, ctypes.byref(count))
    assert (failure.value.status, count.value) == (NO_DEVICE, 0)
    for arguments in ((None, 0, None), (None, 1, ctypes.byref(count)), (None, -1, ctypes.byref(count))):
        assert library.export("list_gpus")(*arguments, None) == INVALID_ARGUMENT
