"""torch.compile takes seconds per case, so processes compile side by side. Then they take turns on a quiet GPU."""

import contextlib
import multiprocessing
import os
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

from . import measuring
from .registry import rehearsal_sizes
from .results import Case, Machine, Row

Result = TypeVar("Result")


class _Worker:
    """A process, which starts at its first job."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def do(self, job: Callable[..., Result], *arguments: object, seconds: float | None = None) -> Result:
        return self._pool.submit(job, *arguments).result(seconds)

    def stop(self) -> None:
        """At once, even in a kernel that never ends. The next job has a new process."""
        for process in self._pool._processes.values():
            process.kill()
        self._pool.shutdown()
        self._pool = _Worker()._pool


class Workers:
    def __init__(self, package: Path, count: int, rehearse: bool, seconds: float) -> None:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or each worker starts a pool of its own
        self._package, self._device, self._seconds = package, "cpu" if rehearse else "cuda", seconds
        self._workers = [_Worker() for _ in range(count)]
        self._owners: dict[str, _Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def prepare(self, cases: Sequence[Case]) -> None:
        idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def on_idle_worker(case: Case) -> None:
            worker = self._owners[repr(case)] = idle.get()
            with contextlib.suppress(Exception):  # it fails again in `measure`, which reports it
                worker.do(measuring.prepare, self._package, self._device, self._as_run(case))
            idle.put(worker)

        # By name, so that no program's compiles are all left to the end.
        with ThreadPoolExecutor(len(self._workers)) as threads:
            threads.map(on_idle_worker, sorted(cases, key=lambda case: case.name))

    def machine(self) -> Machine:
        return self._workers[0].do(measuring.machine, self._device)

    def measure(self, case: Case, machine: Machine) -> Row:
        """With the peers, if they were prepared. A case that fails, crashes or hangs costs no other."""
        worker, with_peers = self._owners.get(repr(case), self._workers[0]), repr(case) in self._owners
        arguments = self._package, self._device, self._as_run(case), machine.copy_rate, with_peers
        try:
            row = worker.do(measuring.measure, *arguments, seconds=self._seconds)
        except Exception as error:
            row = Row(case, problem=f"{type(error).__name__}: {error}")
        try:
            worker.do(measuring.release, self._device, seconds=5)
        except Exception:
            worker.stop()
        return row

    def _as_run(self, case: Case) -> Case:
        return case if self._device == "cuda" else replace(case, sizes=rehearsal_sizes(case))
