"""Builds the math functions, as `prelude` copies them into a source, and calls them on NumPy arrays."""

import ctypes
from pathlib import Path

import numpy as np

from aotpack.compiler.codegen.prelude import prelude
from tests.backends.math.cases import CASES
from tests.support.tools import run, tool

# amd and nvidia are those branches of the source, compiled for the CPU over mock_gpu.h.
_MOCK = ("-include", Path(__file__).with_name("mock_gpu.h"), "-march=native", "-Wno-attributes", "-Wno-unused")
PLATFORMS = {
    "cpu": ("-DAOTPACK_HOST", "-nostdlib", "-Wl,--no-undefined"),
    "amd": _MOCK,
    "nvidia": (*_MOCK, "-D__NVPTX__"),
}
STRICT = ("-std=c++17", "-Wall", "-Wextra", "-Werror")
_C_TYPES = {"float32": "float", "float64": "double"}


def functions():
    """Each one's name, type and expression."""
    for case in CASES:
        suffix = "f" if case.dtype == "float32" and case.bound else ""
        prefix = "f" * (case.name in ("abs", "min", "max"))
        yield case.name, case.dtype, f"ap::{prefix}{case.name}{suffix}({', '.join(['a[i]', 'b[i]'][: case.arity])})"
    for dtype in _C_TYPES:
        yield "fma", dtype, "ap::fma(a[i], b[i], c[i])"
        yield "isnan", dtype, "ap::isnan(a[i])"
        for half in ("float16", "bfloat16"):
            yield f"through_{half}", dtype, f"ap::to_float(ap::to_{half}(a[i]))"
            yield f"from_{half}", dtype, f"ap::to_float({half}{{uint16(a[i])}})"


def source(*, kernels, dtypes=tuple(_C_TYPES), only=None):
    """Every function, or only one, as a kernel or as a loop."""
    code = ""
    for name, dtype, expression in functions():
        if dtype in dtypes and only in (None, name):
            element = _C_TYPES[dtype]
            inputs = ", ".join(f"[[maybe_unused]] const {element}* {letter}" for letter in "abc")
            start = "const int64 i = ap::thread_id(); if (i < n)" if kernels else "for (int64 i = 0; i < n; ++i)"
            code += f'extern "C" {"__global__" * kernels} void {name}_{dtype}(int64 n, {element}* out, {inputs})'
            code += f" {{ {start} out[i] = {expression}; }}\n"
    return prelude(code) + code


def build(platform, folder, compiler="g++"):
    """Returns compute(name, *arrays)."""
    path, output = folder / f"{platform}.cpp", folder / f"{platform}.so"
    path.write_text(source(kernels=False))
    flags = ("-O2", "-ffp-contract=off", "-shared", "-fPIC", *PLATFORMS[platform])
    run(tool(compiler), *STRICT, *flags, path, "-o", output)
    library = ctypes.CDLL(str(output))

    def compute(name, *inputs):
        inputs = [np.ascontiguousarray(array) for array in inputs]
        results = np.empty_like(inputs[0])
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (results, *inputs)] + [None] * (3 - len(inputs))
        library[f"{name}_{results.dtype}"](ctypes.c_longlong(results.size), *pointers)
        return results

    return compute
