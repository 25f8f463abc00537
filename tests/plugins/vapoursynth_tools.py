"""Runs scripts in the real VapourSynth, whose Python is newer than the tests' own."""

import inspect
import os
import shutil
import textwrap
from pathlib import Path

import pytest

from tests.support.tools import run

ROOT = Path(os.environ.get("AOTPACK_TEST_VAPOURSYNTH", Path(__file__).parents[2] / ".tools" / "vapoursynth"))
PYTHON = ROOT / "bin" / "python"
WINDOWS_CORE = ROOT / "windows" / "vapoursynth" / "libvapoursynth.dll"
HEADERS = WINDOWS_CORE.parent / "include"

_SITE = Path("lib", "python3.12", "site-packages")


def install(wheels, folder):
    """A Python with its own copy of VapourSynth, into which pip has installed the wheels."""
    if not PYTHON.exists():
        pytest.fail(f"{ROOT} has no VapourSynth; .ci/run installs it")
    run(PYTHON, "-m", "venv", "--without-pip", folder)
    for path in (ROOT / _SITE).glob("vapoursynth*"):
        shutil.copytree(path, folder / _SITE / path.name)
    (folder / _SITE / "numpy.pth").write_text(f"{ROOT / _SITE}\n")
    python = folder / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-index", "--disable-pip-version-check", *wheels)
    return python


def run_script(script, *arguments, python=PYTHON, env=None, status=0):
    """Calls a function in VapourSynth's Python, with the module `clips` and then the arguments, which must be literals.

    Only its source goes there, so it can use nothing else of the file that it stands in.
    """
    source = textwrap.dedent(inspect.getsource(script))
    text = f"import clips\n{source}\n{script.__name__}(clips, *{arguments!r})\n"
    settings = {"PYTHONPATH": Path(__file__).parent / "scripting", "OPENBLAS_NUM_THREADS": 1, **(env or {})}
    return run(python, "-c", text, env=settings, status=status)
