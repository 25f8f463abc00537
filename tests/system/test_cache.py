import os
import shutil
import subprocess
import sys
import time

import pytest

from aotpack.errors import BuildError
from aotpack.system import cache
from aotpack.targets import select_targets
from aotpack.toolchains.device import compile_kernels
from aotpack.toolchains.includes import fingerprint
from tests.support.tools import run
from tests.toolchains.sample import saved_source, write


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def compiles(source, gfx="gfx1031", os="windows", **options):
    """Whether the compiler had to run."""
    compiled = []
    compile_kernels([source], select_targets(gfx), os, on_compiled=compiled.append, **options)
    return bool(compiled)


def never(scratch):
    pytest.fail("the cache should have had this")


def test_whatever_goes_in_is_in_the_key(tmp_path):
    source = saved_source(tmp_path / "kernel.cpp", '#include "outer.h"')
    write(tmp_path / "outer.h", '#include "deep/inner.h"')
    write(tmp_path / "deep/inner.h", "#define OFFSET 1")
    assert compiles(source)
    assert not compiles(source)

    write(tmp_path / "deep/inner.h", "#define OFFSET 2")
    assert compiles(source)
    saved_source(source, '#include "outer.h"\nconstexpr int unused = 0;')
    assert compiles(source)
    assert compiles(source, defines=["UNUSED"])
    assert compiles(source, gfx="gfx1030")
    assert compiles(source, os="linux")
    assert not compiles(source)


def test_a_moved_project_is_still_cached(tmp_path):
    source = saved_source(tmp_path / "here/kernel.cpp", "#include <offset.h>")
    write(tmp_path / "here/include/offset.h", "#define OFFSET 1")
    assert compiles(source, include_dirs=[tmp_path / "here/include"])
    moved = shutil.move(tmp_path / "here", tmp_path / "thére now")
    assert not compiles(moved / "kernel.cpp", include_dirs=[moved / "include"])


def test_a_new_header_that_hides_another_changes_the_key(tmp_path):
    source = write(tmp_path / "a.cpp", '#include "x.h"')
    folders = [tmp_path / "first", write(tmp_path / "second/x.h", "int second;").parent]
    before = fingerprint([source], folders)
    write(tmp_path / "first/x.h", "int first;")
    assert fingerprint([source], folders) != before


@pytest.mark.parametrize(
    "line",
    [
        '\ufeff#include "x.h"',
        '  #  include /* why */ "x.h"',
        '#include \\\n "x.h"',
        '#if __has_include("x.h")\n#endif',
        'asm(".incbin \\"x.h\\"");',
        '#define NAME "x.h"\n#include NAME',
        "#define TEXT(x) #x\n#include TEXT(x.h)",
    ],
)
def test_every_way_of_naming_a_file_is_followed(line, tmp_path):
    source = write(tmp_path / "a.cpp", line)
    write(tmp_path / "x.h", '#include "a.cpp"')
    before = fingerprint([source])
    write(tmp_path / "x.h", "")
    assert fingerprint([source]) != before


@pytest.mark.parametrize("damage", [b"", b"resul", b"resulT"])
def test_a_damaged_entry_is_made_again(damage):
    cache.cached("key", lambda scratch: b"result").write_bytes(damage)
    assert cache.cached("key", lambda scratch: b"result").read_bytes() == b"result"
    assert cache.cached("key", never).read_bytes() == b"result"


def test_a_build_killed_while_storing_leaves_no_entry():
    dying = "import os, pathlib; pathlib.Path.replace = lambda *_: os._exit(9)"
    run(
        sys.executable,
        "-c",
        f"{dying}; from aotpack.system import cache; cache.cached('key', lambda _: b'old')",
        status=9,
    )
    assert cache.cached("key", lambda scratch: b"new").read_bytes() == b"new"


def test_processes_that_race_all_read_whole_results():
    program = """
from aotpack.system.cache import cached
for key in range(60):
    data = bytes([key]) * 300_000
    assert cached(str(key), lambda scratch: data).read_bytes() == data
"""
    racers = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4


def test_pruning_removes_only_entries_long_unused(root):
    unused, used = (cache.cached(key, lambda scratch: b"result") for key in ("unused", "used"))
    foreign = write(root / "entries/notes/todo.txt", "mine")
    for path in (unused, used, foreign):
        os.utime(path.parent, (time.time() - 40 * 86400,) * 2)
    cache.cached("used", never)
    cache.prune()
    assert (unused.exists(), used.exists(), foreign.exists()) == (False, True, True)


def test_a_cache_that_cannot_be_written_names_the_variable(root):
    write(root, "a file")
    with pytest.raises(BuildError, match="set AOTPACK_CACHE"):
        cache.cached("key", lambda scratch: b"result")
