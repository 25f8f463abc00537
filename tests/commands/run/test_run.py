import sys

import numpy as np
import pytest
from PIL import Image

from aotpack.commands.run.png import read_png
from tests.support.tools import run

pytestmark = pytest.mark.slow

SPECS = {
    "invert": """\
types: {T: [uint8, uint16]}
inputs: {src: "T[N, H, W]"}
compute: dst[n, y, x] = T.max - src[n, y, x]
outputs: {dst: T}
sizes: {N: 2, H: 30, W: 50}
""",
    "pair": """\
inputs: {src: "uint8[H, W]"}
compute: |
  a[y, x] = src[y, x]
  b[y, x] = src[y, x]
outputs: {a: uint8, b: uint8}
sizes: {H: 3, W: 5}
""",
    "dim": """\
inputs: {src: "float32[H, W]"}
params: {gain: 0.5}
compute: dst[y, x] = src[y, x] * gain
sizes: {H: 30, W: 50}
""",
}


@pytest.fixture
def aotpack(tmp_path):
    for name, text in SPECS.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    return lambda line, **options: run(sys.executable, "-m", "aotpack", *line.split(), cwd=tmp_path, **options)


@pytest.mark.parametrize("device", ["cpu", "sim:gfx90a"])
def test_npy_files_and_params_go_through_main(aotpack, tmp_path, device):
    np.save(tmp_path / "é.npy", np.float32([[1, 2], [3, 4]]))
    aotpack(f"run dim.yaml --device {device} --in src=é.npy --in gain=3 --out dst=out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == [[3, 6], [9, 12]]


def test_mains_options_and_output_are_passed_on(aotpack):
    line = "run dim.yaml invert.yaml --function invert --type T=uint16 --size H=9 --check --bench"
    output = aotpack(line, env={"AOTPACK_DEVICE": "sim"}).stdout
    for expected in ("invert with T=uint16", "gfx1031", "H=9", "check", "bench"):
        assert expected in output


def test_mains_exit_status_is_passed_on(aotpack):
    assert "no size 'Q'" in aotpack("run dim.yaml --device cpu --size Q=1", status=2).stderr
    assert "missing.npy" in aotpack("run dim.yaml --device cpu --in src=missing.npy", status=1).stderr


def test_with_no_gpu_the_other_devices_are_offered(aotpack):
    nothing = {"AOTPACK_DEVICE": "auto", "AOTPACK_HIP_LIBRARY": "absent", "CUDA_VISIBLE_DEVICES": ""}
    assert aotpack("run dim.yaml", env=nothing, status=1).stderr.endswith("use --device sim or --device cpu\n")


def test_a_built_folder_runs(aotpack):
    aotpack("build dim.yaml out --os linux --gfx gfx1100 --compiler embedded")
    assert "gfx1100" in aotpack("run out --device sim --check").stdout


@pytest.mark.parametrize("pixels", [np.uint8([[[1, 2, 3], [4, 5, 6]]]), np.uint16([[1, 300], [65535, 0]])])
def test_pictures_come_back_in_their_own_form(aotpack, tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "in.PNG")
    aotpack("run invert.yaml --device sim --in src=in.PNG --out dst=out.png")
    with Image.open(tmp_path / "out.png") as image:
        np.testing.assert_array_equal(image, ~pixels)


def test_scaling_for_float_tensors_is_announced(aotpack, tmp_path):
    Image.fromarray(np.uint8([[0, 100, 200]])).save(tmp_path / "in.png")
    notes = aotpack("run dim.yaml --device cpu --in src=in.png --in gain=2 --out dst=out.png").stderr
    assert "read in.png as src: float32[1, 3], black 0 and white 1" in notes
    assert "clipped: 1" in notes
    with Image.open(tmp_path / "out.png") as image:
        assert np.asarray(image).tolist() == [[0, 200, 255]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "dim.yaml --in src=rgb.png --out dst=out.png",
            "rgb.png is RGB, 3 wide and 2 high, which doesn't fit src[H, W]",
        ),
        ("dim.yaml --in src=rgb.jpg", "rgb.jpg is neither a .npy nor a .png file"),
        ("invert.yaml --in src=rgb.png --size H=3", "--size H=3 disagrees with rgb.png, which holds uint8[3, 2, 3]"),
        ("invert.yaml --type T=uint16 --in src=rgb.png", "8-bit samples, and 'src' is uint16"),
        ("invert.yaml --size N=5 --fill random --out dst=out.png", "not one picture"),
        ("invert.yaml --size N=1 --out dst=nowhere/out.png", "can't write"),
    ],
)
def test_a_picture_that_does_not_fit_is_an_error(aotpack, tmp_path, line, message):
    for name in ("rgb.png", "rgb.jpg"):
        Image.new("RGB", (3, 2), "red").save(tmp_path / name)
    assert message in aotpack(f"run {line} --device cpu", status=1).stderr
    assert not (tmp_path / "out.png").exists()


@pytest.mark.parametrize("suffix", ["npy", "png"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--in scr=x.{}", "pair has no input or param 'scr'; it has src"),
        ("--in x.{}", "--in takes NAME=VALUE, and got 'x.{}'"),
        ("--out c=x.{}", "pair has no output 'c'; it has a, b"),
        ("--function dull --in src=x.{}", "package has no function 'dull'; it has pair"),
        ("--out a=x.{0} --out b=x.{0}", " x.{} is already the file for 'a'"),
        ("--out a=x.{}.jpg", "its name must end in .npy or .png"),
    ],
)
def test_wrong_usage_is_the_same_for_either_kind_of_file(aotpack, line, message, suffix):
    assert message.format(suffix) in aotpack(f"run pair.yaml --device cpu {line.format(suffix)}", status=2).stderr


def test_list_shows_the_functions_and_runs_none(aotpack, tmp_path):
    output = aotpack("run dim.yaml --device cpu --list --out dst=out.png").stdout
    assert "dim(src: float32[H, W], gain: float32 = 0.5) -> dst: float32[H, W]" in output
    assert not (tmp_path / "out.png").exists()


def test_check_has_no_note_where_the_sizes_are_the_specs_own(aotpack):
    output = aotpack("run dim.yaml --device sim --check").stdout
    assert "sizes: H=30, W=50\n" in output and "note" not in output


@pytest.mark.parametrize(("suffix", "read"), [("png", read_png), ("npy", np.load)])
def test_a_file_is_replaced_whole_through_a_link_and_keeps_its_permissions(aotpack, tmp_path, suffix, read):
    real = tmp_path / "real"
    real.write_bytes(b"old")
    real.chmod(0o600)
    (tmp_path / f"out.{suffix}").symlink_to(real)
    with real.open("rb") as earlier:
        aotpack(f"run pair.yaml --device cpu --in src=7 --out a=out.{suffix}")
        assert earlier.read() == b"old"
    assert read(real).ravel().tolist() == [7] * 15 and real.stat().st_mode & 0o777 == 0o600
