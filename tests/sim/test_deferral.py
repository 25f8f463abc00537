"""AOTPACK_SIM_DEFER must expose a missing wait, and must keep each order that HIP promises."""

import ctypes

import pytest

from tests.sim.hip import TO_HOST, HipError

NON_BLOCKING = 1


class Cell:
    """A byte on the device, and a pinned one that it can be read into without waiting."""

    def __init__(self, hip):
        self.hip, self.device, self.pinned = hip, hip.zeros(1), hip.get("hipHostMalloc", 1, 0)
        self.seen = ctypes.c_uint8.from_address(self.pinned)

    def write(self, value, stream):
        self.hip.call("hipMemsetAsync", self.device, value, 1, stream)

    def read(self, stream, wait=True):
        self.hip.call("hipMemcpyAsync", self.pinned, self.device, 1, TO_HOST, stream)
        if wait:
            self.hip.call("hipStreamSynchronize", stream)
        return self.seen.value


@pytest.fixture
def late(fresh_hip):
    return fresh_hip(DEFER=1).use("gfx1031")


@pytest.mark.parametrize(
    ("writer", "reader", "ordered"),
    [
        ("plain", "plain", True),
        ("default", "plain", True),
        ("plain", "default", True),
        ("plain", "other", False),
        ("default", "free", False),
        ("free", "default", False),
    ],
)
def test_streams_are_ordered_only_where_hip_promises_it(late, writer, reader, ordered):
    flags = {"plain": 0, "other": 0, "free": NON_BLOCKING}
    streams = {"default": 0, **{name: late.get("hipStreamCreateWithFlags", flag) for name, flag in flags.items()}}
    cell, in_order = Cell(late), set()
    for value in range(1, 200):
        cell.write(value, streams[writer])
        in_order.add(cell.read(streams[reader]) == value)
        late.call("hipStreamSynchronize", streams[writer])
    assert in_order == ({True} if ordered else {True, False})


def test_pinned_memory_is_written_late_and_pageable_memory_at_once(late):
    cell, pageable = Cell(late), ctypes.c_uint8()
    cell.write(7, 0)
    assert cell.read(0, wait=False) != 7
    late.call("hipMemcpyAsync", ctypes.addressof(pageable), cell.device, 1, TO_HOST, 0)
    assert (pageable.value, cell.seen.value) == (7, 7)


def test_a_launch_keeps_its_arguments_and_its_module(late):
    out = late.zeros(2)
    late.launch("poke", 1, 1, out, 1)
    with pytest.raises(HipError, match="still queued"):
        late.call("hipModuleUnload", late.module)
    assert [bool(value) for value in late.download(out, 2)] == [False, True]


def test_a_lost_device_drops_its_work_and_fails_until_hip_is_started_again(fresh_hip):
    hip = fresh_hip(DEFER=1, FAIL="hipStreamSynchronize:1:702:lost").use("gfx1031")
    cell = Cell(hip)
    for call in (lambda: cell.write(7, 0) or cell.read(0), lambda: hip.get("hipMalloc", 1)):
        with pytest.raises(HipError, match=r"^702"):
            call()
    hip.call("hipInit", 0)
    assert cell.read(0) == 0


def test_a_final_fault_outlasts_starting_hip_again(fresh_hip):
    hip = fresh_hip(FAIL="hipStreamSynchronize:1:719:final")
    for function in ("hipStreamSynchronize", "hipInit", "hipSetDevice"):
        with pytest.raises(HipError, match=r"^719"):
            hip.call(function, 0)


@pytest.mark.parametrize(("between", "seen"), [(None, 0), ("hipStreamQuery", 7), ("256 commands", 7)])
def test_launches_that_add_up_in_one_submission_reset_the_device_in_silence(fresh_hip, between, seen):
    hip = fresh_hip(SUBMISSION=1).use("gfx1031")
    cell, out = Cell(hip), hip.zeros(2)
    cell.read(0)
    hip.launch("poke", 1, 1, out, 1)
    if between == "hipStreamQuery":
        hip.call(between, 0)
    for _ in range(255 if between == "256 commands" else 0):
        cell.write(0, 0)
    hip.launch("poke", 1, 1, out, 1)
    cell.write(7, 0)
    assert cell.read(0) == seen


@pytest.mark.parametrize("waits", [True, False])
def test_a_stream_that_waits_for_an_event_follows_what_came_before_it(late, waits):
    writer, reader = (late.get("hipStreamCreateWithFlags", NON_BLOCKING) for _ in range(2))
    cell, event, in_order = Cell(late), late.get("hipEventCreateWithFlags", 0), set()
    for value in range(1, 100):
        cell.write(value, writer)
        late.call("hipEventRecord", event, writer)
        if waits:
            late.call("hipStreamWaitEvent", reader, event, 0)
        in_order.add(cell.read(reader) == value)
    assert (in_order == {True}) == waits


def test_queries_say_not_ready_until_the_work_and_its_callback_are_done(late):
    stream, event = late.get("hipStreamCreateWithFlags", NON_BLOCKING), late.get("hipEventCreateWithFlags", 0)
    calls, answers = [], set()
    callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int, ctypes.c_int64)(lambda *words: calls.append(words))
    for turn in range(20):
        late.call("hipStreamAddCallback", stream, callback, turn, 0)
        late.call("hipEventRecord", event, stream)
        for query, handle in [("hipStreamQuery", stream), ("hipEventQuery", event)]:
            while code := late.library[query](ctypes.c_int64(handle)):
                answers.add(code)
            assert calls == [(stream, 0, each) for each in range(turn + 1)]
    assert answers == {600}
