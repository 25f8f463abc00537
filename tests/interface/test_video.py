"""A spec's video section, and its way through a saved source."""

import pytest

from aotpack.compiler.language.source import SpecError
from aotpack.compiler.language.spec import read_spec
from aotpack.compiler.translating import generate
from aotpack.errors import Error
from aotpack.interface import manifest
from aotpack.interface.video import Clip, Setting, Video

SPEC = """\
inputs: {a: "uint8[F, H, W]", b: "uint8[H, W]", c: "uint8[H, W]", d: "uint8[H, W]"}
params: {gain: 1, top: 255, red: 0, lift: 0}
compute: |
  dst[y, x] = b[y, x]
  first[] = gain
outputs: {dst: uint16, first: float32}
video:
"""
WHOLE = """\
  description: "Ends a comment: */ é"
  clips: {mask: a, clip: {yuv: [b, c, d]}}
  result: {gray: dst}
  bits: 10
  window: a
  properties: {first: First}
  aspect: Keep
  set: {_Range: 1, Scale: 1.0, Gain: gain}
  drop: _Transfer
  params:
    gain: {min: 0, max: 2.5, description: How much}
    top: result_peak
    red: {from: kr}
    lift: {property: Lift, clip: mask}
"""


@pytest.fixture
def spec_with(tmp_path):
    def spec_with(section):
        (tmp_path / "f.yaml").write_text(SPEC + section, encoding="utf-8")
        return tmp_path / "f.yaml"

    return spec_with


def test_a_saved_source_holds_the_whole_section(spec_with):
    source = generate([spec_with(WHOLE)])
    video = manifest.read_comment_block(source, "kernel.cpp")[0].video
    assert video == Video(
        description="Ends a comment: */ é",
        clips=(Clip("mask", ("a",)), Clip("clip", ("b", "c", "d"), "yuv")),
        result=Clip("result", ("dst",), "gray"),
        bits=10,
        window=("a",),
        properties=(("first", "First"),),
        settings=(Setting("gain", 0, 2.5, "How much"), Setting("red"), Setting("lift", property="Lift", clip="mask")),
        facts=(("red", "kr"), ("top", "result_peak")),
        aspect="keep",
        assigned=(("_Range", 1), ("Scale", 1.0), ("Gain", "gain")),
        dropped=("_Transfer",),
    )
    assert [type(value) for _, value in video.assigned] == [int, float, str]
    assert source.index("*/") > source.index('"result_peak"'), "the description ends the manifest's comment"
    with pytest.raises(Error, match=r"kernel\.cpp: the manifest is damaged: 'lab' is no colour family"):
        manifest.read_comment_block(source.replace('"yuv"', '"lab"'), "kernel.cpp")


@pytest.mark.parametrize(
    ("line", "place", "message"),
    [
        ("windwo: a", "windwo", "'windwo' is no key of 'video'"),
        ("window: [a, dst]", "dst", "'dst' is no input"),
        ("clips: [a]", "[a]", "expected `name: value` entries here"),
        ("clips: {clip: [b, c]}", "[b, c]", "a video clip can't have 2 planes"),
        ("clips: {clip: {gray: [b, c, d]}}", "[b, c, d]", "a gray clip can't have 3 planes"),
        ("clips: {clip: {rgb: a, yuv: b}}", "{rgb: a, yuv: b}", "a clip has one colour family"),
        ("clips: {one: b, two: b}", "b", "'b' is given twice"),
        ("clips: {my clip: b}", "my clip", "expected a name here"),
        ("{result: dst, properties: {dst: A}}", "dst", "'dst' is in the result, so it can't be a property"),
        ("bits: 8", "8", "'bits' is the depth of a uint16 result, from 9 to 16, and this is 8"),
        ("params: {top: maximum}", "maximum", "'maximum' is no value that a plugin sets"),
        ("params: {gain: {min: 2, max: 1}}", "1", "the max of 'gain' is less than its min, 2"),
        ("params: {gain: {min: nan}}", "nan", "expected a finite number here"),
        ("params: {gain: {from: kr, property: A}}", "property", "'gain' can follow 'from' or 'property', and has both"),
        ("params: {gain: {clip: a}}", "clip", "'clip' says whose 'property' to read, and there is none"),
        ("params: {gain: {from: _Matrix}}", "_Matrix", "'_matrix' is no value that a plugin sets"),
        ("set: {A: gian}", "gian", "'gian' is no param"),
        ("set: {A: [1]}", "[1]", "expected a finite number here"),
        ("set: {A: 9007199254740993}", "9007199254740993", "an integer here must be less than 2^53"),
        ("{set: {A: 1}, drop: [B, A]}", "A", "'A' is given twice"),
        ("aspect: crop", "crop", "'crop' is no rule for 'aspect'"),
        ("description: [a]", "[a]", "expected a line of text here"),
    ],
)
def test_a_fault_is_shown_at_its_place(spec_with, line, place, message):
    with pytest.raises(SpecError) as raised:
        read_spec(spec_with(f"  {line}"))
    assert (raised.value.span.line, raised.value.span.text, raised.value.message) == (8, place, message)
