"""Runs a Makefile.msvc. GNU make stands in for nmake, and MinGW's headers and libraries for the Windows SDK."""

import shutil
from pathlib import Path

from tests.support.tools import run, tool

_GCC = "x86_64-w64-mingw32-gcc"


def make_with_clang_cl(folder, target, *more, optimization="-O1"):
    """Any target but `exe` is taken to be a library."""
    shutil.copy(_mingw_file("libkernel32.a"), folder / "kernel32.lib")
    (folder / "sdk.c").write_text("int _fltused;\n")
    run(_GCC, "-c", "sdk.c", cwd=folder)
    headers = _mingw_file("crt2.o").parents[1] / "include"
    libraries = " ".join(str(_mingw_file(f"lib{name}.a")) for name in ("mingw32", "mingwex", "msvcrt", "gcc"))
    aliases = "-alternatename:__chkstk=___chkstk_ms -alternatename:__image_base__=__ImageBase"
    start = _mingw_file("crt2.o") if target == "exe" else f"{_mingw_file('dllcrt2.o')} -entry:DllMainCRTStartup"
    settings = [
        f"CXX={tool('clang-cl-22')}",
        f"LINKER={tool('lld-link-22')}",
        f"CXXFLAGS={optimization} -W4 -WX -GS- -Zl -imsvc {headers} -Xclang -fgnuc-version=12",
        f"LDFLAGS=-lldmingw {aliases} sdk.o {libraries} {start}",
    ]
    run(tool("make"), "-j2", "-C", folder, "-f", "Makefile.msvc", *more, *settings, target)


def _mingw_file(name):
    return Path(run(tool(_GCC), f"-print-file-name={name}").stdout.strip()).resolve()
