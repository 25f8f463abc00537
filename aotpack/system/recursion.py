"""Room for the passes that recurse over expressions, which may be deeper than Python lets one thread go."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_LEVELS_PER_THREAD = 64  # of up to about ten frames each


class _Depth(threading.local):
    levels = 0


_depth = _Depth()


def recursive(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Goes on in a new thread where this one has gone deep. Python's limit is the caller's to set."""

    @functools.wraps(function)
    def deeper(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        levels = _depth.levels
        if levels == _LEVELS_PER_THREAD:
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(deeper, *arguments, **keywords).result()
        _depth.levels = levels + 1
        try:
            return function(*arguments, **keywords)
        finally:
            _depth.levels = levels

    return deeper
