"""centre.cpp.txt is written by hand in the form that Antares saves: two kernels, and a scratch tensor."""

import re
from pathlib import Path

import numpy as np
import pytest

import aotpack
from aotpack.compiler.antares.kernel_files import device_source, read_kernel_file
from aotpack.compiler.translating import generate
from aotpack.errors import Error
from tests.support.tools import run

SAVED = Path(__file__).with_name("centre.cpp.txt").read_text(encoding="utf-8")
X = np.random.default_rng(0).integers(-99, 99, (6, 64)).astype(np.float32)
CENTRED = X - X.mean(1, keepdims=True)
SCATTER = """\
// GLOBALS: at:int32[4] -> counts:int32[8]
// BACKEND: c-cuda (default)
// COMPUTE_V1: - import os; einstein_v2("counts[at[N]] +=. 1", {"at": "int32[4]", "counts": "int32[8]"})
// ---------------------------------------------------------------------------
// LOCAL: template_op_kernel0 -- at:int32[4] -> counts:int32[8]
#include <cuda_runtime.h>
#include <mma.h>
#if (__CUDA_ARCH__ >= 600)
__device__ int one() { return 1; }
#endif
extern "C" __global__ void template_op_kernel0(int* at, int* counts) {
  // [thread_extent] blockIdx.x = 4
  atomicAdd(&counts[at[blockIdx.x]], one());
}
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    (folder / "centre.cpp").write_text(SAVED, encoding="utf-8")
    (folder / "edited.cc").write_text(SAVED.replace("64.0f", "32.0f"), encoding="utf-16", newline="\r\n")
    (folder / "count.cu").write_text(SCATTER, encoding="utf-8")
    sources = [folder / name for name in ("centre.cpp", "edited.cc", "count.cu")]
    return aotpack.build(sources, folder / "out", gfx="gfx1031", os="linux", sim=True)


@pytest.mark.slow
def test_every_kernel_is_launched_in_order_and_edits_count(package):
    with aotpack.load(package.folder, "sim") as library:
        np.testing.assert_array_equal(library.centre(X), CENTRED)
        np.testing.assert_array_equal(library.centre(np.repeat(X, 2, axis=0)[::2]), CENTRED)
        np.testing.assert_array_equal(library.edited(X), X - 2 * X.mean(1, keepdims=True))
        np.testing.assert_array_equal(library.count(np.int32([1, 7, 1, 1])), [0, 3, 0, 0, 0, 0, 0, 1])


@pytest.mark.slow
def test_the_files_program_is_the_reference_of_check(package):
    check = [package.exe, "--device", "sim", "--check", "--function"]
    assert re.search(r"K/0 = .*check: passed", run(*check, "centre").stdout, re.S)
    assert "check failed: 384 of 384" in run(*check, "edited", status=1).stderr
    assert "in its COMPUTE_V1, `import` is not supported" in run(*check, "count", status=1).stderr


@pytest.mark.slow
def test_it_is_refused_beside_a_whole_program_that_could_not_call_it(tmp_path):
    (tmp_path / "centre.cpp").write_text(SAVED, encoding="utf-8")
    (tmp_path / "main.hip").write_text("int main() {}")
    with pytest.raises(Error, match=r"main\.hip has host code of its own, so it can't share a package with Antares'"):
        aotpack.build([tmp_path / "centre.cpp", tmp_path / "main.hip"], tmp_path / "out", gfx="gfx1031")


def test_the_source_keeps_its_lines_and_can_be_compiled_again():
    once = device_source(SAVED.encode(), Path("k.cpp"))
    assert device_source(once, Path("k.cpp")) == once
    for before, after in zip(SAVED.splitlines(), once.decode().splitlines(), strict=True):
        assert before in after


def test_its_program_can_be_saved_again_with_our_schedules(tmp_path):
    (tmp_path / "old.cpp").write_text(SAVED.replace("c-rocm_win64", "c-hlsl_win64"), encoding="utf-8")
    with pytest.raises(Error, match=r"code for c-hlsl_win64, which is not HIP or CUDA\n.*aotpack save"):
        aotpack.build(tmp_path / "old.cpp", tmp_path / "out")
    text = generate([tmp_path / "old.cpp"])
    assert "total[N] +=! x[N, C]" in text and "template_op_kernel" not in text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("threadIdx.x = 64\n  if", "threadIdx.x = 32\n  if", "k.cpp:31:3: error: threadIdx.x is 64 earlier"),
        ("blockIdx.z = 3", "blockIdx.z = N", "an extent is a whole number"),
        ("threadIdx.y = 4", "threadIdx.y = 400", "blocks of 6,400 threads"),
        ("-- total:float32[6]", "-- sums:float32[6]", "'sums' is neither in GLOBALS nor an output"),
        ("-- total:float32[6]", "-- total:float32[7]", "'total' has another type or shape"),
        ("GLOBALS: x:float32", "GLOBALS: x float32", "expected an item such as"),
        ("// LOCAL:", "//", "has 0 `// LOCAL:` lines"),
    ],
)
def test_a_damaged_comment_is_named(old, new, words):
    with pytest.raises(Error) as caught:
        read_kernel_file(SAVED.replace(old, new).encode(), Path("k.cpp"))
    assert words in str(caught.value)
