"""Each case is a kernel on a line of its own, so that one compile serves them all."""

import re
import sys

import pytest

from aotpack.handwritten.spinlocks import spinlock_warnings
from aotpack.handwritten.survey import survey
from aotpack.handwritten.units import Settings
from aotpack.targets import select_targets
from tests.support.tools import run

pytestmark = pytest.mark.slow

HEAD = """\
#include <aotpack/lock.h>
#define WORK ++data[1]; __threadfence()
#define AND_LET_GO WORK; atomicExch(lock, 0);
struct Mutex { int* word; };
__device__ void take(int* lock);
"""
HANGING = [
    "while (atomicCAS(lock, 0, 1) != 0); AND_LET_GO",
    "while (atomicCAS(&lock[data[threadIdx.x] % n], 0, threadIdx.x + 1)) {} AND_LET_GO",
    "while (0 != atomicExch(lock, 1)) { __nanosleep(8); } AND_LET_GO",
    "for (int pause = 8; atomicCAS(lock, 0, 1); pause *= 2) __nanosleep(pause); AND_LET_GO",
    "int old; do { old = atomicCAS_block(mutex->word, 0, 1); } while (old); AND_LET_GO",
    "while (true) { if (atomicCAS(lock, 0, 1) == 0) break; } AND_LET_GO",
    "do { while (*(volatile int*)lock) {} } while (atomicCAS(lock, 0, 1)); AND_LET_GO",
    "for (int i = 0; i < n; ++i) { while (atomicCAS(lock + i, 0, 1)) {} WORK; atomicExch(lock + i, 0); }",
    "for (int i = 0; i < n; ++i) { while (atomicCAS(lock, 0, 1)) {} AND_LET_GO }",
    "if (threadIdx.x == 0) data[0] = 1; while (atomicCAS(lock, 0, 1)); AND_LET_GO",
    "if (data[threadIdx.x] == 0) { while (atomicCAS(lock, 0, 1)); AND_LET_GO }",
    "auto got = [&] { return !atomicCAS(lock, 0, 1); }; while (!got()) {} AND_LET_GO",
    "[&] { for (int i = 0; i < n; ++i) data[i] *= data[1]; }(); while (atomicCAS(lock, 0, 1)); AND_LET_GO",
    # The optimiser moves the work out of this loop.
    "for (bool done = false; !done;) if (atomicCAS(lock, 0, 1) == 0) { AND_LET_GO done = true; }",
]
ENDING = [
    "aotpack::with_lock(lock, [&] { WORK; });",
    "int old = *data, seen; do { seen = old; old = atomicCAS(data, seen, seen * 3); } while (old != seen);",
    "int slot = threadIdx.x; while (atomicCAS(&lock[slot], 0, 1)) slot = (slot + 1) % n; data[slot] = 1;",
    "for (int i = 0; i < n; ++i) if (atomicCAS(&lock[data[i]], 0, 1) == 0) data[i] = 0;",
    "for (int i = 0; i < n; ++i) if (!atomicExch(lock, 1)) { AND_LET_GO break; }",
    "while (*(volatile int*)data) atomicExch(lock, 1);",
    "if (threadIdx.x == 0) { while (atomicCAS(lock, 0, 1)) {} AND_LET_GO }",
    "if (threadIdx.x % 32 == 0 && n > 3) { take(lock); AND_LET_GO }",
    "if (threadIdx.x) return; take(lock); AND_LET_GO",
    "if (atomicCAS(lock, 0, 1) == 0) { AND_LET_GO }",
]


def warned(folder, text, gfx="gfx1031"):
    (folder / "k.cu").write_text(HEAD + text)
    (folder / "take.cu").write_text("__device__ void take(int* lock) { while (atomicCAS(lock, 0, 1)) {} }")
    found = survey([folder / "k.cu", folder / "take.cu"], Settings("linux", folder), select_targets(gfx)[0])
    return [re.search(r"\w+\.cu:\d+", warning)[0] for warning in spinlock_warnings(found)]


def kernels(cases):
    head = "__global__ void k{}(int* lock, int* data, int n, Mutex* mutex)"
    return "".join(f"{head.format(number)} {{ {case} }}\n" for number, case in enumerate(cases))


def test_just_the_loops_that_hang_are_reported_at_their_lines(tmp_path):
    first = HEAD.count("\n") + 1
    assert warned(tmp_path, kernels(HANGING + ENDING)) == [f"k.cu:{first + at}" for at in range(len(HANGING))]


@pytest.mark.parametrize(("gfx", "places"), [("gfx90a", ["take.cu:1"]), ("sm_75", [])])
def test_a_lock_in_another_source_is_reported_for_amd_alone(tmp_path, gfx, places):
    assert warned(tmp_path, kernels(["take(lock); AND_LET_GO"]), gfx) == places


def test_a_build_warns_of_a_spinlock_in_a_header(tmp_path):
    (tmp_path / "mutex.h").write_text("__device__ void take(int* lock) {\n  while (atomicCAS(lock, 0, 1)) {}\n}\n")
    (tmp_path / "k.cu").write_text('#include "mutex.h"\n__global__ void k(int* lock) { take(lock); }\n')
    done = run(sys.executable, "-m", "aotpack", "compile", "k.cu", "out", "--gfx", "gfx1031", cwd=tmp_path)
    assert f"{tmp_path / 'mutex.h'}:2: warning: this spinlock never ends on AMD" in done.stdout + done.stderr
    assert "aotpack::with_lock" in done.stdout + done.stderr
