"""Host and device agree on where each argument and field lies, on Windows and on Linux."""

import shutil
from pathlib import Path

import pytest

import aotpack
from aotpack.binaries.bundle import read_bundle
from aotpack.binaries.code_object import read_kernels
from aotpack.interface.package import read_package
from tests.support.tools import run, tool
from tests.support.wine import wine

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MINGW = "x86_64-w64-mingw32"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
COMPILERS = {"linux": ("gcc", "g++"), "windows": (f"{MINGW}-gcc", f"{MINGW}-g++")}


@pytest.fixture(params=["package", "windows_package"])
def either(request):
    return request.getfixturevalue(request.param)


def expected_output(os):
    sizes = {"linux": "4 8", "windows": "12 4"}[os]  # of the struct with bit-fields, and of `long`
    return f"1 65 -70000 3.25 -1 1.5 0.75 -3 2.5 9 6.5 -5 0.125 {sizes} \n0 2 3\n1 1 1\n"


def run_client(package, folder, library):
    for path in (library, *package.folder.glob("*_sim.*")):
        shutil.copy(path, folder)
    exe = folder / ("client.exe" if package.os == "windows" else "client")
    words = ["-std=c99", *STRICT, f"-I{package.folder}", HERE / "client.c", folder / library.name, "-o", exe]
    run(tool(COMPILERS[package.os][0]), *words)
    return (wine(exe) if package.os == "windows" else run(exe, env={"LD_LIBRARY_PATH": folder})).stdout


def test_arguments_lie_where_each_code_object_says(either):
    kernels = read_package(either.folder).handwritten.interface.kernels
    assert len(kernels) == 19
    for target, code in read_bundle((either.folder / "kernels.bin").read_bytes()).items():
        compiled = {kernel.name: kernel.arguments for kernel in read_kernels(code)}
        for kernel in kernels:
            found = [(each.offset, each.size) for each in compiled[kernel.symbol] if "hidden" not in each.kind]
            assert found == [(each.offset, each.size) for each in kernel.parameters], (target, kernel.name)


def test_the_headers_structs_are_those_that_gcc_makes_of_the_authors(either, tmp_path):
    source = (HERE / "kernels.cu").read_text()
    authors = source[source.index("enum class Mode") : source.index("__global__ void unpack")]
    fields = {"Settings": ["tag", "count", "weights", "mode", "colour", "next"], "Packed": ["second"]}
    fields |= {"Flags": ["after"], "Single": ["only"], "Empty": []}
    facts = ["offsetof(Settings, real) == offsetof(kernels_Settings_t, whole_or_real)"]
    for name, members in fields.items():
        facts += [f"{measure}({name}) == {measure}(kernels_{name}_t)" for measure in ("sizeof", "alignof")]
        facts += [f"offsetof({name}, {member}) == offsetof(kernels_{name}_t, {member})" for member in members]
    lines = ["#include <stddef.h>", '#include "kernels.h"', "struct alignas(16) float4 { float x, y, z, w; };", authors]
    (tmp_path / "facts.cpp").write_text("\n".join([*lines, *(f"static_assert({fact});" for fact in facts)]))
    words = ["-std=c++17", *STRICT, "-Wno-invalid-offsetof", "-fsyntax-only", f"-I{either.folder}"]
    run(tool(COMPILERS[either.os][1]), *words, tmp_path / "facts.cpp")


def test_a_c99_client_passes_structs_by_value(either, tmp_path):
    assert run_client(either, tmp_path, either.library) == expected_output(either.os)


def test_make_builds_the_same_library_with_mingw(windows_package, tmp_path):
    folder = shutil.copytree(windows_package.folder, tmp_path / "project")
    (folder / "kernels.dll").unlink()
    run(tool("make"), "-j2", "-C", folder, "dll", "CXXFLAGS=-O0 -Wall -Wextra -Werror")
    assert run_client(windows_package, tmp_path, folder / "kernels.dll") == expected_output("windows")


def test_types_that_c_lacks_still_have_their_sizes_in_the_header_and_in_python(tmp_path):
    package = aotpack.build(HERE / "odd_types.hip", tmp_path, gfx="gfx1031", os="linux")  # whose asserts hold
    (tmp_path / "use.c").write_text('#include "odd_types.h"\nlong long least = odd_types_Extreme_least;\n')
    run(tool("gcc"), "-std=c99", *STRICT, "-fsyntax-only", tmp_path / "use.c")
    with aotpack.load(package, "cpu") as library:
        layouts = {name: (dtype.itemsize, dtype.names) for name, dtype in library.types.items()}
        assert sorted(library.variables) == ["Counter_count", "root"]
        assert list(library) == ["take", "apply_Negate"]
    assert layouts["Derived"] == (8, ("base_a", "b", "a"))  # in its base's padding
    assert layouts["Node"] == (40, ("children", "name", "function", "rows"))
    assert layouts["std::array<int, 3UL>"][0] == 12 and layouts["Vector"][0] == 16 and layouts["Paired"][0] == 14
