"""What the headers accept and refuse, held against the manual's tables."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import aotpack
from aotpack.binaries import code_object
from aotpack.errors import BuildError
from aotpack.handwritten import units
from aotpack.handwritten.compiling import compile_device_code
from aotpack.handwritten.survey import survey
from aotpack.targets import select_targets
from aotpack.toolchains import headers
from aotpack.toolchains.device import EMBEDDED
from tests.support.tools import run, tool

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
MANUAL = (ROOT / "docs/porting.md").read_text()
INCLUDES = {
    ".cu": ("cuda_fp16.h", "cuda_bf16.h", "cooperative_groups.h"),
    ".hip": ("hip/hip_fp16.h", "hip/hip_bf16.h", "hip/hip_cooperative_groups.h"),
}


def table(heading):
    """Each row's first cell, and the names in its second."""
    rows = re.findall(r"^\| (.*?) \| (.*) \|$", MANUAL.split(f"## {heading}\n")[1].split("\n## ")[0], re.M)[1:]
    return [(area, re.findall(r"`(.*?)`", names)) for area, names in rows]


@pytest.fixture
def translate(tmp_path):
    """The front end's warnings, with our headers' own among them."""

    def call(text, suffix=".cu", gfx="gfx1031", os="windows", std="c++20"):
        path = tmp_path / f"source{suffix}"
        path.write_text(text)
        strict = ("-Wall", "-Wextra", "--no-system-header-prefix=aotpack/")
        settings = units.Settings(os, tmp_path, std=std, device_flags=strict)
        unit = units.Unit(path, units.dialect_of(path, settings))
        return units.device_ir(unit, settings, select_targets(gfx)[0], EMBEDDED).warnings

    return call


def with_headers(suffix, text):
    return "".join(f"#include <{name}>\n" for name in INCLUDES[suffix]) + f"namespace cg = cooperative_groups;\n{text}"


@pytest.mark.parametrize(
    ("suffix", "gfx", "os", "std"),
    [
        (".cu", "gfx906", "windows", "c++17"),
        (".cu", "sm_75", "linux", "c++23"),
        (".hip", "gfx1201", "linux", "c++20"),
        (".hip", "sm_80", "windows", "c++20"),
    ],
)
def test_every_name_in_the_manual_is_there(translate, suffix, gfx, os, std):
    names = [name for _, row in table("What is supported") for name in row]
    assert len(names) > 100
    uses = "".join(
        f"#ifndef {name.replace(':', '_')}\nusing {name if '::' in name else '::' + name};\n#endif\n" for name in names
    )
    assert translate(with_headers(suffix, f"namespace all {{\n{uses}}}"), suffix, gfx, os, std) == ""


@pytest.mark.parametrize(("area", "names"), table("What isn't"), ids=[area for area, _ in table("What isn't")])
def test_what_the_manual_leaves_out_is_named_in_the_error(translate, area, names):
    for name in names:
        use = f"__global__ void k() {{ {name}(1); }}"
        if name.endswith("_t") or name == "__managed__":
            use = f"{name} int_or_variable;"
        text = f"#include {name}" if name.startswith("<") else with_headers(".cu", use) if "::" in name else use
        with pytest.raises(BuildError) as raised:
            translate(text, os="linux")
        assert name.removeprefix("cg::") in raised.value.hint
        if area.startswith("Math"):
            assert "math library" in raised.value.hint
        else:
            assert area.replace("`", "").lower() in raised.value.hint.lower()
            assert "--compiler hipcc" in raised.value.hint


def test_the_manual_lists_all_that_is_missing():
    rows = tomllib.loads((ROOT / "backends/include/missing.toml").read_text())["missing"]
    listed = [area.replace("`", "").lower() for area, _ in table("What isn't")]
    assert len(listed) == sum("what" in row for row in rows)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("__global__ void k() { __prof_trigger(1); }", "don't offer __prof_trigger; --compiler hipcc"),
        ("__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }", "launches from device code"),
        ('__global__ void k(long long x) { asm("mov.b64 %0, 0;" : "=l"(x)); }', "#ifdef __NVPTX__"),
        ("__global__ void k() { misspelt(); }", None),
    ],
)
def test_other_failures_get_a_hint_only_if_the_headers_are_why(translate, text, hint):
    with pytest.raises(BuildError) as raised:
        translate(text)
    assert hint in raised.value.hint if hint else raised.value.hint is None


def test_a_32_bit_mask_is_refused_where_hips_waves_are_wider(translate):
    text = "__global__ void k(int* x) { *x = __shfl_sync(0xffffffff, *x, 0); }"
    assert translate(text, ".hip", "gfx1031") == ""
    with pytest.raises(BuildError, match="this mask has 32 bits, and this target's waves have 64 lanes"):
        translate(text, ".hip", "gfx90a")


def test_cuda_source_may_define_what_cuda_lacks(translate):
    text = """
        #include <cmath>
        #include <windows.h>
        using namespace std;
        __device__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
        __device__ float atomicMax(float* address, float value) { return *address = max(*address, value); }
        typedef unsigned uint32;
        LONG64 on_the_host(LONG64* count) { return InterlockedIncrement64(count); }
        struct float16 { float at[16]; };
        #if defined(__HIPCC__) || defined(__HIP_PLATFORM_AMD__) || __CUDA_ARCH__ != 700
        #error
        #endif
        static_assert(warpSize == 32 && alignof(float4) == 16 && sizeof(float3) == 12 && alignof(double4) == 16);
        __global__ void k(float4* v, float* x) { *v = *v + *v; atomicMax(x, sqrt(2) + pow(*x, 2) * M_PI + min(1, 2)); }
    """
    assert translate(text, gfx="gfx942") == ""


def test_the_dialects_share_no_function_that_knows_the_warp():
    """Their sources may be linked together, and the linker keeps one function of each name."""

    def inline_functions(suffix, dialect):
        unit, settings = units.Unit(HERE / f"warps{suffix}", dialect), units.Settings("linux", HERE)
        ir = units.device_ir(unit, settings, select_targets("gfx90a")[0], EMBEDDED).ir
        return set(re.findall(r"^define linkonce_odr .*?@(\w+)", ir, re.M))

    cuda, hip = inline_functions(".cu", "cuda"), inline_functions(".hip", "hip")
    assert len(cuda) > 100
    assert {name for name in cuda & hip if not name.startswith("_ZN4dim3")} <= {"__printf_alloc"}


@pytest.mark.slow
def test_math_keeps_its_accuracy_under_fast_math(tmp_path):
    source = tmp_path / "waves.cu"
    source.write_text("__global__ void wave(T* x) { x[threadIdx.x] = sinf(x[threadIdx.x]) + expf(-x[threadIdx.x]); }")
    x = np.linspace(0, 60, 64, dtype=np.float32)
    expected = np.sin(x.astype(float)) + np.exp(-x.astype(float))
    with aotpack.load(source, "sim", defines="T=float", device_flags="-ffast-math") as library:
        library.wave[1, 64](x)
    np.testing.assert_allclose(x, expected, atol=3e-7)


@pytest.mark.slow
def test_a_kernel_that_allocates_is_told_why_it_cant(tmp_path):
    source = tmp_path / "heap.cu"
    source.write_text("__global__ void k(int** place) { *place = new int; }")
    with pytest.raises(BuildError, match="a heap in device code; --compiler hipcc"):
        aotpack.build(source, tmp_path / "out", gfx="gfx1031")


@pytest.mark.slow
def test_the_manuals_kernels_and_printf_build_for_every_family(tmp_path):
    source = tmp_path / "manual.cu"
    printing = '__global__ void say(int n) { assert(n); printf("%s %d\\n", "n is", n); }'
    source.write_text("\n".join([*re.findall(r"```cuda\n(.*?)```", MANUAL, re.S), printing]))
    targets = select_targets("gfx900,gfx90a,gfx1010,gfx1100,gfx1201,sm_75")
    found = survey([source], units.Settings("windows", tmp_path), targets[0])
    for target, code in compile_device_code(found, [], targets, EMBEDDED).items():
        kernels = {kernel.name: kernel for kernel in code_object.read_kernels(code)}
        assert len(kernels) == 3
        if target != "sm_75":
            places = {argument.kind: argument.offset - 8 for argument in kernels["_Z3sayi"].arguments}
            assert places["hidden_printf_buffer"] == 72
            assert "hidden_hostcall_buffer" not in places


@pytest.mark.slow
def test_rocms_own_compiler_takes_the_lock(tmp_path):
    source = tmp_path / "nearest.hip"
    source.write_text("#include <hip/hip_runtime.h>\n" + re.findall(r"```cuda\n(.*?)```", MANUAL, re.S)[1])
    words = ("--genco", "--offload-arch=gfx90a", f"-I{headers.PORTABLE_FOLDER}", "-Wall", "-Werror")
    run(tool("hipcc"), *words, source, "-o", tmp_path / "code", env={"HIP_PLATFORM": "amd"})
    assert b"_Z7nearest" in (tmp_path / "code").read_bytes()
