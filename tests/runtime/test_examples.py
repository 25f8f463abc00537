"""examples/calling: the compiled programs as Windows ones under Wine, and ctypes with this Python."""

import sys
from pathlib import Path

import pytest

from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples" / "calling"


@pytest.mark.parametrize(
    ("compiler", "source", "expected"),
    [
        (
            "gcc -std=c99",
            "from_c.c",
            "hip:0 aotpack sim: not supported by this build\nhip:1 aotpack sim: usable\n150 225 255\n",
        ),
        ("g++-posix -std=c++17 -static", "from_cpp.cpp", "0\n50\n100\n150\n200\n"),
    ],
    ids=["c", "cpp"],
)
def test_a_program_calls_the_dll_or_says_why_it_cannot(build, compiler, source, expected):
    folder = build(EXAMPLES / "brighten.yaml", None, os="windows").folder
    name, *flags = compiler.split()
    flags += ["-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{folder}"]
    run(
        tool(f"x86_64-w64-mingw32-{name}"), *flags, EXAMPLES / source, folder / "brighten.lib", "-o", folder / "app.exe"
    )
    assert wine(folder / "app.exe", status=1).stderr.startswith("found no GPU")
    machine = {
        "AOTPACK_HIP_LIBRARY": windows_path(folder / "brighten_sim.dll"),
        "AOTPACK_SIM_DEVICES": "gfx1036,gfx1031",
    }
    assert wine(folder / "app.exe", env=machine).stdout == expected


def test_ctypes_calls_the_library(build):
    command = (sys.executable, "-I", "-S", EXAMPLES / "from_ctypes.py", build(EXAMPLES / "brighten.yaml", None).library)
    assert run(*command, env={"AOTPACK_DEVICE": "sim"}).stdout == "0 15 30 150 225 255\n"
    assert (
        "'gpu', from AOTPACK_DEVICE, is not a device" in run(*command, env={"AOTPACK_DEVICE": "gpu"}, status=1).stderr
    )
