"""The host project builds by each route, away from aotpack."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pefile
import pytest

from aotpack.building.pipeline import Options, compile_package
from aotpack.errors import Error
from aotpack.interface.package import read_package
from aotpack.project.files import project_files
from aotpack.project.layout import Project
from tests.runtime.conftest import BY_HAND
from tests.support.clang_cl import make_with_clang_cl
from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MINGW = "x86_64-w64-mingw32"
# These compile fastest. The test of `make` keeps the default flags.
QUICK_FLAGS = "-O0 -Wall -Wextra -Werror"
EXPORTS = ["compare", "context_close", "context_describe", "context_open", "context_open_on_stream", "context_wait"]
EXPORTS += ["list_gpus", "look_up", "sum_rows", "tensor_alloc", "tensor_copy", "tensor_free"]


@pytest.fixture
def moved(by_hand_source, tmp_path):
    """A project whose source needs -I and -D, and whose header would hide the C library's."""

    def moved(name, os):
        (tmp_path / "my headers").mkdir()
        (tmp_path / "my headers" / "extra.h").write_text("static_assert(sizeof(GREETING) == 7);\n")
        source = tmp_path / "by hand é.cpp"
        source.write_text(by_hand_source.read_text(encoding="utf-8") + "#include <extra.h>\n", encoding="utf-8")
        options = Options(name, "gfx1031", os, "embedded", [tmp_path / "my headers"], ['GREETING="$x # y"'], sim=True)
        compile_package(source, tmp_path / "out", options)
        source.unlink()
        shutil.rmtree(tmp_path / "my headers")
        return (tmp_path / "out").rename(tmp_path / "moved é")

    return moved


def check_windows_binaries(folder, name, stand_in):
    for file_name in ("main.exe", f"{name}.dll"):
        binary = pefile.PE(data=(folder / file_name).read_bytes())
        assert {entry.dll.lower() for entry in binary.DIRECTORY_ENTRY_IMPORT} == {b"kernel32.dll", b"msvcrt.dll"}
    assert [symbol.name.decode() for symbol in binary.DIRECTORY_ENTRY_EXPORT.symbols] == [
        f"{name}_{export}" for export in EXPORTS
    ]
    assert (folder / f"{name}.dll").stat().st_size < 200_000
    assert (folder / "kernels.bin").read_bytes() in (folder / f"{name}.dll").read_bytes()
    output = wine(folder / "main.exe", "--check", env={"AOTPACK_HIP_LIBRARY": windows_path(stand_in)}).stdout
    assert "check: passed" in output


def check_minimal(folder, stand_in):
    sums = (np.arange(40 * 30) % 7).reshape(40, 30).sum(axis=1)
    output = wine(folder / "minimal.exe", env={"AOTPACK_HIP_LIBRARY": windows_path(stand_in)}, cwd=folder).stdout
    assert output == f"s: float32[40] = {' '.join(map(str, sums[:8]))} ..., sum {sums.sum()}\n"


def check_linux_binaries(folder, name, stand_in):
    for file_name in ("main", f"lib{name}.so"):
        needed = [
            line for line in run(tool("readelf"), "-d", folder / file_name).stdout.split("\n") if "NEEDED" in line
        ]
        assert all(any(f"[lib{part}.so" in line for part in ("c", "dl", "pthread")) for line in needed)
    symbols = run(tool("nm"), "-D", "--defined-only", "-j", folder / f"lib{name}.so").stdout
    assert symbols.split() == [f"{name}_{export}" for export in EXPORTS]
    assert "check: passed" in run(folder / "main", "--check", env={"AOTPACK_HIP_LIBRARY": stand_in}).stdout


def test_make_builds_with_mingw(moved):
    folder = moved("string", "windows")
    tool(f"{MINGW}-g++")
    assert run(tool("make"), "-j2", "-C", folder, "dll").stderr == ""
    assert (folder / "libstring.dll.a").exists() and not (folder / "main.exe").exists()
    assert run("make", "-j2", "-C", folder).stderr == ""
    check_windows_binaries(folder, "string", folder / "string_sim.dll")
    assert run("make", "-C", folder, "minimal").stderr == ""
    check_minimal(folder, folder / "string_sim.dll")
    run("make", "--question", "-C", folder, "main.exe")
    next(folder.rglob("extra.h")).touch()
    run("make", "--question", "-C", folder, "main.exe", status=1)


def test_make_builds_for_linux(moved):
    folder = moved("time", "linux")
    run(tool("make"), "-j2", "-C", folder, f"CXXFLAGS={QUICK_FLAGS}")
    check_linux_binaries(folder, "time", folder / "libtime_sim.so")


def test_cmake_builds_with_mingw(moved, tmp_path):
    folder = moved("main", "windows")
    cross = ["-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_CXX_COMPILER={tool(f'{MINGW}-g++')}"]
    run(tool("cmake"), "-S", folder, "-B", tmp_path / "build", *cross, f"-DCMAKE_CXX_FLAGS_RELEASE={QUICK_FLAGS}")
    run("cmake", "--build", tmp_path / "build", "-j2", "--target", "all", "main_minimal")
    check_windows_binaries(tmp_path / "build", "main", folder / "main_sim.dll")
    check_minimal(tmp_path / "build", folder / "main_sim.dll")

    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "installed")
    for file in ("bin/main.dll", "include/main.h", "lib/libmain.dll.a", "lib/libmain_static.a"):
        assert (tmp_path / "installed" / file).exists()
    assert "This project is for Windows" in run("cmake", "-S", folder, "-B", tmp_path / "native", status=1).stderr


def test_find_package_gives_the_library_and_two_static_ones_fit_in_one_program(by_hand_source, spec_files, tmp_path):
    run(sys.executable, "-m", "aotpack", "save", spec_files["evens"], "-o", tmp_path / "evens.cpp")
    for name, source in {"rows": by_hand_source, "pick": tmp_path / "evens.cpp"}.items():
        folder, build = tmp_path / name, tmp_path / f"{name} build"
        compile_package(source, folder, Options(name, "gfx1031", "linux", "embedded"))
        run(tool("cmake"), "-S", folder, "-B", build, f"-DCMAKE_CXX_FLAGS_RELEASE={QUICK_FLAGS}")
        run("cmake", "--build", build, "-j2", "--target", f"{name}_dll", f"{name}_static")
        run("cmake", "--install", build, "--prefix", tmp_path / "installed")
        shutil.rmtree(folder)
        shutil.rmtree(build)
    consumer = tmp_path / "consumer"
    run("cmake", "-S", HERE / "consumer", "-B", consumer, f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}")
    run("cmake", "--build", consumer)
    assert run(consumer / "with_dll").stdout == "11 13 / 21 39\n"
    shutil.rmtree(tmp_path / "installed")
    assert run(consumer / "with_static").stdout == "11 13 / 21 39\n"


def test_makefile_msvc_builds_with_clang_cl(moved, monkeypatch):
    folder = moved("stdlib", "windows")
    # GNU make splits a name that nmake would read as quoted, so the parts become targets with nothing to do.
    (folder / "quotes.mk").write_text(f'"{read_package(folder).sources[0]}": ;\n', encoding="utf-8")
    for target in ("exe", "dll"):
        make_with_clang_cl(folder, target, "-f", "quotes.mk")
    assert (folder / "stdlib.lib").exists()
    monkeypatch.setenv("CL", "-Wno-microsoft-include")  # call.h is found beside minimal.cpp, as Visual C++ finds it
    make_with_clang_cl(folder, "exe", "-f", "quotes.mk", "--no-builtin-rules", "minimal")
    check_minimal(folder, folder / "stdlib_sim.dll")
    check_windows_binaries(folder, "stdlib", folder / "stdlib_sim.dll")


@pytest.mark.parametrize("name", ["math", "stdint", "main", "aotpack"])
def test_no_name_breaks_the_embedded_build(build, by_hand_source, name):
    package = build(by_hand_source, name, sim=False)
    assert "s: float32[40] = 30, " in run(package.exe, "--device", "cpu", "--in", "a=1").stdout


@pytest.mark.parametrize("compiler", [(f"{MINGW}-gcc", "-std=c99", "-xc"), ("clang-22", "-std=c++11", "-xc++")])
def test_the_header_is_strict_c_and_cpp_whatever_the_arguments_are_named(generated, by_hand, tmp_path, compiler):
    headers = [package.folder / f"{package.name}.h" for package in (generated, by_hand, generated)]
    (tmp_path / "user").write_text("".join(f'#include "{header}"\n' for header in headers), encoding="utf-8")
    strict = ("-pedantic", "-Wall", "-Wextra", "-Wcast-qual", "-Werror", "-fsyntax-only")
    run(tool(compiler[0]), *compiler[1:], *strict, tmp_path / "user")


def test_the_header_documents_each_argument(generated):
    assert (
        "//   input   a       T[H, W]\n"
        "//   input   b       T[H, W]\n"
        "//   param   weight  float32, by default 0.25\n"
        "//   output  dst     T[H, W]\n"
        "// Sizes (H, W) are read from the tensors' shapes.\n"
        "// T is one of uint8, float32, chosen by the tensors' dtypes.\n"
    ) in (generated.folder / "generated.h").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signatures": [[replace(BY_HAND[0], name="tensor_copy")]]}, "blur_tensor_copy, which the C API keeps"),
        ({"signatures": [[replace(BY_HAND[0], name="error_t")]]}, "blur_error_t, which the C API keeps"),
    ],
)
def test_what_would_not_compile_is_refused(changes, message):
    with pytest.raises(Error, match=message):
        project_files(replace(Project("blur", "windows", [BY_HAND], ["a.cpp"], b"\0"), **changes))
