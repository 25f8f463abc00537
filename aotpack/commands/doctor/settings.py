"""Checks the environment variables that steer aotpack and ROCm, and the cache."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from aotpack.commands.doctor.finding import Finding
from aotpack.errors import did_you_mean
from aotpack.system import cache

_VARIABLES = ("AOTPACK_CACHE", "AOTPACK_DEVICE", "AOTPACK_HIP_LIBRARY")
_LITTLE_SPACE = 200_000_000


def sim_variables() -> list[str]:
    return sorted(name for name, value in os.environ.items() if name.startswith("AOTPACK_SIM_") and value)


def check_variables() -> Iterator[Finding]:
    findings = [*_aotpack_variables(), *_rocm_variables()]
    yield from findings or [Finding("ok", "no variable of aotpack's or ROCm's is set")]


def _aotpack_variables() -> Iterator[Finding]:
    """The runtime is the judge of a device's name and of the simulator's settings, so those are tried later."""
    for name, value in sorted(os.environ.items()):
        if not name.startswith("AOTPACK_") or name.startswith("AOTPACK_TEST_") or not value:
            continue
        if name in sim_variables():
            yield Finding("warning", f"{name} is {value}, a setting for tests of the simulator", "unset it otherwise")
        elif name not in _VARIABLES:
            yield Finding(
                "warning", f"{name} is not one of aotpack's settings", did_you_mean(name, _VARIABLES) or "unset it"
            )
        elif name == "AOTPACK_HIP_LIBRARY" and Path(value).name != value and not os.path.isfile(value):  # noqa: PTH113
            yield Finding("error", f"{name} is {value}, which is not a file", "name a HIP runtime's file, or unset it")
        else:
            yield Finding("note", f"{name} is {value}")


def _rocm_variables() -> Iterator[Finding]:
    for name in ("HIP_PATH", "ROCM_PATH"):
        if value := os.environ.get(name):
            if fault := _fault_in_root(value):
                yield Finding(
                    "warning", f"{name} is {value}, which {fault}", "set it to the folder above ROCm's bin, or unset it"
                )
            else:
                yield Finding("ok", f"{name} is {value}")
    if (platform := os.environ.get("HIP_PLATFORM")) and platform != "amd":
        yield Finding(
            "warning",
            f"HIP_PLATFORM is {platform}, so hipcc won't build for AMD when you run it yourself; aotpack overrides it",
            "set it to amd, or unset it",
        )
    if version := os.environ.get("HSA_OVERRIDE_GFX_VERSION"):
        yield Finding(
            "warning",
            f"HSA_OVERRIDE_GFX_VERSION is {version}, so a GPU may pose as another and be given the wrong code",
            "unset it: aotpack builds for each GPU's own target",
        )
    for path in filter(None, os.environ.get("ROCM_KPACK_PATH", "").split(os.pathsep)):
        if not os.path.isfile(path):  # noqa: PTH113
            yield Finding(
                "warning",
                f"ROCM_KPACK_PATH lists {path}, which is not a file, so ROCm's libraries may find no kernels",
                "list .kpack files, not folders, or unset it",
            )


def _fault_in_root(value: str) -> str | None:
    if '"' in value:
        return "has quotes in it"
    if not Path(value).is_absolute():
        return "is not a full path"
    if not os.path.isdir(value):  # noqa: PTH112 - Path's raises under a folder that we may not enter
        return "doesn't exist"
    with contextlib.suppress(OSError):
        if any(any(Path(value).glob(pattern)) for pattern in ("bin/*hip*", "lib*/*amdhip*", "lib/*/*amdhip*")):
            return None
    return "holds no HIP"


def check_cache(cleanup: contextlib.ExitStack) -> Iterator[Finding]:
    """Where it can't be written, a temporary one serves the other checks until `cleanup` closes."""
    root = cache.cache_root()
    try:
        (root / "entries").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=root / "entries", buffering=0) as file:
            file.write(b"aotpack")
        free = shutil.disk_usage(root).free
    except OSError as problem:
        yield Finding(
            "error", f"can't write to {root}: {problem.strerror}", "set AOTPACK_CACHE to a folder that can be written"
        )
        cleanup.callback(os.environ.update, AOTPACK_CACHE=os.environ.get("AOTPACK_CACHE", ""))
        os.environ["AOTPACK_CACHE"] = str(cleanup.enter_context(cache.scratch_folder()))
        return
    if free < _LITTLE_SPACE:
        yield Finding(
            "warning", f"{root} has only {free // 10**6} MB free", "make room, or set AOTPACK_CACHE to another disk"
        )
    else:
        yield Finding("ok", f"{root}, with {free / 1e9:,.1f} GB free")
