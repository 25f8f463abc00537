"""A whole program on a driver that gathers launches, and is reset in silence, as under Windows."""

import pytest

import aotpack
from tests.support.tools import run

pytestmark = pytest.mark.slow

SOURCE = """
#include <hip/hip_runtime.h>
#include <stdio.h>

__global__ void count(int* total) { atomicAdd(total, 1); }

int main() {
  int *total, seen = -1;
  hipEvent_t event;
  hipMalloc(&total, sizeof(int));
  hipMemset(total, 0, sizeof(int));
  hipEventCreate(&event);
  hipDeviceSynchronize();
  for (int launch = 0; launch < 40; ++launch) count<<<1, 4>>>(total);
  hipEventRecord(event);
  for (int round = 0; round < 3; ++round) {
    printf("%d ", hipEventSynchronize(event));
    printf("%d ", hipEventQuery(event));
    printf("%d ", hipStreamQuery(nullptr));
    printf("%d ", hipStreamSynchronize(nullptr));
    printf("%d ", hipDeviceSynchronize());
    printf("%d ", hipMemcpy(&seen, total, sizeof seen, hipMemcpyDeviceToHost));
  }
  printf("%d", seen);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resets")
    (folder / "count.hip").write_text(SOURCE)
    package = aotpack.build(folder / "count.hip", folder / "out", gfx="gfx1031", os="linux", sim=True)
    return lambda **settings: run(package.exe, env={"AOTPACK_DEVICE": "sim", **settings}).stdout.split()


def test_every_wait_and_query_fails_once_work_is_dropped(program):
    assert program(AOTPACK_SIM_FAIL="hipModuleLaunchKernel:5:dropped") == ["719"] * 18 + ["-1"]


def test_a_submission_has_at_most_16_launches(program):
    assert program(AOTPACK_SIM_SUBMISSION=16 * 4, AOTPACK_SIM_DEFER=1) == ["0"] * 18 + ["160"]
    assert program(AOTPACK_SIM_SUBMISSION=16 * 4 - 1) == ["719"] * 18 + ["-1"]
