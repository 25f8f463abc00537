"""A process for jobs that may crash or hang."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Self, TypeVar

Result = TypeVar("Result")


class Worker:
    """It starts at its first job."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def do(self, job: Callable[..., Result], *arguments: object, seconds: float | None = None) -> Result:
        return self._pool.submit(job, *arguments).result(seconds)

    def attempt(self, job: Callable[..., Result], *arguments: object, seconds: float) -> Result | str:
        """Or what went wrong. A kernel may have spoilt the process then, so the next job has a new one."""
        try:
            return self.do(job, *arguments, seconds=seconds)
        except Exception as error:
            self.stop()
            return " ".join(f"{type(error).__name__}: {error}".split())[:200]

    def stop(self) -> None:
        """At once, even in a kernel that never ends."""
        for process in self._pool._processes.values():
            process.kill()
        self._pool.shutdown()
        self._pool = Worker()._pool
