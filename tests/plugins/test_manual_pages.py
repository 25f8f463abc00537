"""Follows the tutorial and the frei0r page as they stand."""

import os
import re
import sys
from pathlib import Path

import pytest

from aotpack.packaging.binaries import read_binary
from tests.devices import ROOT
from tests.plugins.vapoursynth_tools import HEADERS, install
from tests.tools import run

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


def follow(page, folder, *tool_folders):
    path = os.pathsep.join([*map(str, tool_folders), str(Path(sys.executable).parent), os.environ["PATH"]])
    assert (HEADERS / "VapourSynth4.h").exists() and Path("/usr/include/frei0r.h").exists(), ".ci/run installs them"
    env = {"PATH": path, "CPATH": HEADERS, "PIP_NO_INDEX": 1}
    return run("bash", "-euc", "".join(blocks(page, "sh")), cwd=folder, env=env).stdout


def test_the_tutorial_ends_in_plugins_that_others_can_install(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    for name, language in {"bloom.yaml": "yaml", "look.py": "python"}.items():
        (tmp_path / name).write_text(*blocks(page, language))
    python = install(["vapoursynth"], tmp_path / ".venv")
    pip = python.with_name("pip")
    pip.write_text(f'#!/bin/sh\nexec "{python}" -m pip --disable-pip-version-check "$@"\n')
    pip.chmod(0o755)

    lightened = round(500 + 500 * (1 - 500 / 1023))
    assert str(lightened) in follow(page, tmp_path, python.parent).splitlines()
    assert f"It prints `{lightened}`" in page
    wheel, *plugins = (tmp_path / name for name in re.findall(r"^\| `(release/\S+)`", page, re.M))
    assert wheel.exists() and len(plugins) == 2
    for plugin in plugins:
        assert plugin.stat().st_size < 2_000_000
        assert {name.lower() for name in read_binary(plugin.read_bytes(), "").imports} == {"kernel32.dll", "msvcrt.dll"}


def test_the_frei0r_pages_commands_make_a_video(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    follow((ROOT / "docs/frei0r.md").read_text(), tmp_path)
    assert (
        "160,96" in run("ffprobe", "-show_entries", "stream=width,height", "-of", "csv", tmp_path / "dark.mkv").stdout
    )
