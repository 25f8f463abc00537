"""The host's pass and each device's see the same machine, or the build says where they don't."""

import math
import re
from pathlib import Path
from statistics import NormalDist

import pytest

import aotpack
from aotpack.handwritten.survey import survey
from aotpack.handwritten.units import Settings
from aotpack.targets import select_targets
from tests.support.tools import run
from tests.support.wine import wine

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
BY_PASS = "#ifdef __CUDA_ARCH__\nusing Word = int;\n#else\nusing Word = long long;\n#endif\n"
BY_VENDOR = BY_PASS.replace("__CUDA_ARCH__", "__NVPTX__")
PAIR = "namespace n { template <int> struct Pair { Word a, b; }; }\n__global__ void k(n::Pair<2>* p) { p->b = 1; }\n"
MAIN = "int main() { return sizeof(n::Pair<2>); }\n"


def surveyed(folder, name, text, gfx="gfx1031"):
    (folder / name).write_text(text)
    targets = select_targets(gfx)
    return survey([folder / name], Settings("linux", folder), targets[0], others=targets)


@pytest.fixture(scope="module")
def both_waves(tmp_path_factory):
    out = tmp_path_factory.mktemp("both_waves")
    package = aotpack.build(HERE / "both_waves.hip", out, gfx="gfx1031,gfx90a", os="linux", sim=True)
    return run(package.exe, env={"AOTPACK_HIP_LIBRARY": out / "libboth_waves_sim.so"}).stdout.splitlines()


def test_a_windows_program_has_windows_types_in_every_pass(tmp_path):
    package = aotpack.build(HERE / "windows_machine.cu", tmp_path, gfx="gfx1031,sm_75", sim=True)
    printed = wine(package.exe, env={"AOTPACK_DEVICE": "sim"}, cwd=tmp_path).stdout.splitlines()
    assert printed == ["5007654321.75", "2 64 5 0.5 1", "1 0.5 1 100 6"]


def test_host_code_sees_the_waves_of_its_current_device(both_waves):
    assert sorted(both_waves[:2]) == ["3 32 32 32 32 32 0.5 8", "3 64 64 64 64 64 0.25 4"]


def test_host_code_has_the_helpers_that_cuda_gives_it(both_waves):
    normal, root = NormalDist(), math.sqrt(0.5)
    expected = [0.5, 0.25, 0.5, 1, -1, root, 100, normal.inv_cdf(0.75) * root, normal.inv_cdf(0.875) * root]
    expected += [math.e * math.erfc(1), normal.cdf(1), normal.inv_cdf(0.975)]
    assert both_waves[2] == "3 77 -5 6 7 8"
    assert list(map(float, both_waves[3].split())) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("gfx", "lanes"), [("gfx1031", 32), ("gfx90a", 64)])
def test_with_one_wave_size_it_is_a_constant_on_the_host(tmp_path, gfx, lanes):
    (tmp_path / "p.hip").write_text(
        "template <int n> int lanes() { return n; }\nint main() { return lanes<warpSize>(); }"
    )
    run(aotpack.build(tmp_path / "p.hip", tmp_path / "out", gfx=gfx, os="linux").exe, status=lanes)


@pytest.mark.parametrize(
    ("declaration", "use"),
    [
        ("template <int n> int lanes() { return n; }", "lanes<warpSize>()"),
        ("static int threads = 4 * warpSize;", "threads++"),
        ("struct Row { int at[warpSize], last; };", "(new Row)->last"),
    ],
)
def test_with_both_sizes_a_use_that_cannot_wait_for_the_device_is_refused(tmp_path, declaration, use):
    (tmp_path / "p.hip").write_text(f"{declaration}\nint main() {{\n  return {use};\n}}\n")
    with pytest.raises(aotpack.BuildError, match=r"p\.hip:3: host code needs the wave size"):
        aotpack.build(tmp_path / "p.hip", tmp_path / "out", gfx="gfx1031,gfx90a", os="linux")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BY_PASS + "__global__ void k(Word) {}\nint main() {}", "p.cu:6: the kernel k has other parameters on gfx1031"),
        (BY_PASS + 'extern "C" __global__ void k(float*, Word) {}\nint main() {}', "the kernel k has other parameters"),
        (BY_PASS + PAIR + MAIN, "Pair<2> has 8 bytes with members at [0, 4] on gfx1031, and 16 bytes"),
        (BY_VENDOR + PAIR + MAIN, "Pair<2> has 8 bytes with members at [0, 4] on sm_75, and 16 bytes"),
        (BY_VENDOR + PAIR, "Pair<2> is laid out in one way on gfx1031, and in another on sm_75"),
        ("__global__ void k(long double* x) {}\nint main() {}", "8 bytes on a GPU and 16 on Linux"),
    ],
    ids=["name", "C name", "struct", "vendor", "no host code", "long double"],
)
def test_types_that_differ_between_passes_are_refused(tmp_path, text, words):
    with pytest.raises(aotpack.BuildError, match=re.escape(words)):
        surveyed(tmp_path, "p.cu", text, "gfx1031,sm_75")


def test_what_no_kernel_shares_may_differ(tmp_path):
    text = """
        struct Own { Word word; long double wide; };
        struct Shared { int word; };
        __global__ void k(Shared* shared) { shared->word = sizeof(Own); }
        #if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
        __global__ void k(float*) {}
        #endif
        int main() { return sizeof(Own) + sizeof(Shared); }
    """
    assert [kernel.mangled for kernel in surveyed(tmp_path, "p.cu", BY_PASS + text).interface.kernels] == [
        "_Z1kP6Shared"
    ]


def test_an_annotation_cannot_take_one_wave_size_for_both(tmp_path):
    annotation = "/* aotpack\noutputs:\n  y: int32[8]\ngrid: 1\nblock: warpSize\n*/\n"
    (tmp_path / "k.hip").write_text(annotation + "__global__ void k(int* y) {}\n")
    with pytest.raises(aotpack.BuildError, match="warpSize, which is 32 where waves have 32 lanes, and 64 where"):
        aotpack.build(tmp_path / "k.hip", tmp_path / "out", gfx="gfx1031,gfx90a")
