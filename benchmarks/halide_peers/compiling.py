"""Compiles one pipeline for fixed sizes to a library that needs no Halide, and no GPU to make."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import halide as hl

from aotpack.interface.dtypes import DType

from .pipelines import PIPELINES

Tensors = Sequence[tuple[DType, Sequence[int]]]
_CUDA = "x86-64-linux-cuda-cuda_capability_80"


class _Image(hl.ImageParam):  # type: ignore[misc]
    """Its sizes are plain numbers, which every autoscheduler can read."""

    def __init__(self, dtype: DType, shape: Sequence[int]) -> None:
        kind = hl.Float if dtype.is_float else hl.Int if dtype.is_signed else hl.UInt
        super().__init__(kind(dtype.bits), len(shape))
        self._shape = shape
        _fix_layout(self, shape)

    def width(self) -> int:
        return self._shape[-1]

    def height(self) -> int:
        return self._shape[-2]


def _fix_layout(buffer: Any, shape: Sequence[int]) -> None:
    stride = 1
    for axis, size in enumerate(reversed(shape)):
        buffer.dim(axis).set_bounds(0, size).set_stride(stride).set_estimate(0, size)
        stride *= size
    buffer.set_host_alignment(64)


def compile_library(
    name: str, inputs: Tensors, shape: Sequence[int], scheduler: str, options: dict[str, str], device: str, path: Path
) -> None:
    """`shape` is that of every output."""
    warnings.filterwarnings("ignore", "The floating-point value")  # literals are meant to be float32
    images = [_Image(*tensor) for tensor in inputs]
    output = PIPELINES[name](*images)
    output.set_estimates([(0, size) for size in reversed(shape)])
    _fix_layout(output.output_buffers()[0], shape)  # the others follow it
    pipeline, target = hl.Pipeline(output), hl.Target(_CUDA if device == "cuda" else "host")
    (plugin,) = Path(hl.install_dir()).glob(f"lib*/libautoschedule_{scheduler.lower()}.so")
    hl.load_plugin(os.fspath(plugin))
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(scheduler, options))
    with tempfile.TemporaryDirectory() as folder:
        code = os.fspath(Path(folder, "pipeline.o"))
        pipeline.compile_to_object(code, images, "pipeline", target)
        subprocess.run(["cc", "-shared", code, "-o", path, "-ldl", "-lpthread", "-lm"], check=True)
