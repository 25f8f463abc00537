"""Odd encodings, paths, names and descriptions, all at once and all the way: compilers, Makefiles, wheel and Wine.

aotpack runs here as on Windows: with a console that isn't UTF-8, and with no shell, symlink, fork or default encoding.
"""

import email
import json
import os
import sys
import time
import zipfile

import numpy as np
import pytest

from tests.plugins.vapoursynth_tools import HEADERS
from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow

ODD = "a=b é 模\u3000 $x $(y) #1 100% 'q' &"
DESCRIPTION = 'Says "hi" */ #error /* in C:\\new\\ ??/\nRequires-Dist: other\n\n%s {{ é }} \\'
AS_ON_WINDOWS = """
import os, sys

def refuse(event, arguments):
    if event in ("os.symlink", "os.link", "os.fork", "os.forkpty", "os.system"):
        raise RuntimeError(event)
    if event == "subprocess.Popen" and os.path.basename(os.fsdecode(arguments[0])) in ("sh", "bash", "env"):
        raise RuntimeError("a shell")

sys.addaudithook(refuse)
from aotpack.commands import main
main()
"""
SPEC = {
    "name": "delete",
    "inputs": {"class": "uint8[near, far]"},
    "params": {"S_OK": 1, "interface": 2},
    "compute": "TRUE[new, this] = class[new, this] * interface + S_OK  # */ \\\n",
    "outputs": {"TRUE": "uint8"},
    "video": {"description": DESCRIPTION, "params": {"S_OK": {"description": DESCRIPTION}}},
}
KERNEL = """\
#include \u201cmy lib\\step $#%.h\u201d
/* aotpack
inputs: {small: \u201cuint8[H, W]\u201d}
params:
\tERROR: 5
outputs:
\tOUT: uint8[H, W]
threads: [W, H]
compute: OUT[y, x] = small[y, x] + ERROR + 3
video:
\tdescription: \u201cAdds\u201d as it\u2019s "so" \\
*/
__global__\u00a0void add(const unsigned char* small, unsigned char* OUT, int W, int H, int ERROR) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < W && y < H) OUT[y * W + x] = small[y * W + x] + ERROR + step;
}
"""
NAMES = """\
struct interface { int near; float restrict; int S_OK; int \u00e9; int \u00e8; };
enum TRUE { FALSE, \u00e0, \u00e7 };
__device__ int far;
template <char first, char second> __global__ void marks(int* out) { *out = first + second; }
template __global__ void marks<'*', '/'>(int*);
template __global__ void marks<'"', '\\\\'>(int*);
__global__ void IN(interface restrict, TRUE context, int* error, int $x) { *error = restrict.near + far; }
"""
HEADER = "// \u8868\nconstexpr int step = STEP;\n"
PROGRAM = """\
#include <cuda_runtime.h>
#include <stdio.h>
#include "my lib/step $#%.h"
__global__ void put(int* out) { *out = step; }
int main() {
  int* out;
  cudaMallocManaged(&out, sizeof *out);
  put<<<1, 1>>>(out);
  cudaDeviceSynchronize();
  printf("%d %s", *out, WORDS);
}
"""


def aotpack(folder, *words, status=0):
    settings = {"TMPDIR": folder, "PYTHONIOENCODING": "cp437", "LC_ALL": "C.UTF-8"}
    strict = ("-X", "warn_default_encoding", "-W", "error::EncodingWarning")
    return run(sys.executable, *strict, "-c", AS_ON_WINDOWS, *words, env=settings, status=status, cwd=folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd") / f"{ODD};"
    (folder / f"{ODD} sdk/my lib").mkdir(parents=True)
    (folder / f"{ODD} sdk/my lib/step $#%.h").write_bytes(HEADER.encode("utf-8-sig"))
    return folder


def build(folder, out, *words):
    options = ["-I", f"{ODD} sdk", "-DSTEP=3", "--gfx", "GFX1031", "--compiler", "Embedded", "--sim"]
    aotpack(folder, "build", *words, out, *options)
    return folder / out


@pytest.fixture(scope="module")
def package(folder):
    (folder / f"{ODD}.JSON").write_text(json.dumps(SPEC, indent="\t"), encoding="utf-16")
    (folder / f"{ODD}.HIP").write_text(KERNEL, encoding="utf-16", newline="\r\n")
    aotpack(folder, "save", f"{ODD}.JSON", "-o", f"{ODD}.cpp")
    saved = folder / f"{ODD}.cpp"
    saved.write_text(saved.read_text(encoding="utf-8"), encoding="utf-16", newline="\r\n")  # as PowerShell's > does
    (folder / "names.cu").write_text(NAMES, encoding="utf-8")
    return build(folder, f"{ODD} out", saved.name, "names.cu", f"{ODD}.HIP", "--plugin", "vapoursynth", "-I", HEADERS)


def touch(path):
    os.utime(path, (time.time() + 10,) * 2)


def results(package, function, source, target):
    given, wanted = package.parent / f"{ODD} in.npy", package.parent / f"{ODD} {function}.NPY"
    np.save(given, np.array([[1, 2, 3]], np.uint8))
    files = ["--in", f"{source}={windows_path(given)}", "--out", f"{target}={windows_path(wanted)}"]
    wine(package / "main.exe", "--function", function, "--device", "sim", *files)
    return np.load(wanted).tolist()


def test_the_exe_gives_the_clean_files_results(package):
    assert results(package, "delete", "class", "TRUE") == [[3, 5, 7]]
    assert results(package, "add", "small", "OUT") == [[9, 10, 11]]


def test_the_header_can_follow_windows_h(package):
    (package.parent / "user.c").write_text('#include <windows.h>\n#include "delete.h"\n')
    run(
        tool("x86_64-w64-mingw32-gcc"),
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        "-iquote",
        package,
        "../user.c",
        cwd=package,
    )


def test_a_description_is_text_in_the_plugin_and_in_the_wheel(package):
    one_line = " ".join(DESCRIPTION.split())
    assert one_line.encode() + b"\0" in (package / "vapoursynth/delete.dll").read_bytes()
    with zipfile.ZipFile(next(package.glob("*.whl"))) as wheel:
        text = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))).decode()
    metadata = email.message_from_string(text)
    assert "other" not in metadata.get_all("Requires-Dist")
    assert one_line in metadata.get_payload()


def test_make_compiles_the_files_that_hold_the_users_text(package):
    objects = ["host/functions.o", "host/library.o", "host/filters.o", "vapoursynth/delete.o"]
    make = [tool("make"), "-C", package, "CXXFLAGS=-O0 -Wall -Wextra -Werror", *objects]
    run(*make)
    run(*make, "--question")
    touch(next(package.glob("src*/*.cpp")))
    run(*make, "--question", status=1)


def test_a_program_runs_and_its_makefile_gives_back_each_word(folder):
    (folder / f"{ODD}.cu").write_text(PROGRAM, encoding="utf-8-sig", newline="\r\n")
    define = r'''-DWORDS="$x \\# 'y' %d;"'''
    out = build(folder, f"{ODD} program", f"{ODD}.cu", define, "--os", "linux", "--name", "odd")
    assert run(out / "main", env={"AOTPACK_DEVICE": "sim"}).stdout == r"3 $x \# 'y' %d;"

    run(tool("make"), "-C", out, "--question")
    touch(next(out.rglob("*.cu")))
    words = run("make", "-sC", out, r"AOTPACK=printf '%s\n'").stdout.splitlines()
    assert words[:3] == ["build", f"src/{ODD}.cu", "."]
    assert define in words


def test_a_dll_may_export_the_keywords_of_a_def_file(folder):
    exports = "".join(f'extern "C" __declspec(dllexport) void {name}() {{}}\n' for name in ("DATA", "EXPORTS", "NAME"))
    (folder / "words.cu").write_text("__global__ void k() {}\n" + exports)
    aotpack(folder, "build", "words.cu", "words", "--gfx", "gfx1031")
    symbols = run(tool("llvm-nm-22"), "-j", folder / "words/words.lib").stdout.split()
    assert {"__imp_DATA", "__imp_EXPORTS", "__imp_NAME"} <= set(symbols)


def test_a_package_and_a_function_that_join_to_a_keyword_are_refused(folder):
    (folder / "cast.yaml").write_text("compute: b[] = 1")
    said = aotpack(folder, "build", "cast.yaml", "no", "--name", "static", "--gfx", "gfx1031", status=1).stderr
    assert "would be static_cast, which C++ keeps for itself" in said


@pytest.mark.parametrize(
    ("name", "words"), [("aux", []), ("f", ["--name", "COM1"]), ("nul", ["--name", "fine", "--plugin", "frei0r"])]
)
def test_a_name_that_no_file_can_have_on_windows_is_refused(folder, name, words):
    (folder / "named.json").write_text(json.dumps(SPEC | {"name": name}))
    assert (
        "Windows keeps it for a device"
        in aotpack(folder, "build", "named.json", "no", "--gfx", "gfx1031", *words, status=1).stderr
    )
    assert not (folder / "no").exists()


@pytest.mark.parametrize("name", ["a;touch b.cu", 'a".cu', "a\nb.cu"])
def test_a_sources_name_that_build_files_cannot_hold_is_refused(folder, name):
    (folder / name).write_text("__global__ void k() {}")
    assert "can't be written in an #include or a Makefile" in aotpack(folder, "build", name, "no", status=1).stderr
