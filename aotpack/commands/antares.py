"""Antares' environment variables. COMPUTE_V1 stands in for a spec, and the others apply to Antares' programs alone."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from aotpack.compiler.antares.files import SUFFIX, VARIABLE, is_kernel_file, is_program_file
from aotpack.errors import Error
from aotpack.system.file_kinds import is_source_or_header
from aotpack.targets import select_targets
from aotpack.text.reading import MAX_SOURCE_BYTES, decode

_RECORDED_TARGET = re.compile(r"^(?:#define __AMDGFX__|// AMDGFX:) +(\S+)", re.MULTILINE)
# The kind of device, and the OS.
_BACKENDS = {"c-rocm_win64": ("hip", "windows"), "c-rocm": ("hip", "linux")}
_BACKENDS |= {"c-cuda_win64": ("cuda", "windows"), "c-cuda": ("cuda", "linux")}
_BACKENDS |= dict.fromkeys(("c-scpu", "c-mcpu", "c-mcpu_avx512"), ("cpu", "linux"))
_EQUIVALENTS = {
    "STEP BATCH PROGRESS EXPECTED_TIMEOUT": "the schedules need no tuning, and `aotpack tune` searches further",
    "CONFIG COMMIT": "`aotpack tune` writes a file of settings, for --tuning",
    "CHECK": "use `aotpack run --check`",
    "RESULT": "`aotpack run` prints the digests, and --check compares every element",
    "VALUE_PATH": "use `aotpack run --in NAME=FILE.npy`",
    "AB_DEBUG": "name the tensor in extra_outputs, and use `aotpack run --out NAME=FILE.npy`",
    "VAMAP": "a size written as L:64 is set at each call, or by --size",
    "ANTARES_DRIVER_PATH": "the cache is at AOTPACK_CACHE",
    "HARDWARE_CONFIG DEVICE_NAME": "choose the GPU with --gfx",
    "CODE_ONLY": "`aotpack build` compiles without running",
    "VERBOSE": "`aotpack save` writes the source, and `aotpack inspect` describes a package",
    "FORMAT TVM": "`aotpack save` has one code generator, and formats what it writes",
    "HTTP_SERVICE HTTP_PORT": "there is no server; call `aotpack.build` from Python",
}


def has_program() -> bool:
    return bool(_setting(VARIABLE))


def specs_or_program(specs: Sequence[Path], missing: str) -> tuple[Path, ...]:
    """With no spec, COMPUTE_V1, as a file that lasts as long as the command."""
    if specs:
        return tuple(specs)
    if not has_program():
        raise click.UsageError(f"Missing argument '{missing}'. Name a spec, or set {VARIABLE} to a program of Antares.")
    from aotpack.system.cache import scratch_folder

    path = click.get_current_context().with_resource(scratch_folder()) / f"{VARIABLE}{SUFFIX}"
    path.write_bytes(os.environ[VARIABLE].encode("utf-8", "replace"))
    return (path,)


def inputs_or_program(inputs: Sequence[Path], out: Path) -> tuple[Path, ...]:
    """For `build`, where a lone argument may be a spec whose OUT was forgotten."""
    if not inputs and (os.path.isfile(out) or is_source_or_header(out)):  # noqa: PTH113 - never raises
        raise click.UsageError("Missing argument 'OUT'.")
    return specs_or_program(inputs, "SPEC_OR_SOURCE...")


def target_to_record(specs: Sequence[Path]) -> str | None:
    """For `save`: Antares keeps AMDGFX in the file, where `compile` finds it."""
    if not _sources_of_antares(specs):
        return None
    _report_ignored()
    return ",".join(_targets("AMDGFX", gfx)) if (gfx := _setting("AMDGFX")) else None


def package_defaults(inputs: Sequence[Path], options: dict[str, Any]) -> dict[str, Any]:
    """For `compile` and `build`: the options, with those that weren't given taken from Antares' settings."""
    sources = _sources_of_antares(inputs)
    if not sources:
        return options
    _report_ignored()
    kind, system = _backend()
    chosen = dict(options)
    if system and click.get_current_context().get_parameter_source("os") is ParameterSource.DEFAULT:
        chosen["os"] = system
        _note(f"BACKEND={_setting('BACKEND')} stands for --os {system}")
    if not options["gfx"]:
        recorded = [found[1] for text in sources if (found := _RECORDED_TARGET.search(text))]
        if kind == "cuda":
            chosen["gfx"] = _announced("BACKEND", "nvidia")
        elif gfx := _setting("AMDGFX"):
            chosen["gfx"] = _announced("AMDGFX", gfx)
        elif recorded:
            chosen["gfx"] = _announced("the AMDGFX that the source was saved with", ",".join(recorded))
    if index := _device_index():
        _note(f"a package has no fixed GPU: run it with --device {kind if kind == 'cuda' else 'hip'}:{index}")
    return chosen


def device_for(inputs: Sequence[Path], device: str) -> str:
    """For `run`: the device, with what it leaves open taken from Antares' settings."""
    if not _sources_of_antares(inputs):
        return device
    _report_ignored()
    index = _device_index()
    if device == "sim" and (gfx := _setting("AMDGFX")):
        return f"sim:{_targets('AMDGFX', gfx)[0]}"
    if device == "auto":
        device = _backend()[0] or (_local_vendor() if index else device)
    return f"{device}:{index}" if index and device in ("hip", "cuda") else device


def _sources_of_antares(paths: Sequence[Path]) -> list[str]:
    """The text of each input that is a program of Antares, or was made from one."""
    found = []
    for path in paths:
        file = path / "manifest.json" if os.path.isdir(path) else path  # noqa: PTH112 - never raises
        if is_program_file(file):
            found.append("")
        elif os.path.isfile(file) and file.stat().st_size <= MAX_SOURCE_BYTES:  # noqa: PTH113
            data = file.read_bytes()
            if b'"from_antares": true' in data or is_kernel_file(data):
                found.append(decode(data, file, "replace"))
    return found


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _backend() -> tuple[str | None, str | None]:
    backend = _setting("BACKEND")
    if backend and backend not in _BACKENDS:
        _note(f"BACKEND={backend} is ignored: aotpack builds for AMD and NVIDIA GPUs; see `aotpack targets`")
    return _BACKENDS.get(backend, (None, None))


def _device_index() -> str | None:
    name = "DEVICE_ID" if _setting("DEVICE_ID") not in ("", "-1") else "DEV_ID"
    if _setting(name) and not re.fullmatch("[0-9]{1,4}", _setting(name)):
        raise Error(f"{name} is {_setting(name)!r}, and must be the index of a GPU", "`aotpack doctor` lists them")
    return _setting(name) or None


def _local_vendor() -> str:
    from aotpack.targets.local import local_processors

    return "cuda" if next(iter(local_processors()), "").startswith("sm_") else "hip"


def _targets(origin: str, gfx: str) -> list[str]:
    try:
        return [target.name for target in select_targets(gfx)]
    except Error as error:
        raise Error(f"{origin}: {error.message}", error.hint) from None


def _announced(origin: str, gfx: str) -> tuple[str]:
    _targets(origin, gfx)
    _note(f"{origin} stands for --gfx {gfx}")
    return (gfx,)


def _report_ignored() -> None:
    for names, equivalent in _EQUIVALENTS.items():
        for name in filter(_setting, names.split()):
            _note(f"{name} is ignored: {equivalent}")


def _note(line: str) -> None:
    click.echo(f"note: {line}", err=True)
