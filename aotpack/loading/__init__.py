"""Runs packages on this machine: `aotpack.load`, and what `aotpack run` shares with it."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from aotpack.errors import ArgumentError
from aotpack.system.arguments import as_paths

if TYPE_CHECKING:
    from aotpack.interface.package import Package
    from aotpack.loading.library import Library


def load(
    path: "str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Package",
    device: str | None = None,
    *,
    stream: int | None = None,
    include_dirs: "Sequence[str | os.PathLike[str]]" = (),
    defines: str | Sequence[str] | Mapping[str, str | float | None] = (),
    std: str | None = None,
    device_flags: str | Sequence[str] = (),
) -> "Library":
    """Opens a spec, a source, a list of those, or a package that was built for this OS.

    `device` is auto, cpu, hip[:N], cuda[:N] or sim[:TARGET]. The default is $AOTPACK_DEVICE, else auto.
    `stream` is the handle of a HIP or CUDA stream on that device. Calls are then queued on it, and don't wait.
    The other options are those of `build`.
    """
    # Here, so that `aotpack run` pays for NumPy only when it has a picture to convert.
    from aotpack.building.sources import SourceOptions
    from aotpack.interface.package import Package
    from aotpack.loading.context import Context
    from aotpack.loading.library import Library
    from aotpack.loading.preparing import chosen_device, prepare

    if isinstance(path, Package):
        path = path.folder
    paths = as_paths(path, "what to load")
    device = chosen_device(device)
    if stream is not None and not (type(stream) is int and 0 <= stream < 1 << 64):
        raise ArgumentError(f"the stream is {stream!r}, and must be its handle", "PyTorch has that as `cuda_stream`")
    package = prepare(paths, device, "library", SourceOptions.checked(include_dirs, defines, std, device_flags))
    context = Context(package.program, package.name, package.device, stream)
    return Library(context, package.signatures, package.interface)
