"""By the time that Windows runs a DLL's destructors at exit, HIP has gone, or would wait for ever."""

import shutil
from pathlib import Path

import pytest

from tests.runtime.stand_in import leaks
from tests.support.tools import run, tool
from tests.support.wine import wine

pytestmark = pytest.mark.slow

MAIN = "int start(void); void stop(void);\nint main(int n, char**) { if (start()) return 1; if (n > 1) stop(); }"


def test_nothing_is_released_while_the_process_ends(windows_package, tmp_path):
    for path in windows_package.folder.glob("*.dll"):
        shutil.copy(path, tmp_path)
    (tmp_path / "main.c").write_text(MAIN)
    gcc, source = tool("x86_64-w64-mingw32-gcc"), Path(__file__).with_name("closing_late.c")
    run(gcc, "-shared", f"-I{windows_package.folder}", source, "kernels.dll", "-o", "late.dll", cwd=tmp_path)
    run(gcc, "main.c", "late.dll", "-o", "main.exe", cwd=tmp_path)
    early, late = (wine(tmp_path / "main.exe", *words, env={"AOTPACK_SIM_TRACE": 1}).stderr for words in (["now"], []))
    assert leaks(early) == {}
    assert leaks(late) == {"hipMalloc": 1, "hipStreamCreateWithFlags": 2, "hipModuleLoadData": 1}
