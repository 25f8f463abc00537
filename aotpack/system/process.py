"""Runs compilers: without a shell, and no more at once than there are processors."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from aotpack.errors import BuildError

PROCESSORS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# These would change a compiler's output behind the cache's back.
_STEERING_VARIABLES = frozenset(
    """
    CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH INCLUDE LIB LINK _LINK_ CCC_OVERRIDE_OPTIONS HCC_AMDGPU_TARGET
    HIPCC_COMPILE_FLAGS_APPEND HIPCC_LINK_FLAGS_APPEND HIPCC_VERBOSE HIP_COMPILER HIP_RUNTIME HIP_PATH ROCM_PATH
    """.split()  # noqa: SIM905
)
# Clang leaves temporary folders behind, and takes each % in a temporary path for a place to put a random letter.
_TEMPORARY_FOLDER = dict.fromkeys(("TMPDIR", "TMP"), ".")


class _Programs:
    def __init__(self) -> None:
        self.slots = threading.BoundedSemaphore(PROCESSORS)
        self.running: set[subprocess.Popen[bytes]] = set()
        self.are_stopped = False


_programs = _Programs()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_programs.__init__)  # type: ignore[misc]  # no thread would free the slots


def stop_all() -> None:
    """For a process that is ending: every `run`, now and later, fails at once."""
    _programs.are_stopped = True
    for program in list(_programs.running):
        program.kill()


def run(command: Sequence[str | Path], folder: Path, failure: str, environment: Mapping[str, str] | None = None) -> str:
    """Runs a program in `folder` and returns all that it printed. `failure` heads the error if it fails."""
    inherited = {name: value for name, value in os.environ.items() if name not in _STEERING_VARIABLES}
    variables = {**inherited, **_TEMPORARY_FOLDER, **(environment or {})}
    try:
        with _programs.slots:
            status, printed = _communicate(command, folder, variables)
    except OSError as problem:
        raise BuildError(f"{failure}: can't run {command[0]}: {problem.strerror}") from None
    output = printed.decode("utf-8", "replace").replace("\r\n", "\n").rstrip()
    if status != 0:
        raise BuildError(f"{failure}:\n{output or f'{command[0]} ended with status {status}'}")
    return output


def _communicate(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> tuple[int, bytes]:
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as program:
        _programs.running.add(program)
        try:
            if _programs.are_stopped:
                program.kill()
            printed = program.communicate()[0]
        except BaseException:
            program.kill()
            raise
        finally:
            _programs.running.discard(program)
    return program.returncode, printed
