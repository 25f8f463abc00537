import ctypes
import re

import pytest

from aotpack.errors import BuildError
from aotpack.system.resources import data_folder
from aotpack.targets.systems import exe_name
from aotpack.toolchains.host import Unit, compile_objects, link_exe, link_library
from tests.support.tools import run, tool
from tests.support.wine import wine
from tests.toolchains.sample import write

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int far_down_the_stack(int index) {
  volatile char frame[3000000];
  frame[index] = 7;
  return frame[index];
}
int main(int argc, char**) {
  char cut[6];
  const int length = snprintf(cut, sizeof cut, "%lld", strtoll("12345678901", nullptr, 10));
  printf("%s %d %g %d %s", cut, length, strtod("1.5", nullptr), far_down_the_stack(argc), __FILE__);
  fputs("to stderr", stderr);
  return 3;
}
"""
LIBRARY = r"""
#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
EXPORT int uses_glibc() {
  pthread_t thread;
  struct stat status;
  pthread_create(&thread, nullptr, [](void*) { return dlopen("libm.so.6", RTLD_NOW); }, nullptr);
  void* library = nullptr;
  pthread_join(thread, &library);
  return library && stat("/", &status) == 0 && S_ISDIR(status.st_mode);
}
#endif
extern "C" __attribute__((noinline)) int hidden(int x) { return x + 1; }
EXPORT int shown(int x) { return hidden(x); }
"""


def exe(folder, os, text=PROGRAM):
    path = folder / exe_name(os)
    objects = compile_objects([Unit(write(folder / "program.cpp", text))], os)
    path.write_bytes(link_exe(objects, os))
    path.chmod(0o755)
    return path


def library(folder, os, name):
    objects = compile_objects([Unit(write(folder / "library.cpp", LIBRARY))], os)
    (folder / name).write_bytes(link_library(objects, os, name))
    return folder / name


@pytest.mark.parametrize(("os", "start"), [("linux", run), pytest.param("windows", wine, marks=pytest.mark.slow)])
def test_an_exe_runs_and_is_small(os, start, tmp_path):
    program = exe(tmp_path, os)
    done = start(program, status=3)
    assert (done.stdout, done.stderr) == ("12345 11 1.5 7 program.cpp", "to stderr")
    assert program.stat().st_size < 10_000


def test_a_linux_exe_gets_its_arguments(tmp_path):
    program = exe(tmp_path, "linux", "#include <stdio.h>\nint main(int n, char** words) { puts(words[n - 1]); }")
    assert run(program, "first", "last").stdout == "last\n"


def test_a_linux_library_works_and_needs_only_glibc_2_17(tmp_path):
    path = library(tmp_path, "linux", "libsmall.so")
    loaded = ctypes.CDLL(str(path))
    assert (loaded.shown(1), loaded.uses_glibc(), hasattr(loaded, "hidden")) == (2, 1, False)
    minors = re.findall(r"GLIBC_2\.(\d+)", run(tool("llvm-readelf-22"), "--version-info", path).stdout)
    assert max(map(int, minors)) <= 17


def test_a_dll_exports_only_what_is_marked(tmp_path):
    listing = run(tool("llvm-readobj-22"), "--coff-exports", library(tmp_path, "windows", "small.dll")).stdout
    assert re.findall(r"Name: (\w+)", listing) == ["shown"]


@pytest.mark.parametrize("os", ["linux", "windows"])
def test_the_bytes_depend_on_neither_place_nor_time(os, tmp_path, monkeypatch):
    first = exe(tmp_path / "one", os).read_bytes()
    monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "another cache"))
    assert exe(tmp_path / "twö too", os).read_bytes() == first


def test_a_static_constructor_is_refused_since_it_would_not_run(tmp_path):
    with pytest.raises(BuildError, match="global constructor"):
        exe(tmp_path, "windows", "int f(); int x = f(); int main() { return x; }")


def test_mingw_agrees_that_msvcrt_has_each_function_that_we_list():
    archive = run(tool("x86_64-w64-mingw32-g++"), "-print-file-name=libmsvcrt-os.a").stdout.strip()
    exported = set(re.findall(r" I __imp_(\w+)", run(tool("x86_64-w64-mingw32-nm"), archive).stdout))
    definitions = (data_folder("runtime") / "os/startup/msvcrt.def").read_text().partition("EXPORTS")[2]
    listed = set(re.sub(r";.*|\w+ ==", "", definitions).split())
    assert "malloc" in listed
    assert listed <= exported
