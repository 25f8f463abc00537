"""torch.compile takes seconds per case, so processes compile side by side. Then they take turns on a quiet GPU."""

import contextlib
import multiprocessing
import os
import queue
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Self

from . import measuring
from .results import Case, Machine, Row

_REHEARSAL_SIZE = 24


class Workers:
    def __init__(self, package: Path, count: int, rehearse: bool) -> None:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or each worker starts a pool of its own
        self._package, self._device = package, "cpu" if rehearse else "cuda"
        self._workers = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(count)]
        self._owners: dict[str, ProcessPoolExecutor] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ThreadPoolExecutor(len(self._workers)) as threads:
            threads.map(ProcessPoolExecutor.shutdown, self._workers)

    def prepare(self, cases: Sequence[Case]) -> None:
        idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def on_idle_worker(case: Case) -> None:
            worker = self._owners[repr(case)] = idle.get()
            with contextlib.suppress(Exception):  # it fails again in `measure`, which reports it
                worker.submit(measuring.prepare, self._package, self._device, self._as_run(case)).result()
            idle.put(worker)

        # By name, so that no program's compiles are all left to the end.
        with ThreadPoolExecutor(len(self._workers)) as threads:
            threads.map(on_idle_worker, sorted(cases, key=lambda case: case.name))

    def machine(self) -> Machine:
        return self._workers[0].submit(measuring.machine, self._device).result()

    def measure(self, case: Case, machine: Machine) -> Row:
        arguments = self._package, self._device, self._as_run(case), machine.copy_rate
        try:
            return self._owners[repr(case)].submit(measuring.measure, *arguments).result()
        except Exception as error:  # one case must not cost the run
            return Row(case, problem=f"{type(error).__name__}: {error}")

    def _as_run(self, case: Case) -> Case:
        if self._device == "cuda":
            return case
        sizes = {name: min(size, _REHEARSAL_SIZE + size % 7) for name, size in case.sizes.items()}
        return replace(case, sizes=sizes)
