"""What a forked child can't use: a GPU's driver, and whatever another thread was inside at the fork, locks and all."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from aotpack.errors import DeviceError


class Shared:
    """Native state that a child inherits: one context on the cpu, or what all contexts on a kind of device share."""

    def __init__(self, lost_because: str) -> None:
        self.is_lost = False
        self._lost_because = lost_because

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        if self.is_lost:
            raise DeviceError(
                f"this process was forked {self._lost_because}, so it can't use the device",
                "start it with multiprocessing's `spawn`, or fork before you load",
            )
        entry = object()
        _entries[entry] = self
        try:
            yield
        finally:
            del _entries[entry]

    def releasing(self, release: Callable[[Any], object]) -> Callable[[Any], None]:
        """`release`, made to do nothing once this is lost: what it would free is the parent's."""

        def guarded(argument: Any) -> None:
            if not self.is_lost:
                with self.entered():
                    release(argument)

        return guarded


_MID_CALL = "while a call was running"
_SIM = Shared(_MID_CALL)
_GPUS = Shared("after a GPU's driver had started")
_entries: dict[object, Shared] = {}


def shared_by(device: str) -> Shared:
    if device == "cpu":
        return Shared(_MID_CALL)
    return _SIM if device.partition(":")[0] == "sim" else _GPUS


def note_open(shared: Shared) -> None:
    """A real driver keeps threads of its own from then on, so no moment is safe for a fork."""
    if shared is _GPUS:
        _entries[shared] = shared


def _after_fork() -> None:
    for shared in _entries.values():
        shared.is_lost = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
