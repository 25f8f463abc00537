"""The parts of the C and C++ libraries that only some programs need. Windows has all of Linux's, and more."""

from pathlib import Path

import pytest

import aotpack
from aotpack.programs import libraries
from aotpack.toolchains.host import TRIPLES
from tests.support.wine import wine


@pytest.mark.slow
def test_each_part_is_found_by_the_symbols_that_a_link_lacks(tmp_path):
    package = aotpack.build(Path(__file__).with_name("libraries.cpp"), tmp_path, gfx="gfx1031")
    printed = wine(package.exe, cwd=tmp_path).stdout.splitlines()
    assert printed == ["1 1", "inner", f"{0.1 + 0.2} 1", "float const*", "5", "1 1 1"]


@pytest.mark.parametrize("os", TRIPLES)
def test_a_programs_own_missing_function_builds_no_part(os):
    for symbol in ("forgotten(float)", "forgotten", "self", "keep(std::__1::vector<int, std::__1::allocator<int>>)"):
        assert libraries.part_for(symbol, os, ()) is None
