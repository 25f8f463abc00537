"""What aotpack raises. A fault in the input or the machine and a fault in aotpack are different types."""

import difflib
from collections.abc import Iterable


class Error(Exception):
    """The input or the machine is at fault. The message says what was found, and the hint what to do."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message if self.hint is None else f"{self.message}\n  {self.hint}"


class BuildError(Error):
    """A compiler is missing or failed, or the output can't be written."""


class ArgumentError(Error, ValueError):
    """A call was refused for its arguments, and wrote nothing.

    Or an index that it read from them was out of range. Then its outputs on the device are undefined.
    """


class DeviceError(Error):
    """The device is at fault, in one of the ways below."""


class NoDeviceError(DeviceError):
    """There is no GPU that the package has code for."""


class OutOfMemoryError(DeviceError, MemoryError):
    """On the host or the device. The library can still be used."""


class DeviceFaultError(DeviceError):
    """The driver or the GPU failed. Restart the program: only some drivers recover if the library is loaded again."""


class InternalError(Exception):
    """A fault in aotpack itself."""


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the choice nearest to a misspelt word, if one is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f"did you mean '{by_folded[nearest[0]]}'?" if nearest else None
