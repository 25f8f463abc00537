"""A clock for a Linux program that moves only when it's read, so that the times which it reports are counts."""

from tests.support.tools import run, tool

_SOURCE = """
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec* now) {
  static long milliseconds;
  milliseconds += STEP;
  *now = (struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000};
  return 0;
}
"""


def counting_clock(folder, step_ms):
    """The environment in which a program has that clock."""
    (folder / "clock.c").write_text(_SOURCE)
    run(tool("gcc"), "-shared", "-fPIC", f"-DSTEP={step_ms}", "clock.c", "-o", "clock.so", cwd=folder)
    return {"LD_PRELOAD": folder / "clock.so"}


def steps(count):
    """C++ statements that take so many of its steps."""
    declaration = 'int read_clock(int, long long*) __asm__("clock_gettime");'
    return f"{declaration} for (long long i = 0, now[2]; i < {count}; ++i) read_clock(1, now);" if count else ""
