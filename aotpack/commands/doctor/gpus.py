"""Checks the GPU runtimes and the GPUs, by reading what the real host code says in `main --list`."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from aotpack.commands.doctor.finding import Finding
from aotpack.commands.doctor.probe import Outcome, build_probe, run_probe
from aotpack.commands.doctor.settings import sim_variables
from aotpack.errors import Error
from aotpack.system import cache

_FILTERS = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
_KERNEL_DRIVER = Path("/dev/kfd")
_RUNTIME_LINE = re.compile(r"^ {4}(\S.*?): (.*)$", re.M)
_GPU_LINE = re.compile(r"^ {6}((?:hip|cuda):\d+) (.*)$", re.M)
_UPDATE = "install the latest graphics driver" + ("" if sys.platform == "win32" else " and ROCm")
_FIXES = {
    "lacks the function": f"it's too old, or is not a GPU runtime: {_UPDATE}",
    "lists no GPU": f"if this machine has such a GPU, this runtime doesn't support it or its driver: {_UPDATE}",
    "did not start": f"if this machine has such a GPU, its driver is missing or doesn't suit this runtime: {_UPDATE}",
}


def check_gpus() -> Iterator[Finding]:
    device = os.environ.get("AOTPACK_DEVICE", "")
    uses_sim = device.startswith("sim") or bool(sim_variables())
    with cache.scratch_folder() as folder:
        try:
            exe = build_probe(folder, uses_sim)
            listing = run_probe(exe, "--list")
        except Error as problem:
            yield Finding("error", f"can't build a test program: {problem.message}", problem.hint or "mend the above")
            return
        except OSError as problem:
            fix = "let programs run from there, or set TMPDIR to a folder where they can"
            yield Finding("error", f"can't run a test program in {folder.parent}: {problem.strerror}", fix)
            return
        if listing.failed:
            yield _failure("listing the GPUs", listing)
            return
        yield from _runtimes(listing)
        yield from _hidden_gpus(exe, listing)
        yield from _permissions()
        yield from _trials(exe, listing, device, uses_sim)


def _survey(listing: Outcome) -> str:
    return listing.output.partition("runtimes and GPUs")[2]


def _gpus(listing: Outcome) -> list[tuple[str, str]]:
    return _GPU_LINE.findall(_survey(listing))


def _is_usable(description: str) -> bool:
    return ": usable" in description


def _runtimes(listing: Outcome) -> Iterator[Finding]:
    absent = []
    for line in filter(str.strip, _survey(listing).splitlines()[1:]):
        if gpu := _GPU_LINE.match(line):
            yield _gpu(gpu[1], gpu[2])
        elif not (runtime := _RUNTIME_LINE.match(line)):
            yield Finding("note", line.strip())  # such as what a driver prints
        elif runtime[2].startswith("not found"):
            absent.append(runtime[1])
        elif re.fullmatch(r"(HIP|CUDA)( [\d.]+)?", runtime[2]):
            yield Finding("ok", line.strip())
        else:
            yield _bad_runtime(runtime[1], runtime[2])
    if absent:
        yield Finding("note", f"not found: {', '.join(absent)}")


def _gpu(device: str, description: str) -> Finding:
    if _is_usable(description):
        return Finding("ok", f"{device} {description}")
    fix = "aotpack has no target for it; `aotpack targets` lists those that it has"
    return Finding("warning", f"{device} {description}", fix if "no code" in description else _UPDATE)


def _bad_runtime(path: str, reason: str) -> Finding:
    fix = next((fix for words, fix in _FIXES.items() if words in reason), f"it can't be loaded: {_UPDATE}")
    if path == os.environ.get("AOTPACK_HIP_LIBRARY"):
        return Finding("error", f"{path}: {reason}", f"correct or unset AOTPACK_HIP_LIBRARY; or else {fix}")
    return Finding("warning", f"{path}: {reason}", fix)


def _hidden_gpus(exe: Path, listing: Outcome) -> Iterator[Finding]:
    """Which variable a runtime heeds depends on its version, so we ask again without them."""
    if not (names := [name for name in _FILTERS if name in os.environ]):
        return
    settings = " and ".join(f"{name}={os.environ[name]}" for name in names)
    unfiltered = run_probe(exe, "--list", without=names)
    hidden = [description for _, description in _gpus(unfiltered)]
    for _, description in _gpus(listing):
        if description in hidden:
            hidden.remove(description)
    if unfiltered.accident:
        yield Finding("note", f"keep {settings}: with no filter, listing the GPUs {unfiltered.accident}")
    elif hidden:
        cards = ", ".join(description.partition("), ")[0] + ")" for description in hidden)
        fix = f"unset {' and '.join(names)}; AOTPACK_DEVICE chooses a GPU without hiding the others"
        yield Finding("warning" if _gpus(listing) else "error", f"with {settings}, these are hidden: {cards}", fix)
    else:
        yield Finding("note", f"with {settings}, no GPU is hidden")


def _permissions() -> Iterator[Finding]:
    if _KERNEL_DRIVER.exists() and not os.access(_KERNEL_DRIVER, os.R_OK | os.W_OK):
        fix = "run `sudo usermod -aG render,video $USER`, and log in again"
        yield Finding("error", f"you may not open {_KERNEL_DRIVER}, so HIP can't reach the GPU", fix)


def _trials(exe: Path, listing: Outcome, device: str, uses_sim: bool) -> Iterator[Finding]:
    """A GPU can be listed and yet refuse our code, so each runs a kernel."""
    usable = list(dict.fromkeys(name for name, description in _gpus(listing) if _is_usable(description)))
    if not usable:
        fix = f"building needs none, and --device sim or cpu runs without one; if there is one, {_UPDATE}"
        yield Finding("warning", "found no GPU that aotpack can run on", fix)
    for name in usable:
        yield _trial(exe, f"a test kernel on {name}", "--device", name)
    if device and device not in usable:
        suspects = ["AOTPACK_DEVICE", *(sim_variables() if device.startswith("sim") else ())]
        yield _trial(exe, f"a test kernel on AOTPACK_DEVICE={device}", fix=f"correct or unset {' or '.join(suspects)}")
    if uses_sim and not device.startswith("sim"):
        yield _trial(exe, "a test kernel on sim", "--device", "sim", fix="correct or unset the AOTPACK_SIM_ variables")


def _trial(exe: Path, what: str, *words: str, fix: str | None = None) -> Finding:
    outcome = run_probe(exe, "--check", *words)
    return _failure(what, outcome, fix) if outcome.failed else Finding("ok", f"{what} gave the right answer")


def _failure(what: str, outcome: Outcome, fix: str | None = None) -> Finding:
    if outcome.accident:
        culprit = os.environ.get("AOTPACK_HIP_LIBRARY") or "a GPU runtime"
        fix = f"{_UPDATE}; meanwhile, AOTPACK_HIP_LIBRARY picks another runtime, and HIP_VISIBLE_DEVICES hides a card"
        return Finding("error", f"{what} {outcome.accident}, most likely inside {culprit}", fix)
    _, prefix, message = outcome.output.partition("main.exe: " if sys.platform == "win32" else "main: ")
    return Finding("error", f"{what} failed: {message if prefix else outcome.output}", fix or _UPDATE)
