"""The kinds of `aotpack.DeviceError`, which call for different remedies."""

from aotpack.errors import DeviceError


class NoDeviceError(DeviceError):
    """There is no GPU that the package has code for."""


class OutOfMemoryError(DeviceError, MemoryError):
    """On the host or the device. The library can still be used."""


class DeviceFaultError(DeviceError):
    """The driver or the GPU failed. Close the library and load it again."""
