"""Asks this machine's drivers which GPUs it has, for `--gfx native`."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
# Where gcnArchName lies in each layout of hipDeviceProp_t.
_ARCH_NAME_OFFSETS = {"hipGetDevicePropertiesR0600": 1160, "hipGetDeviceProperties": 396}
_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)


def local_processors() -> list[str]:
    """Names such as gfx1031 and sm_90."""
    if chosen := os.environ.get("AOTPACK_HIP_LIBRARY"):
        amd = list(_ask_hip(chosen))
    else:
        # The kernel's driver answers on Linux even where ROCm isn't installed.
        amd = list(_ask_kernel()) or [name for library in _hip_libraries() for name in _ask_hip(library)]
    return list(dict.fromkeys([*amd, *_ask_cuda()]))


def _system_library(windows_name: str) -> str:
    return str(Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", windows_name))


def _hip_libraries() -> list[str]:
    if sys.platform == "win32":
        return [_system_library(f"amdhip64{suffix}.dll") for suffix in ("_7", "_6", "")]
    return [f"{folder}libamdhip64.so.{major}" for folder in ("", "/opt/rocm/lib/") for major in (7, 6, 5)]


def _ask_kernel() -> Iterator[str]:
    for node in sorted(_KFD_NODES.glob("*/properties")):
        with contextlib.suppress(OSError, ValueError, KeyError):
            properties = dict(line.split(maxsplit=1) for line in node.read_text(encoding="ascii").splitlines())
            if version := int(properties["gfx_target_version"]):  # 0 for a CPU
                yield f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"


def _ask_hip(library: str) -> Iterator[str]:
    with contextlib.suppress(OSError, AttributeError):
        hip, count = ctypes.CDLL(library), ctypes.c_int()
        if hip.hipInit(0) != 0 or hip.hipGetDeviceCount(ctypes.byref(count)) != 0:
            return
        function = next((name for name in _ARCH_NAME_OFFSETS if hasattr(hip, name)), "hipGetDeviceProperties")
        for device in range(count.value):
            properties = (ctypes.c_uint64 * 512)()
            if getattr(hip, function)(properties, device) == 0:
                name = bytes(properties)[_ARCH_NAME_OFFSETS[function] :].partition(b"\0")[0]
                yield name.decode("ascii", "replace").partition(":")[0]


def _ask_cuda() -> Iterator[str]:
    with contextlib.suppress(OSError, AttributeError):
        cuda = ctypes.CDLL(_system_library("nvcuda.dll") if sys.platform == "win32" else "libcuda.so.1")
        count, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        if cuda.cuInit(0) != 0 or cuda.cuDeviceGetCount(ctypes.byref(count)) != 0:
            return
        for device in range(count.value):
            for value, attribute in zip((major, minor), _COMPUTE_CAPABILITY_ATTRIBUTES, strict=True):
                cuda.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
            yield f"sm_{major.value}{minor.value}"
