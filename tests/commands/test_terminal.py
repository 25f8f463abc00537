"""Completion, colour, and arguments as Windows' shells leave them."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from aotpack import commands
from tests.support.tools import run, tool

SCRIPTS = Path(sys.executable).parent


def completed(line):
    script = f"""
        eval "$(aotpack completion bash)"
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _aotpack_completion aotpack
        echo "${{COMPREPLY[@]}}"
    """
    return run(tool("bash"), "-c", script, env={"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}).stdout.split()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("aotpack comp", ["compile", "completion"]),
        ("aotpack build --gfx nvidia,gfx120", ["nvidia,gfx1200", "nvidia,gfx1201"]),
        ("aotpack run --device c", ["cpu", "cuda"]),
    ],
)
def test_bash_completes(line, offered):
    assert completed(line) == offered


@pytest.mark.parametrize(
    ("shell", "command"), [("zsh", "compdef"), ("fish", "complete "), ("PowerShell", "Register-ArgumentCompleter")]
)
def test_other_shells_get_their_own_script(shell, command):
    assert command in CliRunner().invoke(commands.main, ["completion", shell]).output


def error_on_a_terminal(**settings):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | settings
    subprocess.run([sys.executable, "-m", "aotpack", "targets", "gfx1"], stderr=theirs, env=environment, check=False)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        return terminal.read(4096)


def test_errors_have_colour_only_on_a_terminal_and_never_with_no_color():
    assert b"\x1b[31m" in error_on_a_terminal(TERM="xterm")
    assert error_on_a_terminal(TERM="xterm", NO_COLOR="1").startswith(b"aotpack: error: 'gfx1'")
    piped = run(sys.executable, "-m", "aotpack", "targets", "gfx1", env={"TERM": "xterm"}, status=1)
    assert piped.stderr.startswith("aotpack: error: 'gfx1'")


def test_on_windows_wildcards_and_home_are_expanded_and_variables_are_not(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("[1] b.yaml", "[1] a.yaml", "1 c.yaml"):
        (tmp_path / name).touch()
    assert commands.expanded("~/[1] *.yaml") == [str(tmp_path / "[1] a.yaml"), str(tmp_path / "[1] b.yaml")]
    for word in ("$HOME", "100%HOME%", "~draft.yaml", "-DAREA=W*H"):
        assert commands.expanded(word) == [word]


@pytest.mark.slow
def test_a_reader_that_leaves_early_is_no_error(tmp_path):
    (tmp_path / "f.yaml").write_text("compute: b[] = 1")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "aotpack", "run", tmp_path / "f.yaml", "--device", "cpu"]
    said = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False).stderr
    os.close(writer)
    assert said == b""
