"""Runs Windows programs under Wine, in one prefix for the whole test run."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.tools import run, tool


def wine(exe, *arguments, status=0, env=None, cwd=None):
    """As tools.run, for a Windows program."""
    return run(*_loader(), exe, *arguments, status=status, env={**_settings(), **(env or {})}, cwd=cwd)


def windows_path(path):
    """How a Windows program names a file of ours."""
    return "Z:" + str(Path(path).resolve()).replace("/", "\\")


@functools.cache
def _loader():
    """With fixed addresses, where the system allows that.

    Debian's Wine has no preloader. Now and then Linux puts its heap over the page that Windows keeps at 0x7ffe0000, and
    it then exits 1 before the program starts, with a message that WINEDEBUG=-all hides.
    """
    fixed = (tool("setarch"), "--addr-no-randomize")
    is_allowed = subprocess.run([*fixed, "true"], capture_output=True).returncode == 0
    return (*fixed, tool("wine")) if is_allowed else (tool("wine"),)


@functools.cache
def _settings():
    prefix = tempfile.mkdtemp(prefix="aotpack-wine-")
    settings = {
        "WINEPREFIX": prefix,
        "WINEDEBUG": "-all",
        # Nothing to download, no menu entries, and no debugger waiting for a click after a crash.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d",
        "LC_ALL": "C.UTF-8",
        "DISPLAY": "",
    }

    def quietly(*command):
        # Wine's services outlive the command, and would hold a pipe open.
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.run(command, env={**os.environ, **settings}, timeout=600, **streams)

    def clean_up():
        quietly(server, "--kill")
        quietly(server, "--wait")
        shutil.rmtree(prefix, ignore_errors=True)

    server = tool("wineserver")
    atexit.register(clean_up)
    # Left alone, the server stops after each program, and takes seconds to start again.
    quietly(server, "--persistent=600").check_returncode()
    quietly(*_loader(), "wineboot", "--init").check_returncode()
    return settings
