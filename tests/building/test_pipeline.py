import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import aotpack
from aotpack.building.pipeline import Options, build, compile_package
from aotpack.errors import BuildError, Error
from aotpack.interface.package import read_package
from aotpack.targets import select_targets
from tests.support.tools import run, tool
from tests.toolchains.sample import SOURCE, contents, saved_source, snapshot, write

QUICK = {"gfx": "gfx1031", "compiler": "embedded", "os": "linux"}


def compile_to(out, *sources, **options):
    return compile_package(sources, out, Options(**QUICK | options))


def offset_of(package, device="cpu", function="scale"):
    """Runs the sample's function on zeros."""
    zeros, result = package.folder.parent / "x.npy", package.folder.parent / "y.npy"
    np.save(zeros, np.zeros(3, np.float32))
    run(package.exe, "--function", function, "--device", device, "--in", f"x={zeros}", "--out", f"y={result}")
    return np.load(result)[0]


@pytest.mark.slow
def test_a_windows_build_is_small_reproducible_and_imports_only_windows(tmp_path, monkeypatch):
    package = build(SOURCE, tmp_path / "one", gfx="gfx1031", compiler="embedded")
    assert package.library.stat().st_size < 200_000
    for binary in (package.exe, package.library):
        imports = run(tool("llvm-readobj-22"), "--coff-imports", binary).stdout
        assert set(re.findall(r"Name: (\S+)", imports)) == {"KERNEL32.dll", "msvcrt.dll"}
    assert "__imp_scale_scale" in run(tool("llvm-nm-22"), tmp_path / "one/scale.lib").stdout

    monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "empty cache"))
    build(shutil.copy(SOURCE, tmp_path), tmp_path / "twö too", gfx="gfx1031", compiler="embedded")
    assert contents(tmp_path / "one") == contents(tmp_path / "twö too")


def test_the_manifest_describes_the_package(tmp_path):
    package = compile_to(tmp_path, SOURCE, name="filters", gfx="gfx1031,nvidia")
    document = json.loads((tmp_path / "manifest.json").read_text())
    assert (document["name"], document["os"], document["compiler"]) == ("filters", "linux", "embedded")
    assert (document["targets"], document["sources"]) == (["gfx1031", "sm_75", "sm_80"], ["src/scale.cpp"])
    assert read_package(tmp_path) == package


@pytest.mark.slow
def test_several_sources_make_one_package_that_runs_on_sim(tmp_path, monkeypatch):
    first = saved_source(tmp_path / "a/kernel.cpp", "#define OFFSET VALUE", "first")
    second = saved_source(tmp_path / "b/kernel.cpp", "#undef OFFSET\n#define OFFSET 2", "second")
    package = build([first, second], tmp_path / "out", defines=["VALUE=1"], sim=True, **QUICK)
    assert package.name == "first"
    for device in ("cpu", "sim"):
        assert [offset_of(package, device, function) for function in ("first", "second")] == [1, 2]

    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(tmp_path / "out/libfirst_sim.so"))
    assert select_targets("native")[0].name == "gfx1031"


@pytest.mark.slow
def test_the_folder_builds_once_moved_and_what_make_built_is_a_normal_case(tmp_path):
    source = saved_source(tmp_path / "project/kernels/kernel.cpp", '#include "../common/a.h"')
    write(tmp_path / "project/common/a.h", "#include <lib/b.h>\n#define OFFSET (B + 1)")
    write(tmp_path / "project/common/unused.h", "")
    write(tmp_path / "sdk/lib/b.h", "#include CONFIG\n#define B (C + 10)")
    write(tmp_path / "sdk/c.h", "#define C 100")
    compile_to(tmp_path / "out", source, include_dirs=[tmp_path / "sdk"], defines=["CONFIG=<c.h>"])
    for folder in ("project", "sdk"):
        shutil.rmtree(tmp_path / folder)
    out = shutil.move(tmp_path / "out", tmp_path / "moved away")

    run(tool("make"), "-C", out, "-j2", "CXXFLAGS=-O0")
    assert offset_of(read_package(out)) == 111
    assert not list(out.rglob("unused.h"))

    package = compile_to(out, SOURCE, defines=["OFFSET=5"])
    assert not package.exe.exists()
    assert not package.library.exists()
    run(tool("make"), "-C", out, "-j2", "CXXFLAGS=-O0", "exe")
    assert offset_of(package) == 5
    assert offset_of(build(SOURCE, out, defines=["OFFSET=6"], **QUICK)) == 6


@pytest.mark.slow
def test_the_copy_in_the_folder_can_be_edited_and_built(tmp_path):
    out = build(SOURCE, tmp_path / "out", **QUICK).folder
    edited = saved_source(out / "src/scale.cpp", "#define OFFSET 7")
    with pytest.raises(BuildError, match="to build an edited source, name it as the input"):
        build(SOURCE, out, **QUICK)
    assert offset_of(build(edited, out, **QUICK)) == 7

    # The kernels are the same, but the binaries are not.
    saved_source(edited, "#ifdef AOTPACK_HOST\n#define OFFSET 8\n#else\n#define OFFSET 7\n#endif")
    assert not compile_to(out, edited).exe.exists()


def test_a_source_that_lives_in_the_folder_is_used_where_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved_source(Path("kernel.cpp"), '#include "offset.h"')
    write(Path("offset.h"), "#define OFFSET 1")
    assert compile_to(".", "kernel.cpp").sources == ("kernel.cpp",)
    before = snapshot(tmp_path)
    compile_to(".", "kernel.cpp")
    assert snapshot(tmp_path) == before
    compile_to(".", SOURCE)
    assert {"kernel.cpp", "offset.h"} <= snapshot(tmp_path).keys()


def test_a_copy_in_the_folder_can_be_joined_by_a_source_from_outside(tmp_path):
    out = compile_to(tmp_path / "out", SOURCE).folder
    package = compile_to(out, out / "src/scale.cpp", saved_source(tmp_path / "scale.cpp", name="other"))
    assert package.sources == ("src/scale.cpp", "src2/scale.cpp")
    assert (out / "src/scale.cpp").read_bytes() == SOURCE.read_bytes()


def test_the_users_header_is_not_replaced_by_the_packages(tmp_path):
    write(tmp_path / "scale.h", "// mine")
    source = write(tmp_path / "kernel.cpp", SOURCE.read_text().replace("// MORE", '#include "scale.h"'))
    with pytest.raises(BuildError, match=r"scale\.h in the output folder is one of your sources"):
        compile_to(tmp_path, source)


@pytest.mark.parametrize("side", ["#ifndef AOTPACK_HOST", pytest.param("#ifdef AOTPACK_HOST", marks=pytest.mark.slow)])
def test_a_failed_build_names_the_users_line_and_leaves_the_last_good_one(side, tmp_path):
    source = saved_source(tmp_path / "my kernel.cpp", '#include "parts/../parts/bad.h"')
    header = write(tmp_path / "parts/bad.h", "")
    before = snapshot(compile_to(tmp_path / "out", source).folder)
    write(header, f"{side}\nnonsense here;\n#endif")
    with pytest.raises(BuildError, match=re.escape(f"{header}:2:1: error")) as caught:
        build(source, tmp_path / "out", **QUICK)
    assert f"{source}:25" in str(caught.value)
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "my-filter"}, "a name is a letter, then"),
        ({"name": "../up"}, "a name is a letter, then"),
        ({"name": ""}, "a name is a letter, then"),
        ({"name": "Aux"}, "Windows keeps it for a device"),
        ({"name": "amdhip64_6"}, "a system DLL has it"),
        ({"defines": ["A=1\n#error"]}, "is not NAME or NAME=VALUE"),
        ({"include_dirs": ["nowhere"]}, "there is no such folder"),
        ({"os": "macos"}, "choose windows or linux"),
        ({"compiler": "hippc"}, "did you mean 'hipcc'"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(Error, match=message):
        compile_to(tmp_path / "out", SOURCE, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.cpp out", "missing.cpp doesn't exist"),
        ("plain.cpp out", "has no __global__ function, no host code and no `/* aotpack manifest` block"),
        ("spec.yaml out", "is a spec, and compile takes saved sources"),
        ("a.cpp b.cpp out", "the function 'scale' stands twice, in a.cpp and in b.cpp"),
        ("a.cpp b.cpp", "b.cpp is a file, and the output needs a folder"),
        ("a.cpp new.cpp", "new.cpp looks like a source"),
        (". out", ". is not a file"),
    ],
)
def test_bad_inputs_are_explained(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.cpp", "b.cpp"):
        saved_source(Path(name))
    for name in ("plain.cpp", "spec.yaml"):
        write(Path(name), "")
    *sources, out = words.split()
    with pytest.raises(Error, match=re.escape(message)):
        compile_to(out, *sources)


def test_generated_source_that_does_not_compile_is_our_fault(tmp_path, monkeypatch):
    monkeypatch.setattr("aotpack.compiler.codegen.source.prelude", lambda code: "")
    (tmp_path / "f.yaml").write_text("inputs:\n  a: float32[N]\ncompute: b[i] = a[i]")
    with pytest.raises(aotpack.InternalError, match="the source that aotpack generated is wrong"):
        aotpack.build(tmp_path / "f.yaml", tmp_path / "out", gfx="gfx1031", compiler="embedded")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gfx": None}, "gfx is None, and must be a string or a list of strings"),
        ({"gfx": [1031]}, r"gfx is \[1031\]"),
        ({"name": 3}, "name is 3, and must be a string"),
        ({"os": ["linux"]}, r"os is \['linux'\]"),
        ({"compiler": None}, "compiler is None"),
        ({"include_dirs": None}, "an include folder is None, and must be a path"),
        ({"defines": [("A", 1)]}, r"defines is \[\('A', 1\)\]"),
        ({"defines": {"A": [1]}}, r"the value of A in defines is \[1\]"),
        ({"out": None}, "out is None"),
    ],
)
def test_an_option_of_the_wrong_type_is_explained(tmp_path, options, message):
    with pytest.raises(aotpack.ArgumentError, match=message):
        build(SOURCE, **QUICK | {"out": tmp_path / "out"} | options)


@pytest.mark.slow
def test_defines_may_be_a_mapping(tmp_path):
    source = saved_source(tmp_path / "kernel.cpp", "#define OFFSET (A + B + C)")
    package = build(source, tmp_path / "out", defines={"A": 40, "B": True, "C": None, "D": "x"}, **QUICK)
    assert package.defines == ("A=40", "B=1", "C", "D=x")
    assert offset_of(package) == 42
