import pytest

from aotpack.binaries.executables import read_binary
from aotpack.errors import BuildError, Error
from aotpack.toolchains.audit import audit_imports
from tests.support.tools import run, tool
from tests.toolchains.sample import write


def built(compiler, folder, text, *options):
    run(tool(compiler), write(folder / "program.cpp", text), *options, "-o", folder / "program.dll")
    return (folder / "program.dll").read_bytes()


def test_the_audit_names_a_dll_that_windows_lacks(tmp_path):
    data = built("x86_64-w64-mingw32-g++", tmp_path, 'extern "C" int* make() { return new int; }', "-shared")
    binary = read_binary(data, "program.dll")
    assert (binary.os, binary.is_library, binary.exports) == ("windows", True, ("make",))
    assert "_Znwy" in binary.imports["libstdc++-6.dll"]
    with pytest.raises(BuildError, match=r"imports libstdc\+\+-6\.dll"):
        audit_imports(data, "program.dll")
    with pytest.raises(Error, match="cut short"):
        read_binary(data[:3000], "program.dll")


def test_the_audit_names_a_library_beyond_glibc(tmp_path):
    data = built("g++", tmp_path, 'extern "C" int* make() { return new int; }', "-shared", "-fPIC")
    binary = read_binary(data, "program.so")
    assert (binary.os, binary.is_library, binary.exports) == ("linux", True, ("make",))
    with pytest.raises(BuildError, match=r"imports libstdc\+\+\.so\.6"):
        audit_imports(data, "program.so")


def test_the_audit_refuses_a_need_for_a_new_glibc(tmp_path):
    text = "#include <sys/random.h>\nint main() { char c; return getrandom(&c, 1, 0); }"
    with pytest.raises(BuildError, match=r"needs glibc 2\.\d\d, and a package must run on 2\.17"):
        audit_imports(built("g++", tmp_path, text, "-Wl,--as-needed"), "program")
