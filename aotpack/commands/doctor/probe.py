"""A tiny package for this machine. Its exe meets the drivers in a process of its own, which may crash or hang."""

import os
import signal
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from aotpack.building.pipeline import build
from aotpack.toolchains.host import this_os

_SPEC = "inputs:\n  a: int32[N]\ncompute: b[i] = 3 * a[i] + 1\n"
_PATIENCE_SECONDS = 60.0


@dataclass(frozen=True)
class Outcome:
    output: str
    failed: bool
    accident: str | None = None  # "crashed (SIGSEGV)", where it didn't exit by itself


def build_probe(folder: Path, sim: bool) -> Path:
    """For every target, so that a GPU which it has no code for is one that aotpack doesn't know."""
    spec = folder / "probe.yaml"
    spec.write_text(_SPEC, encoding="ascii")
    return build(spec, folder / "out", gfx="all", os=this_os(), compiler="embedded", sim=sim).exe


def run_probe(exe: Path, *words: str, without: Collection[str] = ()) -> Outcome:
    """`without` names variables to unset. It writes to a file, since a driver's own child could hold a pipe open."""
    environment = {name: value for name, value in os.environ.items() if name not in without}
    log = exe.with_name(f"{os.urandom(4).hex()}.log")
    with log.open("wb") as file:
        child = subprocess.Popen([exe, *words], env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    try:
        accident = _accident(child.wait(_PATIENCE_SECONDS))
    except subprocess.TimeoutExpired:
        accident = f"hung for {_PATIENCE_SECONDS:g} s"
    finally:
        child.kill()  # with no wait: a process that is stuck inside the kernel's driver never ends
    output = log.read_text(encoding="utf-8", errors="replace").rstrip()
    return Outcome(output, child.returncode != 0, accident)


def _accident(status: int) -> str | None:
    if status in (0, 1, 2):
        return None
    if -status in signal.Signals.__members__.values():
        return f"crashed ({signal.Signals(-status).name})"
    return f"crashed (status {status:#x})"
