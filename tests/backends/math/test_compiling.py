import re

import pytest

from aotpack.toolchains import embedded
from tests.backends.math.harness import STRICT, functions, source
from tests.support.tools import run, tool


def assembly(target, text, folder):
    """From the embedded compiler."""
    (folder / "math.cpp").write_text(text)
    if target.startswith("sm_"):
        platform = ("-triple", "nvptx64-nvidia-cuda", "-target-feature", "+ptx70", "-x", "cuda")
    else:
        platform = ("-triple", "amdgcn-amd-amdhsa", "-aux-triple", "x86_64-w64-windows-gnu", "-x", "hip")
    words = ("-cc1", *platform, "-target-cpu", target, "-fcuda-is-device", "-ffp-contract=fast-honor-pragmas")
    embedded.run(
        "clang",
        *words,
        *STRICT,
        "-O3",
        "-S",
        "math.cpp",
        "-o",
        "math.s",
        folder=folder,
        failure="the math functions don't compile",
    )
    return (folder / "math.s").read_text()


def assert_stands_alone_in_registers(text, kernels):
    assert re.findall(r"\.private_segment_fixed_size: (\d+)", text) == ["0"] * kernels
    assert "s_swappc" not in text


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gfx803", "gfx90a", "gfx950", "gfx1031", "gfx1100", "gfx1201"])
def test_amd_code_needs_no_library_or_scratch_and_float32_no_float64(target, tmp_path):
    text = assembly(target, source(kernels=True), tmp_path)
    assert_stands_alone_in_registers(text, len(list(functions())))
    bodies = re.findall(r"^(\w+_float32):(.*?)^\.Lfunc_end", text, re.M | re.S)
    assert len(bodies) == len(list(functions())) // 2
    assert [name for name, body in bodies if "_f64" in body] == []


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gfx90a", "gfx1031"])
def test_hipcc_needs_no_library_or_scratch(target, tmp_path):
    (tmp_path / "math.cpp").write_text(source(kernels=True))
    words = ("--genco", f"--offload-arch={target}", *STRICT, "-O3", "-Wno-unused-command-line-argument", "-save-temps")
    run(tool("hipcc"), *words, "math.cpp", "-o", "math.co", env={"HIP_PLATFORM": "amd"}, cwd=tmp_path)
    text = next(tmp_path.glob(f"*{target}.s")).read_text()
    assert_stands_alone_in_registers(text, len(list(functions())))
    assert "v_sqrt_f" not in text  # the bare estimate


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ptx_needs_no_library_or_local_memory_and_cannot_be_contracted(dtype, tmp_path):
    text = assembly("sm_75", source(kernels=True, dtypes=[dtype]), tmp_path)
    assert not re.search(r"\.extern|\.local|\bcall\b", text)
    assert not re.search(r"\b(mul|add|sub)\.f\d\d", text)  # the driver may fuse these, but not the .rn forms
    assert (".f64" in text) == (dtype == "float64")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ("x86_64-w64-mingw32-g++", *STRICT, "-O2"),
        ("clang++-22", *STRICT, "-O0"),
        ("clang-cl-22", "/std:c++17", "/W4", "/WX", "/O2", "/GS-"),
    ],
    ids=lambda command: command[0],
)
def test_host_code_calls_no_library(command, tmp_path):
    (tmp_path / "math.cpp").write_text(source(kernels=False))
    run(tool(command[0]), *command[1:], "-DAOTPACK_HOST", "-c", "math.cpp", "-o", "math.obj", cwd=tmp_path)
    undefined = run(tool("llvm-nm-22"), "--undefined-only", "--just-symbol-name", tmp_path / "math.obj").stdout
    assert set(undefined.split()) <= {"_fltused"}  # a marker that MSVC's linker wants, and no code


@pytest.mark.slow
def test_each_function_brings_all_that_it_needs(tmp_path):
    paths = []
    for name, dtype, _ in functions():
        paths.append(tmp_path / f"{name}_{dtype}.cpp")
        paths[-1].write_text(source(kernels=False, dtypes=[dtype], only=name))
    run(tool("g++"), *STRICT, "-DAOTPACK_HOST", "-fsyntax-only", *paths)


def test_a_float32_program_carries_no_float64_algorithm():
    names = re.findall(r"^AP_(?:FN|TABLE) \S+ (\w+)", source(kernels=False, dtypes=["float32"]), re.M)
    assert {"expf", "two_over_pif"} <= set(names)
    assert not {"exp", "exp_series", "log_series", "wide_sin", "two_over_pi", "atan_series", "erf"} & set(names)
