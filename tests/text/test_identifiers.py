"""Any name can be written into C++, held against what real compilers and headers reserve."""

import re

import pytest

from aotpack.text.identifiers import Names
from tests.support.tools import run, tool

C_HEADERS = "assert ctype errno float inttypes limits locale math stdarg stddef stdint stdio stdlib string time wchar"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "header", "least"), [("x86_64-w64-mingw32-g++-posix", "windows", 20_000), ("g++", "stdbool", 1000)]
)
def test_every_macro_can_name_an_argument(tmp_path, compiler, header, least):
    source = tmp_path / "user.cpp"
    source.write_text(includes := "".join(f"#include <{name}.h>\n" for name in (header, *C_HEADERS.split())))
    macros = re.findall(r"^#define (\w+)(?: |$)", run(tool(compiler), "-E", "-dM", source).stdout, re.M)
    assert len(macros) > least
    left_as_macros = sorted({Names().fresh(macro) for macro in macros}.intersection(macros))
    uses = (f"int f{number}(int {name}) {{ return ++{name}; }}\n" for number, name in enumerate(left_as_macros))
    source.write_text(includes + "".join(uses))
    run(tool(compiler), "-fsyntax-only", "-w", source)


def test_names_that_escape_alike_stay_apart():
    names = Names()
    given = [names.fresh(name) for name in ("class", "class_", "_x", "u_x", "x", "x", "x_2")]
    assert len(set(given)) == 7


def test_usual_names_stay_as_they_are():
    usual = ["H", "W0", "OUT_W", "src", "lut3", "Gain", "rows_2"]
    assert [Names().fresh(name) for name in usual] == usual
