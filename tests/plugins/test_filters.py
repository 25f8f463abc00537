"""What a function becomes as a filter, and which functions can't be one."""

from dataclasses import replace

import pytest

from aotpack.compiler.codegen.describe import describe
from aotpack.compiler.translating import read_function
from aotpack.errors import Error
from aotpack.plugins.filters import describe_filters
from aotpack.plugins.hosts import read_host

COPY = "compute: dst[y, x] = src[y, x]"
PLANE = 'inputs: {src: "uint8[H, W]"}'


@pytest.fixture
def filter_of(tmp_path):
    def filter_of(*lines, **host):
        (tmp_path / "f.yaml").write_text("\n".join(lines))
        function = read_function(tmp_path / "f.yaml")
        signature = describe(function, ["unused"] * len(function.variants))
        return describe_filters([signature], [replace(read_host("vapoursynth"), **host)])[0]

    return filter_of


@pytest.mark.parametrize(
    ("shape", "is_clip"),
    [("H, W", True), ("1, H, W", True), ("3, 3", False), ("S, S", False), ("S, 3", False), ("S, S, S, 3", False)],
)
def test_an_input_is_a_clip_if_it_has_two_sides_that_are_free_to_differ(filter_of, shape, is_clip):
    made = filter_of(f'inputs: {{src: "uint8[H, W]", other: "uint8[{shape}]"}}', COPY)
    assert [clip.name for clip in made.clips] == ["src", "other"][: 1 + is_clip]
    assert [option.name for option in made.options] == ["other", "planes"][is_clip:]


def test_an_output_is_a_property_if_it_is_small_or_is_listed_as_one(filter_of):
    made = filter_of(
        PLANE,
        f"{COPY}; blocks[y, x] = src[8 * y, 8 * x] where y in H // 8, x in W // 8; rows[y] +=! src[y, x]",
        "outputs: [dst, blocks, rows]",
        "video: {properties: {blocks: Blocks}}",
    )
    assert [binding.property_name for binding in made.bindings] == [None, None, "Blocks", "rows"]


@pytest.mark.parametrize(
    ("shape", "more", "aspect"),
    [
        ("H, W", "", "keep"),
        ("H - 8, W + 2 * B", "", "keep"),
        ("H // 16 * 16, (W + 63) // 64 * 64", "", "keep"),
        ("OH, OW", "", "scale"),
        ("2 * H, W", "", "scale"),
        ("H, W * 3 // 4", "", "scale"),
        ("W, H", "", "turn"),
        ("H, 2 * W", ', right: "uint8[H, W]"', "keep"),
        ("GH, GW", ', guide: "uint8[GH, GW]"', "scale"),
    ],
)
def test_the_results_shape_tells_a_resize_from_a_crop_unless_the_spec_does(filter_of, shape, more, aspect):
    inputs = f'inputs: {{src: "uint8[H, W]"{more}, t: "uint8[B]"}}'
    lines = (inputs, "edges: clamp", "compute: dst[y, x] = src[2 * y, x + 1]", f'outputs: {{dst: "uint8[{shape}]"}}')
    assert filter_of(*lines).aspect == aspect
    assert filter_of(*lines, "video: {aspect: keep}").aspect == "keep"


@pytest.mark.parametrize(
    ("shape", "statements", "aspect"),
    [
        ("OH, OW", "dst[y, x] = src[y + top, x + (W - OW) // 2]", "keep"),
        ("H, W // 2", "soft[y, x] +=! src[y, x + k] where x in W, k in 3; dst[y, x] = soft[y, W - 1 - x]", "keep"),
        ("H, 2 * W", "dst[y, x] = src[y, x % W]", "keep"),
        ("H, W // 2", "dst[y, x] +=! src[y, 2 * x + k] where k in 2", "scale"),
        ("H, OW", "at[x] = x * W // OW where x in OW; dst[y, x] = src[y, at[x]]", "scale"),
        ("H, OW", "dst[y, x] +=! src[y, k] * (k * OW // W == x)", "scale"),
    ],
)
def test_a_spec_that_only_moves_its_pixels_is_no_resize(filter_of, shape, statements, aspect):
    lines = ("params: {top: int32}", "edges: clamp", f"compute: {statements}", f'outputs: {{dst: "uint8[{shape}]"}}')
    assert filter_of(PLANE, *lines).aspect == aspect


def test_arguments_give_way_to_params_of_the_same_name(filter_of):
    made = filter_of(
        'inputs: {src: "uint8[F, H, W]"}',
        "params: {radius: 1, width: 2, peak: 3}",
        "compute: |\n  dst[y, x] = 0\n  bins[k] = 0",
        'outputs: {dst: "uint8[OH, OW]", bins: "int32[K]"}',
        "video: {window: src, params: {peak: {max: 9}}}",
    )
    required = {option.name: option.required for option in made.options}
    assert list(required) == ["window_radius", "OW", "height", "K", "radius", "width", "peak", "planes"]
    assert [name for name in required if required[name]] == ["K"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['inputs: {a: "uint8[N]"}', "compute: b[i] = a[i]"], "it has no input that is a picture"),
        ([PLANE, f"{COPY} + 1"], "'dst' is int32, and VapourSynth's samples are uint8, uint16, float16, float32"),
        (['inputs: {src: "float64[H, W]"}', COPY], "'src' is float64"),
        ([PLANE, f"{COPY}; b[y, x] = src[y, x]", "outputs: [dst, b]"], "its outputs dst, b are all pictures"),
        (
            [PLANE, f"{COPY}; b[y, x] = src[y, x]", "outputs: [dst, b]", "video: {result: dst}"],
            r"its output 'b' is \[H, W\], and is not in the result",
        ),
        ([PLANE, f"{COPY}; b[y, x, k] = src[y, x] where k in 2", "outputs: [dst, b]"], "'b' is .* not in the result"),
        ([PLANE, "compute: b[i] = i where i in H * W"], "'b' is .* not in the result"),
        ([PLANE, "compute: b[i, j] = i where i in 1080, j in 1920"], "'b' is .* not in the result"),
        ([PLANE, COPY, "params: {a: int32}", "video: {params: {a: kr}}"], "sets 'a' to the kr, which a int32 can't"),
        ([PLANE, COPY, "params: {a: 1}", "video: {params: {a: {property: A, clip: b}}}"], "'b', which is no clip"),
        ([PLANE, COPY, "params: {device: 1}"], "two arguments named 'device'"),
        ([PLANE, COPY, "params: {planes: 1}"], "two arguments named 'planes'"),
        ([PLANE, COPY, "params: {_a: 1}"], "'_a' starts with an underscore"),
        ([PLANE, COPY, "params: {peak: uint8}"], "sets 'peak' to the peak, which a uint8 can't hold"),
        ([PLANE, COPY, "params: {a: 5}", "video: {params: {a: {max: 4}}}"], "the default of 'a' is 5.0, which is out"),
        ([PLANE, COPY, "video: {window: src}"], r"'src' has the shape \[H, W\], and must be \[F, H, W\]"),
        ([PLANE, COPY, "video: {clips: {clip: {rgb: src}}}"], r"and must be \[3, H, W\]"),
        (['inputs: {src: "uint8[5, H, W]"}', "compute: dst[y, x] = src[0, y, x]"], "nothing to fill the axis of 5"),
        (['inputs: {src: "uint8[H, W, 4]"}', "compute: dst[y, x, c] = src[y, x, c]"], "'src' has 4 channels"),
        (['inputs: {src: "uint8[H, W]", t: "uint8[3]"}', COPY, "video: {window: t}"], "'t' has a window of frames"),
    ],
)
def test_a_function_that_cannot_be_a_filter_is_refused(filter_of, lines, message):
    with pytest.raises(Error, match=f"'f' can't be a video filter: .*{message}"):
        filter_of(*lines)


@pytest.mark.parametrize(
    ("lines", "host", "message"),
    [
        ([PLANE, "compute: dst[x, y] = src[y, x]"], {"lacks": ["resizing"]}, "has no results of another size"),
        ([PLANE, "compute: total[] +=! src[y, x]"], {"lacks": ["properties"]}, "has no frame properties"),
        (
            [PLANE, COPY, "params: {a: float32}", "video: {params: {a: {property: A}}}"],
            {"lacks": ["properties"]},
            "has no frame properties",
        ),
        (['inputs: {src: "uint8[H, W]", b: "uint8[H, W]"}', COPY], {"most_clips": 1}, "it takes 2 clips"),
    ],
)
def test_a_host_refuses_what_it_lacks(filter_of, lines, host, message):
    filter_of(*lines)
    with pytest.raises(Error, match=message):
        filter_of(*lines, **host)
