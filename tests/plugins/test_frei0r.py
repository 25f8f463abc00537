"""frei0r plugins in Debian's FFmpeg, under Wine, and in a host made of ctypes for what FFmpeg doesn't call."""

import ctypes
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import aotpack
from tests.docs.pages import block
from tests.plugins import references
from tests.support.devices import ROOT
from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow

HEADER = Path("/usr/include/frei0r.h")
SPOTLIGHT = ROOT / "examples/spotlight.yaml"
WIDTH, HEIGHT, FRAMES = 80, 48, 6
SPECS = {
    "blend": {
        "inputs": {"under": "uint8[3, H, W]", "over": "uint8[H, W, 4]"},
        "compute": "cover[y, x] = over[y, x, 3] / 255.0\n"
        "dst[c, y, x] = under[c, y, x] + (over[y, x, c] - under[c, y, x]) * cover[y, x] where c in 3",
        "outputs": {"dst": "uint8[3, H, W]"},
    },
    "stamp": {
        "inputs": {"src": "uint8[H, W, 3]"},
        "params": {"steps": {"dtype": "int32", "default": 2}, "free": 7, "number": 0, "top": 235},
        "compute": "dst[y, x, c] = 10 + steps if c == 0 else free if c == 1 else min(number + src[y, x, c], top)",
        "outputs": {"dst": "uint8[H, W, 3]"},
        "video": {"params": {"steps": {"min": -4, "max": 4}, "number": "frame", "top": {"from": "white"}}},
    },
}


def build(specs, out, os):
    if not HEADER.exists():
        pytest.fail(f"{HEADER} is not installed; .ci/run installs it")
    aotpack.build(specs, out, name="effects", gfx="gfx1031", os=os, compiler="embedded", plugin="frei0r", sim=True)
    return out / "frei0r"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("frei0r")
    for name, spec in SPECS.items():
        (scratch / f"{name}.json").write_text(json.dumps(spec))
    specs = [ROOT / "examples/gallery/unsharp.yaml", SPOTLIGHT, *scratch.glob("*.json")]
    return build(specs, scratch / "out", "linux")


def ffmpeg(*arguments, status=0, **env):
    return run(tool("ffmpeg"), "-v", "error", "-y", *arguments, status=status, env=env)


def decode(video):
    ffmpeg("-i", video, "-f", "rawvideo", "-pix_fmt", "rgba", video.with_suffix(".raw"))
    return np.fromfile(video.with_suffix(".raw"), np.uint8).reshape(FRAMES, HEIGHT, WIDTH, 4)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """H.264 of a moving test card, and its frames."""
    path = tmp_path_factory.mktemp("video") / "card.mp4"
    ffmpeg("-f", "lavfi", "-i", f"testsrc2=size={WIDTH}x{HEIGHT}", "-frames:v", FRAMES, "-c:v", "libx264", path)
    return path, decode(path)


def filter_video(folder, video, effect, out, status=0, **env):
    env = {"FREI0R_PATH": folder, "AOTPACK_DEVICE": "sim", **env}
    return ffmpeg("-i", video[0], "-vf", f"frei0r={effect}", "-c:v", "png", out, status=status, **env).stderr


def sharpened(frames, amount):
    expected = frames.astype(float)
    for frame in expected:
        for channel in range(3):
            frame[..., channel] = references.unsharp(frame[..., channel], amount)
    return expected.clip(0, 255)


def spotlit(frames, strength, toward):
    y, x = np.meshgrid(*(np.linspace(-1, 1, 2 * n + 1)[1::2] for n in frames.shape[-3:-1]), indexing="ij")
    shade = strength * (x**2 + y**2)[..., None] / 2 * [1, 1, 1, 0]
    return frames * (1 - shade) + toward * shade


def assert_rounded(found, expected):
    np.testing.assert_allclose(found.astype(float), expected, 0, 0.501)


@pytest.mark.parametrize(
    ("effect", "reference"),
    [
        ("unsharp", lambda frames: sharpened(frames, 1.5)),
        ("unsharp:0.25", lambda frames: sharpened(frames, 2.5)),
        ("spotlight:0.5|y", lambda frames: spotlit(frames, 0.5, 255)),
    ],
)
def test_ffmpeg_filters_a_video_as_the_reference_does(folder, video, tmp_path, effect, reference):
    assert filter_video(folder, video, effect, tmp_path / "out.mkv") == ""
    assert_rounded(decode(tmp_path / "out.mkv"), reference(video[1]))


def test_with_no_gpu_ffmpeg_stops_and_the_plugin_says_why(folder, video, tmp_path):
    settings = {"AOTPACK_HIP_LIBRARY": folder / "libeffects_sim.so", "AOTPACK_SIM_DEVICES": "none"}
    said = filter_video(folder, video, "unsharp", tmp_path / "out.mkv", 1, AOTPACK_DEVICE="hip:0", **settings)
    assert "frei0r effect unsharp: found no GPU" in said


def test_a_fault_lets_one_frame_through_and_says_so(folder, video, tmp_path):
    fault = "hipModuleLaunchKernel:3:700"
    said = filter_video(folder, video, "spotlight", tmp_path / "out.mkv", AOTPACK_SIM_FAIL=fault)
    assert said.count("frames pass through unfiltered") == 1
    expected = spotlit(video[1], 0.7, 0)
    expected[2] = video[1][2]
    assert_rounded(decode(tmp_path / "out.mkv"), expected)


class PluginInfo(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "author")),
        *((name, ctypes.c_int) for name in ("type", "model", "api", "major", "minor", "params")),
        ("explanation", ctypes.c_char_p),
    )


class ParamInfo(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("type", ctypes.c_int), ("explanation", ctypes.c_char_p))


class Effect:
    def __init__(self, path, width, height):
        self.plugin, self.info = ctypes.CDLL(str(path)), PluginInfo()
        assert self.plugin.f0r_init() == 1
        self.plugin.f0r_get_plugin_info(ctypes.byref(self.info))
        self.plugin.f0r_construct.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.plugin.f0r_construct(width, height))
        assert self.handle

    def params(self):
        for index in range(self.info.params):
            info, value = ParamInfo(), ctypes.c_double()
            self.plugin.f0r_get_param_info(ctypes.byref(info), index)
            self.plugin.f0r_get_param_value(self.handle, ctypes.byref(value), index)
            yield info.name, info.type, info.explanation, value.value

    def set(self, index, value):
        self.plugin.f0r_set_param_value(self.handle, ctypes.byref(ctypes.c_double(value)), index)

    def update(self, *frames, into=None, time=0):
        result = np.zeros_like(frames[0]) if into is None else into
        addresses = [*(frame.ctypes for frame in frames), None, None][:3]
        self.plugin.f0r_update2(self.handle, ctypes.c_double(time), *addresses, result.ctypes)
        return result


@pytest.fixture
def effect(folder, monkeypatch):
    monkeypatch.setenv("AOTPACK_DEVICE", "sim")
    made = []

    def make(name):
        made.append(Effect(folder / f"{name}.so", 37, 21))
        return made[-1]

    yield make
    for each in made:
        each.plugin.f0r_destruct(each.handle)


def noise(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (21, 37, 4), np.uint8)


def test_a_host_learns_the_names_types_and_defaults(effect):
    spotlight = effect("spotlight")
    info = spotlight.info
    assert (info.name, info.explanation, info.type, info.model, info.api) == (
        b"spotlight",
        b"Darkens the corners.",
        0,
        1,
        1,
    )
    assert list(spotlight.params()) == [
        (b"strength", 1, b"How dark the corners get", pytest.approx(0.7)),
        (b"inverse", 0, b"Fade to white instead", 0),
    ]
    assert [value for *_, value in effect("unsharp").params()] == [0.15]


def test_params_are_scaled_rounded_and_limited_between_frames(effect):
    stamp, frame = effect("stamp"), noise()
    cases = [(0, 30, 6), (0.56, 1.0, 10), (0.57, 200, 11), (9, 0, 14), (-9, 0, 6), (np.nan, 5, 12)]
    for number, (steps, free, red) in enumerate(cases):
        stamp.set(0, steps)
        stamp.set(1, free)
        stamp.set(3, 1)  # there is no such param
        blue = np.minimum(frame[..., 2].astype(int) + number, 255)
        expected = np.stack(np.broadcast_arrays(red, free, blue, frame[..., 3]), -1)
        np.testing.assert_array_equal(stamp.update(frame), expected)


def test_alpha_is_kept_at_an_odd_size_and_a_frame_may_be_filtered_in_place(effect):
    for name, expected in {"unsharp": sharpened(noise()[None], 1.5)[0], "spotlight": spotlit(noise(), 0.7, 0)}.items():
        frame = noise()
        assert_rounded(effect(name).update(frame), expected)
        assert_rounded(effect(name).update(frame, into=frame), expected)


def test_threads_may_share_an_instance_while_its_params_change(effect):
    unsharp = effect("unsharp")

    def filtered(seed):
        unsharp.set(0, seed % 2 / 10)
        found = unsharp.update(noise(seed))
        return min(np.abs(found - sharpened(noise(seed)[None], amount)[0]).max() for amount in (0, 1))

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(filtered, range(100))) <= 0.501


def test_the_slices_of_a_frame_have_its_number(effect):
    stamp, slices, results = effect("stamp"), np.zeros((4, 21, 37, 4), np.uint8), np.zeros((4, 21, 37, 4), np.uint8)
    with ThreadPoolExecutor(4) as pool:
        for number in range(3):
            list(pool.map(lambda at, time=number / 25: stamp.update(slices[at], into=results[at], time=time), range(4)))
            assert (results[..., 2] == number).all()


def test_the_manuals_padding_gets_ffmpeg_past_any_width(folder, tmp_path):
    def frames(name, chain):
        source = ("-f", "lavfi", "-i", "testsrc2=size=854x16", "-frames:v", 1)
        settings = {"FREI0R_PATH": folder, "AOTPACK_DEVICE": "cpu"}
        ffmpeg(*source, "-vf", f"format=rgba,{chain}", "-f", "rawvideo", tmp_path / name, **settings)
        return np.fromfile(tmp_path / name, np.uint8).reshape(1, 16, 854, 4)

    chain = re.search(r'"(format=rgba,pad=.*)"', block("docs/frei0r.md", "export"))[1]
    found = frames("padded", chain.replace("spotlight", "unsharp"))
    assert_rounded(found, sharpened(frames("plain", "null"), 1.5))


def test_two_clips_make_a_mixer(effect, capfd):
    blend, under, over = effect("blend"), noise(1), noise(2)
    assert blend.info.type == 2
    cover = over[..., 3:] / 255 * [1, 1, 1, 0]
    assert_rounded(blend.update(under, over), under * (1 - cover) + over * cover)
    np.testing.assert_array_equal(blend.update(under), under)
    assert "the host gave no frame for 'over'" in capfd.readouterr().err


def test_the_windows_plugin_filters_a_frame_under_wine(tmp_path):
    folder = build([SPOTLIGHT], tmp_path / "out", "windows")
    client, source = tmp_path / "client.exe", Path(__file__).with_name("frei0r_client.c")
    shutil.copy(HEADER, tmp_path)
    run(tool("x86_64-w64-mingw32-gcc"), "-Wall", "-Wextra", "-Werror", f"-I{tmp_path}", source, "-o", client)
    noise().tofile(tmp_path / "in.raw")
    arguments = [windows_path(folder / "spotlight.dll"), 37, 21, 0.4, "in.raw", "out.raw"]
    wine(client, *arguments, env={"AOTPACK_DEVICE": "sim"}, cwd=tmp_path)
    assert_rounded(np.fromfile(tmp_path / "out.raw", np.uint8).reshape(21, 37, 4), spotlit(noise(), 0.4, 0))
    refused = wine(client, *arguments, status=1, env={"AOTPACK_DEVICE": "sim:gfx900"}, cwd=tmp_path)
    assert "frei0r effect spotlight: " in refused.stderr


@pytest.mark.parametrize(
    ("name", "lack"),
    [
        ("temporal", "neighbouring frames"),
        ("lut3d", "arguments that are arrays"),
        ("psnr", "frame properties"),
        ("lanczos", "results of another size"),
        ("yuv2rgb", "YUV or Gray clips"),
    ],
)
def test_what_frei0r_cannot_carry_is_refused_when_building(tmp_path, name, lack):
    with pytest.raises(aotpack.Error, match=f"frei0r has no {lack}"):
        build([ROOT / f"examples/gallery/{name}.yaml"], tmp_path / "out", "linux")
    assert not (tmp_path / "out").exists()
