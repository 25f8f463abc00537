"""How HIP fails under Windows: in silence, for good, and by gathering launches until the watchdog fires."""

import numpy as np
import pytest

from tests.runtime.client import DEVICE_FAULT, Failure, Library
from tests.runtime.stand_in import calls

pytestmark = pytest.mark.slow

A = np.arange(12, dtype=np.float32).reshape(3, 4)


def assert_lost(action, message):
    with pytest.raises(Failure, match=f"(?s){message}.*restart the program") as failure:
        action()
    assert failure.value.status == DEVICE_FAULT and "install" not in str(failure.value)


# https://github.com/ROCm/MIOpen/issues/3735
@pytest.mark.parametrize("good_frames", [0, 1, 8])
def test_a_wait_that_succeeds_after_a_reset_gives_no_earlier_frame(by_hand, machine, good_frames):
    machine(FAIL=f"hipModuleLaunchKernel:{2 * good_frames + 1}:dropped")
    sums = np.zeros(3, np.float32)
    with Library(by_hand).open("hip") as context:
        for _ in range(good_frames):
            context("sum_rows", A, 0, sums)
        sums[:] = 99
        assert_lost(lambda: context("sum_rows", A, 0, sums), "its work was dropped")
        assert_lost(lambda: context("sum_rows", A, 0, sums), "failed earlier")
    with Library(by_hand).open("hip") as context:
        assert_lost(lambda: context("sum_rows", A, 0, sums), "its work was dropped")
    assert list(sums) == [99] * 3


@pytest.mark.parametrize("stream", [None, 0])
def test_a_silent_reset_fails_a_call_whose_tensors_are_all_on_the_device(by_hand, machine, stream):
    machine(FAIL="hipModuleLaunchKernel:1:dropped")
    with Library(by_hand).open("hip:0", stream) as context, context.resident(A) as a, context.resident(A[:, 0]) as s:
        assert_lost(lambda: (context("sum_rows", a, 0, s), context("context_wait")), "its work was dropped")


@pytest.mark.parametrize("spare_alarms", [0, 3000])
def test_a_silent_reset_is_seen_beside_any_number_of_alarms(by_hand, machine, spare_alarms):
    machine(FAIL="hipModuleLaunchKernel:2:dropped")
    arguments = (A[0], np.int32([1]), spare_alarms, np.zeros(1, np.float32))
    with Library(by_hand).open("hip") as context:
        context("look_up", *arguments)
        assert_lost(lambda: context("look_up", *arguments), "its work was dropped")


@pytest.mark.parametrize("code", [700, 999])
def test_after_a_final_fault_the_user_is_told_to_restart_and_not_to_install_a_driver(by_hand, machine, code):
    machine(FAIL=f"hipStreamSynchronize:1:{code}:final")
    with Library(by_hand).open("auto") as context:
        assert_lost(lambda: context("sum_rows", A, 0, np.zeros(3, np.float32)), f"{code}")
    assert_lost(Library(by_hand).open("auto").__enter__, "failed earlier in this process")


def test_a_fault_that_other_code_in_the_process_caused_is_told_apart_from_a_missing_driver(by_hand, machine):
    machine(FAIL="1:719:final")
    assert_lost(Library(by_hand).open("auto").__enter__, "failed earlier in this process")


@pytest.mark.parametrize(("rows", "count", "submissions"), [(400_000, 2, 2), (3, 20, 3)])
def test_queued_calls_do_not_add_up_in_one_submission(by_hand, machine, capfd, rows, count, submissions):
    machine(DEVICES="gfx1031/integrated", SUBMISSION=2**20)  # 2 compute units
    ones, sums = np.ones((rows, 1), np.float32), np.zeros(rows, np.float32)
    with Library(by_hand).open("hip:0", 0) as context, context.resident(ones) as a, context.resident(sums) as s:
        for _ in range(count):
            context("sum_rows", a, 0, s)
        context("tensor_copy", sums, s)
    assert sums.all() and calls(capfd.readouterr().err)["hipStreamQuery"] == submissions - 1
