"""Ahead-of-time kernel packager for AMD GPUs on Windows."""

import importlib
from typing import TYPE_CHECKING, Any

from aotpack.compiler.language.source import SpecError
from aotpack.errors import (
    ArgumentError,
    BuildError,
    DeviceError,
    DeviceFaultError,
    Error,
    InternalError,
    NoDeviceError,
    OutOfMemoryError,
)
from aotpack.version import __version__

if TYPE_CHECKING:
    from aotpack.building.pipeline import build
    from aotpack.loading import load

__all__ = [
    "ArgumentError",
    "BuildError",
    "DeviceError",
    "DeviceFaultError",
    "Error",
    "InternalError",
    "NoDeviceError",
    "OutOfMemoryError",
    "SpecError",
    "__version__",
    "build",
    "load",
]

# Imported on first use: NumPy alone would be a fifth of a warm build's time.
_HOMES = {"build": "aotpack.building.pipeline", "load": "aotpack.loading"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'aotpack' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
