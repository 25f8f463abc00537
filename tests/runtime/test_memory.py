"""The pool keeps memory between calls, and gives it back before any call runs out."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.runtime.client import OUT_OF_MEMORY, OUT_OF_RANGE, Failure, Library

pytestmark = pytest.mark.slow

MEMORY = 1 << 20
MOST = np.ones(MEMORY // 4 * 2 // 3, np.float32)  # two of these don't fit
NOTHING = np.zeros(0, np.int32), 0, np.zeros(0, np.float32)


@pytest.fixture(params=[None, 0], ids=["own streams", "the caller's stream"])
def small_gpu(by_hand, machine, request):
    machine(MEMORY=MEMORY, TRACE="")
    with Library(by_hand).open("hip:0", request.param) as context:
        yield context


def test_a_tensor_gets_the_memory_that_an_earlier_call_copied_to(small_gpu):
    small_gpu("look_up", MOST, *NOTHING)
    back = np.zeros_like(MOST)
    with small_gpu.resident(MOST) as resident:
        small_gpu("tensor_copy", back, resident)
    assert back.all()


def test_a_call_gets_the_scratch_memory_of_another_function(small_gpu):
    rows = len(MOST) // 2
    small_gpu("sum_rows", np.ones((rows, 0), np.float32), 0, np.zeros(rows, np.float32))
    found = np.zeros(1, np.float32)
    small_gpu("look_up", MOST, np.int32([7]), 0, found)
    assert found == 1


def test_calls_that_fit_only_one_at_a_time_take_turns(small_gpu):
    def work(number):
        found = np.zeros(1, np.float32)
        small_gpu("look_up", MOST * number, np.int32([number]), 0, found)
        return found[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == list(range(64))


def test_a_call_that_cannot_fit_fails_and_keeps_nothing(by_hand, machine):
    hip = machine(MEMORY=MEMORY)
    with Library(by_hand).open("hip") as context:
        for _ in range(2):
            with pytest.raises(Failure, match="cannot allocate") as failure:
                context("look_up", MOST, MOST.view(np.int32), 0, MOST.copy())
            assert failure.value.status == OUT_OF_MEMORY
            hip.call("hipFree", hip.get("hipMalloc", MOST.nbytes))


def test_giving_memory_back_loses_no_queued_calls_alarm(by_hand, machine):
    machine(MEMORY=MEMORY)
    with Library(by_hand).open("hip:0", 0) as context, context.resident(np.int32([1])) as at:
        with context.resident(MOST[:1]) as table, context.resident(MOST[:1]) as found:
            context("look_up", MOST, *NOTHING)
            context("look_up", table, at, 0, found)
        with pytest.raises(Failure) as failure, context.resident(MOST):
            pass
    assert failure.value.status == OUT_OF_RANGE
