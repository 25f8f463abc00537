"""Mistakes in editing a saved source are found early, and named."""

import numpy as np
import pytest

import aotpack
from aotpack.building.pipeline import Options, compile_package
from tests.toolchains.sample import SOURCE, write

TEXT = SOURCE.read_text(encoding="utf-8")
LAUNCH = '  call.launch("scale_y"'
PLAN = "inline void plan(aotpack::Call& call) {\n"


@pytest.fixture
def edited(tmp_path):
    def edited(changes):
        text = TEXT
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new)
        return write(tmp_path / "kernel.cpp", text)

    return edited


def line_of(words):
    return next(number for number, line in enumerate(TEXT.splitlines(), start=1) if words in line)


def compiled(source, gfx="gfx1031"):
    return compile_package(source, source.parent / "out", Options(gfx=gfx, compiler="embedded"))


def test_bad_json_is_placed_in_the_file(edited):
    source = edited({"/* aotpack manifest": "// One\n// Two\n/* aotpack manifest", '"name": "scale"': '"name": scale'})
    with pytest.raises(aotpack.Error, match=r"kernel\.cpp:8:15: the manifest is damaged"):
        compiled(source)


@pytest.mark.parametrize("gfx", ["gfx1031", "sm_75"])
@pytest.mark.parametrize(
    ("changes", "hint"),
    [
        ({"void scale_y(": "void scale_z("}, "did you mean 'scale_z'"),
        ({'extern "C" __global__': "__global__"}, 'declare it extern "C"'),
    ],
)
def test_launching_a_kernel_that_is_not_there_fails_the_build(edited, changes, hint, gfx):
    source = edited(changes)
    message = f"kernel.cpp:{line_of(LAUNCH)}: 'scale_y' is launched, and no kernel has that name\n  {hint}"
    with pytest.raises(aotpack.BuildError, match=message):
        compiled(source, gfx)
    assert not (source.parent / "out").exists()
    with pytest.raises(aotpack.BuildError, match=message):
        aotpack.load(source, "sim")


def test_comments_macros_and_other_targets_kernels_are_not_mistakes(edited):
    source = edited(
        {
            "// MORE": '#define NAMED(x) scale_##x\n#ifdef __gfx90a__\nextern "C" __global__ void wide() {}\n#endif',
            "void scale_y(": "void NAMED(y)(",
            PLAN: PLAN + '// call.launch("old", 1, 1);\nif (call.runs_on("gfx90a")) call.launch("wide", 1, 1);\n',
        }
    )
    assert compiled(source).name == "scale"


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize(
    ("old", "new", "dtype", "name", "declared"),
    [
        ('"inputs": ["float32"]', '"inputs": ["float64"]', "float64", "x", "float64"),
        ('"outputs": ["float32"]', '"outputs": ["uint8"]', "float32", "y", "uint8"),
        ('"dtype": "float32"', '"dtype": "float64"', "float32", "gain", "float64"),
    ],
)
def test_a_type_of_another_size_than_the_manifests_fails_the_call(edited, device, old, new, dtype, name, declared):
    message = f"the host section takes '{name}' for a 4-byte type, and the manifest says {declared}"
    with aotpack.load(edited({old: new}), device) as library, pytest.raises(aotpack.DeviceError, match=message):
        library.scale(np.ones(1 << 20, dtype))


def test_a_tensor_taken_as_void_is_not_checked(edited):
    source = edited({"call.tensor<const float>(0)": "static_cast<const float*>(call.tensor<const void>(0))"})
    assert aotpack.load(source, "cpu").scale(np.float32([2, 4]), gain=3).tolist() == [6, 12]


GAIN = "call.param<float>(0));"
HEAD = "float gain) {"


@pytest.mark.parametrize(("gfx", "os"), [("gfx1031", "windows"), ("sm_75", "linux")])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({GAIN: "2.0);"}, "passes float64 as argument 4, and 'scale_y' takes float32"),
        ({GAIN: "2);"}, "passes int32 as argument 4, and 'scale_y' takes float32"),
        ({HEAD: "float gain, float more) {"}, "passes 4 arguments, and 'scale_y' takes 5"),
        ({GAIN: "1.f, 2.f);"}, "passes 5 arguments, and 'scale_y' takes 4"),
        ({"long long n,": "int n,"}, "passes int64 as argument 3, and 'scale_y' takes int32"),
        ({"float* y,": "double* y,"}, r"passes float32\* as argument 2, and 'scale_y' takes float64\*"),
        ({"call.tensor<float>(1), n,": "n, call.tensor<float>(1),"}, "passes int64 as argument 2"),
        ({"long long first_block": "int first_block"}, "'scale_y' starts with int32"),
        ({'launch("scale_y"': 'launch(n ? "scale_y" : "scale_y"', GAIN: "2);"}, "passes int32 as argument 4"),
    ],
)
def test_a_launch_must_pass_what_its_kernel_takes(edited, changes, message, gfx, os):
    source = edited(changes)
    with pytest.raises(aotpack.BuildError, match=rf"kernel\.cpp:{line_of(LAUNCH)}: .*{message}"):
        compile_package(source, source.parent / "out", Options(gfx=gfx, os=os, compiler="embedded"))
    assert not (source.parent / "out").exists()


def test_each_target_s_own_kernel_counts(edited):
    source = edited(
        {HEAD: "Gain gain) {", "// MORE": "#ifdef __gfx90a__\n#define Gain int\n#else\n#define Gain float\n#endif"}
    )
    assert compiled(source).name == "scale"
    with pytest.raises(aotpack.BuildError, match="passes float32 as argument 4, and 'scale_y' takes int32"):
        compiled(source, "gfx1031,gfx90a")


def test_signs_qualifiers_and_untyped_pointers_may_differ(edited):
    changes = {"long long n,": "const unsigned long long n,", "float* y,": "float* __restrict y,"}
    assert (
        compiled(edited(changes | {"64, call.tensor<const float>(0)": "64, call.tensor<const void>(0)"})).name
        == "scale"
    )
