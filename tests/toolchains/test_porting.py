import sys

import pytest

from aotpack.toolchains.porting import spinlock_warnings
from tests.support.tools import run


@pytest.mark.parametrize(
    "loop",
    [
        "while (atomicCAS(lock, 0, 1) != 0);",
        "while (atomicCAS(&locks[hash(i, j)], 0u, 1u)) {}",
        "while (0 != atomicExch((int*)lock, 1)) { __nanosleep(8); }",
        "do {} while (atomicCAS(lock, UNLOCKED, LOCKED));",
        "do { old = atomicCAS_block(&self->mutex, 0, 1); } while (old);",
        "while (true) { if (atomicCAS(lock, 0, 1) == 0) break; }",
        "for (int i = 0; i < n; ++i) { while (atomicCAS(lock + i, 0, 1)) {} work(); atomicExch(lock + i, 0); }",
        "if (threadIdx.x == 0) start(); while (atomicCAS(lock, 0, 1));",
    ],
)
def test_a_spinlock_is_reported_at_its_line(loop):
    (warning,) = spinlock_warnings("k.cu", f"/* one\n two */ void f() {{\n{loop}\nwork(); atomicExch(lock, 0); }}")
    assert warning.startswith("k.cu:3: warning: this spinlock never ends on AMD")
    assert "aotpack::with_lock" in warning


@pytest.mark.parametrize(
    "code",
    [
        "do { assumed = old; old = atomicCAS(address, assumed, assumed + 1); } while (old != assumed);",
        "while (!done) { if (atomicCAS(lock, 0, 1) == 0) { work(); atomicExch(lock, 0); done = true; } }",
        "do { if ((mine = !atomicExch(&locks[i], 1))) { work(); locks[i] = 0; } } while (!mine);",
        "while (atomicCAS(&taken[slot], 0, 1)) slot = (slot + 1) % n;",
        "for (int i = 0; i < n; ++i) if (atomicCAS(&seen[edges[i]], 0, 1) == 0) push(i);",
        "for (int i = 0; i < n; ++i) { if (!atomicExch(first, 1)) count(); }",
        "while (more()) { atomicExch(flag, 1); }",
        "if (threadIdx.x == 0) { while (atomicCAS(lock, 0, 1)) {} work(); }",
        "if (atomicCAS(lock, 0, 1) == 0) work();",
        '// while (atomicCAS(lock, 0, 1));\nputs("while (atomicCAS(lock, 0, 1));");',
    ],
)
def test_loops_that_end_are_not(code):
    assert spinlock_warnings("k.cu", f"void f() {{ {code} }}") == []


@pytest.mark.slow
def test_a_build_warns_of_a_spinlock_in_a_header(tmp_path):
    (tmp_path / "mutex.h").write_text("__device__ void take(int* lock) {\n  while (atomicCAS(lock, 0, 1)) {}\n}\n")
    (tmp_path / "k.cu").write_text('#include "mutex.h"\n__global__ void k(int* lock) { take(lock); }\n')
    done = run(sys.executable, "-m", "aotpack", "compile", "k.cu", "out", "--gfx", "gfx1031", cwd=tmp_path)
    assert "mutex.h:2: warning: this spinlock" in done.stdout + done.stderr
