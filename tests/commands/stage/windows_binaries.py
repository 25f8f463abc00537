"""Small Windows binaries, built with MinGW, and the command under test."""

import tempfile
from pathlib import Path

from click.testing import CliRunner

from aotpack.commands import main
from tests.support.tools import run, tool


def stage(*words, status=0):
    done = CliRunner().invoke(main, ["stage", *map(str, words)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix() for path in paths if path.parts[0] != ".aotpack"}


def import_library(path, dll_name, function, delayed=False):
    path.with_suffix(".def").write_text(f'LIBRARY "{dll_name}"\nEXPORTS\n{function}\n')
    option = "--output-delaylib" if delayed else "--output-lib"
    run(tool("x86_64-w64-mingw32-dlltool"), "-d", path.with_suffix(".def").name, option, path.name, cwd=path.parent)
    return path


def dll(path, exports=("f",), imports=(), source=""):
    """A DLL that is only ever read. `imports` are (DLL, function) pairs, and the functions' names must differ."""
    path.parent.mkdir(parents=True, exist_ok=True)
    functions = [function.split()[0] for _, function in imports]
    source += "".join(f"int {function}(void);" for function in functions)
    source += f"int body(void) {{ return 0{''.join(f' + {function}()' for function in functions)}; }}"
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        libraries = [import_library(work / f"{i}.a", *pair) for i, pair in enumerate(imports)]
        (work / "a.c").write_text(source)
        lines = [export if "=" in export else f"{export} = body" for export in exports]
        (work / "a.def").write_text("\n".join(["EXPORTS", *lines, ""]))
        inputs = [work / "a.c", work / "a.def", *libraries]
        run(tool("x86_64-w64-mingw32-gcc"), "-shared", "-nostdlib", "-Wl,-e,0", *inputs, "-o", path)
    return path


def copy(source, destination, machine=None):
    """`machine` relabels it, as the COFF header's first field."""
    data = bytearray(source.read_bytes())
    if machine:
        at = int.from_bytes(data[0x3C:0x40], "little") + 4
        data[at : at + 2] = machine.to_bytes(2, "little")
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_bytes(data)
    return destination
