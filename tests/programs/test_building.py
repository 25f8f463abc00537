"""What `build`, `compile` and `run` make of sources with host code."""

import os
import sys
from pathlib import Path

import pytest

import aotpack
from aotpack.binaries.executables import read_binary
from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
AOTPACK = Path(sys.executable).with_name("aotpack")
CALL = """
import ctypes, sys
function, total = ctypes.CDLL(sys.argv[1]).count_threads, ctypes.c_int()
function.restype = ctypes.c_char_p
print(function(70, ctypes.byref(total)), total.value)
"""


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return [folder / name for name in files]


def call(package, **env):
    return run(sys.executable, "-c", CALL, package.library, env=env)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    out = tmp_path_factory.mktemp("library")
    return aotpack.build(HERE / "counter.cpp", out, gfx="gfx1031", os="linux", defines="STEP=3", sim=True)


def test_a_library_exports_its_own_functions_and_none_of_ours(library):
    assert read_binary(library.library.read_bytes(), "library").exports == ("count_threads",)
    assert not library.exe.exists()
    assert call(library, AOTPACK_DEVICE="sim").stdout == "None 210\n"


def test_a_library_with_no_gpu_prints_nothing_and_explains_in_the_error_text(library):
    done = call(library, AOTPACK_HIP_LIBRARY=library.folder / "libcounter_sim.so", AOTPACK_SIM_DEVICES="gfx1100")
    assert "rebuild with: aotpack build ... --gfx gfx1100" in done.stdout
    assert done.stderr == ""


def test_a_dll_serves_a_mingw_program_through_its_import_library_and_lets_it_end(tmp_path):
    package = aotpack.build(HERE / "counter.cpp", tmp_path, gfx="gfx1031", defines="STEP=2", sim=True)
    assert read_binary(package.library.read_bytes(), "library").exports == ("count_threads",)
    [caller] = written(
        tmp_path,
        {
            "caller.c": "const char* count_threads(int, int*);\n"
            "int main(void) { int total = 0; return count_threads(21, &total) ? 1 : total; }\n"
        },
    )
    run(tool("x86_64-w64-mingw32-gcc"), caller, tmp_path / "counter.lib", "-o", tmp_path / "caller.exe")
    env = {"AOTPACK_HIP_LIBRARY": windows_path(tmp_path / "counter_sim.dll"), "AOTPACK_SIM_TRACE": 1}
    calls = wine(tmp_path / "caller.exe", env=env, status=42).stderr
    assert "hipMalloc" in calls
    assert "hipFree" not in calls


def test_compile_links_too_and_its_makefile_follows_an_edit(tmp_path):
    sources = {
        "count.cpp": '#include <hip/hip_runtime.h>\nextern "C" int base();\nint main() { return base() + EXTRA; }\n',
        "base.c": '#include "base.h"\nint base(void) { int class = BASE; return class; }\n',
        "base.h": "#define BASE 10\n",
    }
    out = tmp_path / "out"
    paths = written(tmp_path, sources)[:2]
    run(AOTPACK, "compile", *paths, out, "--gfx", "gfx1031", "--os", "linux", "-D", "EXTRA=(1 + 1)", "--sim")
    run(out / "main", status=12)
    run(tool("make"), "-C", out, "AOTPACK=false")
    header = out / "src/base.h"
    header.write_text("#define BASE 20\n")
    os.utime(header, (header.stat().st_atime, (out / "main").stat().st_mtime + 1))
    run(tool("make"), "-C", out, "exe", f"AOTPACK={AOTPACK}")
    run(out / "main", status=22)
    assert (out / "libcount_sim.so").is_file()
    run(AOTPACK, "run", out, "--device", "sim", status=22)


def test_a_function_that_no_source_defines_is_named(tmp_path):
    text = "#include <hip/hip_runtime.h>\nint forgotten(float);\nint main() { return forgotten(1); }\n"
    [source] = written(tmp_path, {"lone.cpp": text})
    done = run(AOTPACK, "build", source, tmp_path / "out", "--gfx", "gfx1031", "--os", "linux", status=1)
    assert "no source defines\n  forgotten(float)\n" in done.stderr
    assert not (tmp_path / "out/main").exists()
