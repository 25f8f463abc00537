"""Launchers on a driver that is reset in silence, as under Windows."""

import ctypes

import numpy as np
import pytest

import aotpack
from tests.runtime.client import DEVICE_FAULT, Failure, Library

pytestmark = pytest.mark.slow


def test_a_launch_whose_work_was_dropped_fails(package, monkeypatch):
    monkeypatch.setenv("AOTPACK_SIM_FAIL", "hipModuleLaunchKernel:1:dropped")
    with aotpack.load(package, "sim") as library, pytest.raises(aotpack.DeviceFaultError, match="work was dropped"):
        library.place[1, 2](library.upload(np.zeros(2, np.int32)))


def test_so_does_a_wait_for_a_stream(package, monkeypatch, tmp_path):
    runtime = tmp_path / "runtime.so"
    runtime.write_bytes(next(package.folder.glob("*_sim.so")).read_bytes())
    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(runtime))
    monkeypatch.setenv("AOTPACK_SIM_FAIL", "hipMemcpyAsync:3:dropped")
    stream = ctypes.c_void_p()
    with Library(package).open("hip") as context:
        context("stream_create", ctypes.byref(stream))
        context("stream_wait", stream)
        with pytest.raises(Failure, match="work was dropped") as failure:
            context("stream_wait", stream)
    assert failure.value.status == DEVICE_FAULT
