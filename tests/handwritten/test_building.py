"""What the compiler is told, and what its user is."""

import json
import re
import sys

import numpy as np
import pytest

import aotpack
from aotpack.binaries.bundle import read_bundle
from aotpack.binaries.code_object import read_kernels
from aotpack.building.pipeline import Options, compile_package
from aotpack.commands.inspect.describing import inspect
from aotpack.interface.kernel_names import flat_name
from aotpack.interface.package import read_package
from tests.support.tools import run, tool

MULTIPLY_ADD = "__global__ void k(float* x) { x[0] = x[1] * x[2] + x[3]; }\n"


@pytest.fixture
def compiled(tmp_path):
    def compiled(files, out="out", report=lambda line: None, **options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        options = Options(**{"gfx": "gfx1031"} | options)
        return compile_package([tmp_path / name for name in files], tmp_path / out, options, report)

    return compiled


def code_of(package):
    return read_bundle((package.folder / "kernels.bin").read_bytes())


def test_an_error_points_at_the_users_line_and_writes_nothing(compiled, tmp_path):
    with pytest.raises(aotpack.BuildError, match=re.escape(f"{tmp_path / 'a.cu'}:2:8: error: use of undeclared")):
        compiled({"a.cu": "__global__ void k(int* x) {\n  *x = missing;\n}\n"})
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_warnings_are_told_once_however_many_targets_and_again_from_the_cache(compiled, tmp_path):
    for out in ("first", "second"):
        lines = []
        compiled({"my-kernel.cpp": "__global__ void k(int x) { x == 1; }\n"}, out, lines.append, gfx="gfx1031,sm_75")
        assert "\n".join(lines).count(f"{tmp_path / 'my-kernel.cpp'}:1:30: warning: equality comparison") == 1
    assert (tmp_path / "first/my_kernel.h").is_file()


@pytest.mark.slow
def test_multiply_adds_are_contracted_unless_a_flag_says_not(compiled, tmp_path):
    def contracted(**options):
        code = code_of(compiled({"a.cu": MULTIPLY_ADD}, gfx="gfx1031,sm_75", **options))
        (tmp_path / "a.co").write_bytes(code["gfx1031"])
        return "v_fma" in run(tool("llvm-objdump-22"), "-d", tmp_path / "a.co").stdout, b"fma.rn" in code["sm_75"]

    assert contracted() == (True, True)
    assert contracted(device_flags="-ffp-contract=off") == (False, False)


@pytest.mark.slow
def test_the_standard_is_cxx20_unless_chosen_and_a_flag_can_widen_the_wave(compiled):
    source = "__global__ void k() { static_assert(__cplusplus / 100 == YEAR && warpSize == WAVE); }\n"
    source = f"#ifdef __HIP_DEVICE_COMPILE__\n{source}#endif\n"
    compiled({"a.hip": source}, defines=["YEAR=2020", "WAVE=32"])
    package = compiled({"a.hip": source}, defines=["YEAR=2017", "WAVE=64"], std="17", device_flags="-mwavefrontsize64")
    assert [kernel.wave_size for kernel in read_kernels(code_of(package)["gfx1031"])] == [64]
    assert read_package(package.folder).handwritten.std == "c++17"


@pytest.mark.slow
@pytest.mark.parametrize("gfx", ["gfx1031", "sm_75"])
@pytest.mark.parametrize("declaration", ["__device__ int absent(int);", "extern __device__ int absent[2];"])
def test_what_no_file_defines_is_named(compiled, gfx, declaration):
    use = "absent[1]" if "[" in declaration else "absent(1)"
    with pytest.raises(aotpack.BuildError, match=r"uses \w*absent.*, which nothing defines"):
        compiled({"a.cu": f"{declaration}\n__global__ void k(int* x) {{ *x = {use}; }}\n"}, gfx=gfx)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("linkage", "words"),
    [('extern "C"', "take [8] bytes on gfx90a, and the host passes [4]"), ("", "gfx90a has the kernel _Z1kx")],
)
def test_a_parameter_that_depends_on_the_target_is_refused(compiled, linkage, words):
    source = "#ifdef __GFX9__\nusing Mask = long long;\n#else\nusing Mask = int;\n#endif\n"
    source += f"{linkage} __global__ void k(Mask) {{}}\n"
    with pytest.raises(aotpack.BuildError, match=re.escape(words)):
        compiled({"a.hip": source}, gfx="gfx1031,gfx90a")


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"a.cu": "template <int n> __global__ void k() {}\n"}, {}, "a template counts once it's instantiated"),
        ({"a.txt": MULTIPLY_ADD}, {}, "a.txt is neither a spec nor a source"),
        ({"a.cu": MULTIPLY_ADD}, {"std": "c++98"}, "--std c++98 is not a standard that we build"),
        ({"a.cu": MULTIPLY_ADD}, {"device_flags": "--no-such-flag"}, "--no-such-flag"),
        ({"a.cu": MULTIPLY_ADD}, {"plugin": "frei0r"}, "annotate a kernel"),
        ({"a.cu": "#include <hipblas/hipblas.h>\n"}, {}, "is a math library"),
    ],
)
def test_bad_input_is_refused_in_words(compiled, files, options, words):
    with pytest.raises(aotpack.Error, match=re.escape(words)):
        compiled(files, **options)


@pytest.mark.slow
def test_what_is_built_does_not_depend_on_where(compiled, tmp_path, monkeypatch):
    source = {"a.cu": "__global__ void k(const char** name) { *name = __FILE__; }\n"}
    first = code_of(compiled(source, "first"))
    monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "another cache"))
    assert code_of(compiled(source, "second")) == first


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2])
def test_hipcc_brings_rocms_own_headers(compiled, count):
    tool("hipcc")
    files = {
        "a.hip": "__global__ void k(float* x, hipTextureObject_t t) { *x = __ocml_j0_f32(tex1Dfetch<float>(t, 1)); }\n"
    }
    files |= {"b.hip": "__global__ void other(int) {}\n"} if count == 2 else {}
    package = compiled(files, compiler="hipcc")
    assert package.compiler == "hipcc" and len(read_kernels(code_of(package)["gfx1031"])) == count


@pytest.mark.slow
def test_inspect_gives_the_declarations_of_a_source_and_of_a_package(package, tmp_path):
    (tmp_path / "a.cu").write_text("__constant__ short table[2][3];\n" + MULTIPLY_ADD)
    described = inspect(tmp_path / "a.cu")
    assert [each["declaration"] for each in described["kernels"] + described["variables"]] == [
        "k(float32* x)",
        "int16[2][3] table",
    ]
    printed = run(sys.executable, "-m", "aotpack", "inspect", package.folder).stdout
    assert "__global__ image::smooth<float, 1>(const float32* from, float32* to, int32 n)" in printed
    assert re.search(r"^  image::smooth<float, 1> +1024 +32 ", printed, re.MULTILINE)


@pytest.mark.slow
def test_a_damaged_description_of_kernels_is_an_error(package, tmp_path):
    document = json.loads((package.folder / "manifest.json").read_text())
    document["handwritten"]["kernels"][0]["parameters"][0]["type"] = {"struct": 999}
    (tmp_path / "manifest.json").write_text(json.dumps(document))
    with pytest.raises(aotpack.Error, match="the manifest is damaged"):
        read_package(tmp_path)


@pytest.mark.slow
def test_a_widened_wave_runs_on_sim_under_names_that_the_c_api_has_too(tmp_path):
    source = "enum class memory { copy, keep };\n__global__ void t(int* x, memory) { *x = __popcll(__ballot(1)); }\n"
    (tmp_path / "a.hip").write_text(source)
    lanes = np.zeros(1, np.int32)
    with aotpack.load(tmp_path / "a.hip", "sim:gfx1031", device_flags="-mwavefrontsize64") as library:
        library.t[1, 128](lanes, "keep")
    assert lanes[0] == 64


def test_names_become_identifiers():
    assert flat_name("image::blur<const float *, -3>") == "image_blur_const_float_ptr_minus3"
