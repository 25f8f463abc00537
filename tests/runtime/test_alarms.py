"""An index that is read from data, and out of range, fails the call."""

import numpy as np
import pytest

import aotpack
from tests.runtime.client import OUT_OF_RANGE, Failure, Library, tensor
from tests.runtime.stand_in import calls, leaks

pytestmark = pytest.mark.slow

TABLE = np.float32([10, 20, 30])
GOOD, HIGH, LOW = np.int32([2, 0]), np.int32([1, 3]), np.int32([-1, 1])


def first_row(whole):
    shape = (1, *whole.owner.shape[1:])
    return tensor(whole.owner, data=whole.data, device_type=whole.device_type, shape=shape)


@pytest.mark.parametrize("spare_alarms", [0, 3000])
def test_the_call_fails_with_its_outputs_as_they_were_and_the_next_one_succeeds(by_hand, device, spare_alarms):
    with Library(by_hand).open(device) as context:
        for at, message in [(HIGH, "'table' is read past its end"), (LOW, "'table' is read below its start")] * 5:
            found = np.float32([98, 99])
            with pytest.raises(Failure) as failure:
                context("look_up", TABLE, at, spare_alarms, found)
            assert (failure.value.status, str(failure.value), list(found)) == (OUT_OF_RANGE, message, [98, 99])
            context("look_up", TABLE, GOOD, spare_alarms, found)
            assert list(found) == [30, 10]


def test_alarms_beyond_the_last_flag_share_it(by_hand):
    with Library(by_hand).open("sim") as context, pytest.raises(Failure, match="an index that was read from data"):
        context("look_up", TABLE, HIGH, 16400, np.zeros(2, np.float32))


def test_python_raises_an_argument_error(by_hand, device):
    with aotpack.load(by_hand.folder, device=device) as library, pytest.raises(aotpack.ArgumentError, match="past its"):
        library.look_up(TABLE, HIGH)


@pytest.mark.parametrize("wait", ["context_wait", "a call with a host tensor"])
def test_a_queued_call_reports_it_at_the_next_wait_that_is_the_callers(by_hand, machine, capfd, wait):
    stream, on_host = machine().get("hipStreamCreateWithFlags", 1), np.float32([98, 99])
    capfd.readouterr()
    with (
        Library(by_hand).open("hip:0", stream) as context,
        context.resident(TABLE) as table,
        context.resident(GOOD) as good,
        context.resident(on_host) as found,
    ):
        with context.resident(HIGH) as high, context.resident(np.ones((2, 2), np.float32)) as a:
            context("look_up", table, high, 0, found)
            context("sum_rows", first_row(a), 0, first_row(found))
            context("sum_rows", a, 0, found)  # growing the scratch memory waits, and so does freeing a tensor
        context("look_up", table, good, 0, found)
        with pytest.raises(Failure, match="past its end\n  by one of the calls that were queued"):
            context("context_wait") if wait == "context_wait" else context("look_up", table, good, 0, on_host)
        assert list(on_host) == [98, 99]
        context("look_up", table, good, 0, on_host)
        assert list(on_host) == [30, 10]
    assert not leaks(capfd.readouterr().err)


def test_good_calls_queue_only_their_kernels_and_one_copy_at_the_wait(by_hand, machine, capfd):
    machine()
    with (
        Library(by_hand).open("hip:0", 0) as context,
        context.resident(TABLE) as table,
        context.resident(GOOD) as good,
        context.resident(TABLE[:2]) as found,
    ):
        for _ in range(2):
            capfd.readouterr()
            for _ in range(3):
                context("look_up", table, good, 5, found)
            context("context_wait")
        assert calls(capfd.readouterr().err) == {
            **{"hipGetDevice": 4, "hipSetDevice": 4},
            **{"hipModuleLaunchKernel": 3, "hipMemcpyAsync": 1, "hipStreamSynchronize": 1},
        }
