"""torch.compile takes seconds per case, so processes compile side by side. Then they take turns on a quiet GPU."""

import contextlib
import os
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from . import measuring
from .process import Worker
from .registry import rehearsed
from .results import Case, Machine, Row


class Workers:
    def __init__(self, package: Path, count: int, rehearse: bool, seconds: float) -> None:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or each worker starts a pool of its own
        self._package, self._device, self._seconds = package, "cpu" if rehearse else "cuda", seconds
        self._workers = [Worker() for _ in range(count)]
        self._owners: dict[str, Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def prepare(self, cases: Sequence[Case]) -> None:
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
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
        row = worker.attempt(measuring.measure, *arguments, seconds=self._seconds)
        if isinstance(row, str):
            return Row(case, problem=row)
        worker.attempt(measuring.release, self._device, seconds=5)
        return row

    def _as_run(self, case: Case) -> Case:
        return case if self._device == "cuda" else rehearsed(case)
