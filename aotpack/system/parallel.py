"""Runs a build's steps side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from aotpack.system.process import PROCESSORS
from aotpack.system.signals import postponed

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool(ThreadPoolExecutor):
    """Holds signals off as it starts or joins threads. Otherwise one could be left with no time to tidy up."""

    def submit(
        self, work: Callable[Arguments, Result], /, *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Future[Result]:
        with postponed():
            return super().submit(work, *arguments, **keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with postponed():
            super().shutdown(wait, cancel_futures=cancel_futures)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in the items' order. After a failure or an interrupt, work that hasn't started never does."""
    pool = Pool(max(PROCESSORS, 4))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
