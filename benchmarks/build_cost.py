"""Times `aotpack build` of unsharp, and fails where it is over budget. Linux only: memory is read from /proc."""

import compileall
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import aotpack

SPEC = Path(__file__).parent / "workloads" / "unsharp.yaml"
_RUNS = 5
_MAX_MEGABYTES = 500
_MAX_DLL_KILOBYTES = 200


@dataclass(frozen=True)
class Case:
    label: str
    gfx: str
    warm: bool
    max_seconds: float


CASES = (
    Case("One target, empty cache", "gfx1031", warm=False, max_seconds=5),
    Case("One target, warm", "gfx1031", warm=True, max_seconds=1),
    Case("All of `radeon`, empty cache", "radeon", warm=False, max_seconds=20),
)


def main() -> int:
    # As pip does on installing. Under PYTHONDONTWRITEBYTECODE, a clone would compile its modules in every build.
    compileall.compile_dir(Path(aotpack.__file__).parent, quiet=1)
    print("| Build | Time, s | Memory, MB | DLL, kB |\n|---|--:|--:|--:|")
    within_budget = True
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # This run also warms the cache. Sampling slows a build, so it isn't timed.
            megabytes = _peak_megabytes(_start(case, folder))
            seconds = statistics.median(_seconds(case, folder) for _ in range(_RUNS))
            kilobytes = (folder / "out" / "unsharp.dll").stat().st_size / 1e3
        print(f"| {case.label} | {seconds:.2f} | {megabytes:.0f} | {kilobytes:.0f} |", flush=True)
        within_budget &= seconds <= case.max_seconds and megabytes < _MAX_MEGABYTES
        within_budget &= case.gfx == "radeon" or kilobytes < _MAX_DLL_KILOBYTES
    return 0 if within_budget else 1


def _start(case: Case, folder: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "aotpack", "build", str(SPEC), str(folder / "out")]
    return subprocess.Popen(
        [*command, "--gfx", case.gfx, "--compiler", "embedded"],
        env={**os.environ, "AOTPACK_CACHE": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _seconds(case: Case, folder: Path) -> float:
    shutil.rmtree(folder / "out")
    if not case.warm:
        shutil.rmtree(folder / "cache")
    start = time.perf_counter()
    if _start(case, folder).wait() != 0:
        sys.exit(f"the build failed: {case.label}")
    return time.perf_counter() - start


def _peak_megabytes(build: subprocess.Popen[bytes]) -> float:
    peak = 0
    while build.poll() is None:
        peak = max(peak, _resident_pages(build.pid))
        time.sleep(0.005)
    return peak * os.sysconf("SC_PAGE_SIZE") / 1e6


def _resident_pages(pid: int) -> int:
    """Of a process and all below it. Pages that they share count each time."""
    pages = 0
    with contextlib.suppress(OSError):  # it has just ended
        pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            pages += sum(_resident_pages(int(child)) for child in children.read_text().split())
    return pages


if __name__ == "__main__":
    sys.exit(main())
