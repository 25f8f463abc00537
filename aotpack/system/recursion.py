"""Room for the passes that recurse over expressions, whose depth the parsers and the inliner limit."""

import contextlib
import sys
import threading
from collections.abc import Iterator

_FRAMES = 20_000

_lock = threading.Lock()
_earlier_limits: list[int] = []


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """Python has one limit for all threads, so the last to leave puts back what the first found."""
    with _lock:
        _earlier_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_earlier_limits[-1], _FRAMES))
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_earlier_limits.pop())
