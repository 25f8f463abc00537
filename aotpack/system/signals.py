"""Lets a build that is told to end tidy up first, as it does after Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType

from aotpack.system import process

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class _Ended(BaseException):
    pass


class _State(threading.local):
    """Python runs handlers in the main thread, so only its state counts."""

    received: int | None = None
    is_postponed = False
    is_due = False


_state = _State()


@contextlib.contextmanager
def tidy_ending() -> Iterator[None]:
    """A signal that would have ended the process unwinds this block, and then does. One with a handler keeps it."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _SIGNALS if is_main and signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, _receive)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if taken and _state.received:
            signal.raise_signal(_state.received)
            raise SystemExit(128 + _state.received)  # a container's first process outlives its own signal


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """For short steps that would leave files behind if they were cut off."""
    was_postponed, _state.is_postponed = _state.is_postponed, True
    try:
        yield
    finally:
        _state.is_postponed = was_postponed
        _unwind_if_due()


def _receive(number: int, _: FrameType | None) -> None:
    if _state.received is None:  # a second one would cut the tidying short
        _state.received, _state.is_due = number, True
        process.stop_all()
        _unwind_if_due()


def _unwind_if_due() -> None:
    if _state.is_due and not _state.is_postponed:
        _state.is_due = False
        raise _Ended
