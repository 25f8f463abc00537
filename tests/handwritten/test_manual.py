"""The examples of docs/own-kernels.md, as they stand."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.devices import ROOT
from tests.tools import run


@pytest.mark.slow
def test_the_files_commands_and_python_of_the_page_work(tmp_path):
    page = (ROOT / "docs/own-kernels.md").read_text(encoding="utf-8").partition("## Speed")[0]
    for text, name in re.findall(r"^```c(?:pp)?\n(// (\S+)\n.*?)^```", page, re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(text)
    commands = re.findall(r"^    (\S.*)", re.sub(r"(?ms)^```.*?^```", "", page), re.MULTILINE)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = run("sh", "-ec", "\n".join(commands), cwd=tmp_path, env=path).stdout
    assert "\n12.5\n" in printed and "check: passed" in printed
    (script,) = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    run(sys.executable, "-c", script, cwd=tmp_path)
