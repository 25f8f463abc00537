"""The README's commands, as a user would type them."""

import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import aotpack
from aotpack.inspection import inspect
from tests.tools import run, tool
from tests.wine import windows_path, wine

ROOT = Path(__file__).parents[1]
UNSHARP = ROOT / "examples" / "unsharp.yaml"
AOTPACK = (sys.executable, "-m", "aotpack")


def sharpened(planes, amount):
    taps = np.array([1, 4, 6, 4, 1]) / 16
    soft = planes.astype(float)
    for axis in (1, 2):
        soft = ndimage.correlate1d(soft, taps, axis, mode="nearest")
    return np.clip(np.rint(planes + amount * (planes - soft)), 0, 255)


def assert_exe_sharpens_under_wine(folder, tmp_path):
    """Through the stand-in, under the driver's name."""
    aotpack.build(folder / "src" / "kernel.cpp", tmp_path / "with_sim", gfx="gfx1031", compiler="embedded", sim=True)
    shutil.copy(tmp_path / "with_sim" / "unsharp_sim.dll", folder / "amdhip64_6.dll")
    planes = np.random.default_rng(0).integers(0, 256, (2, 41, 67), np.uint8)
    np.save(tmp_path / "src.npy", planes)
    files = ("--in", f"src={windows_path(tmp_path / 'src.npy')}", "--out", f"dst={windows_path(tmp_path / 'dst.npy')}")
    assert "gfx1031" in wine(folder / "main.exe", *files).stdout
    assert np.array_equal(np.load(tmp_path / "dst.npy"), sharpened(planes, 1.5))
    assert (folder / "unsharp.dll").stat().st_size < 200_000


@pytest.mark.slow
def test_save_compile_and_make_with_hipcc_and_mingw(tmp_path):
    run(*AOTPACK, "save", UNSHARP, cwd=tmp_path)
    compiled = run(*AOTPACK, "compile", "kernel.cpp", "out/", "--gfx", "gfx1031", cwd=tmp_path)
    assert "compiler: hipcc" in compiled.stdout + compiled.stderr
    run(tool("make"), "-j2", "-C", "out", cwd=tmp_path)
    assert_exe_sharpens_under_wine(tmp_path / "out", tmp_path)


@pytest.mark.slow
def test_save_compile_and_build_with_no_other_tool(tmp_path):
    bare = {"cwd": tmp_path, "env": {"PATH": "", "AOTPACK_CACHE": tmp_path / "cache"}}
    run(*AOTPACK, "save", UNSHARP, **bare)
    run(*AOTPACK, "compile", "kernel.cpp", "project/", "--gfx", "gfx1031", **bare)
    assert (tmp_path / "project" / "kernels.bin").is_file()
    built = run(*AOTPACK, "build", UNSHARP, "out/", "--gfx", "gfx1031", **bare)
    assert "compiler: embedded" in built.stdout + built.stderr
    assert_exe_sharpens_under_wine(tmp_path / "out", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, origin):
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
    (package,) = tmp_path.glob("dist/*.whl") if origin == "wheel" else [f"git+{ROOT.as_uri()}"]
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", package)
    shutil.copy(UNSHARP, tmp_path)
    run(python.with_name("aotpack"), "build", "unsharp.yaml", "out/", "--gfx", "rdna4", cwd=tmp_path)
    assert "unsharp_unsharp" in str(inspect(tmp_path / "out" / "unsharp.dll"))
    checked = run(python.with_name("aotpack"), "run", "unsharp.yaml", "--device", "sim", "--check", cwd=tmp_path)
    assert "check: passed" in checked.stdout


def test_readme_shows_the_example_and_what_its_command_makes(tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert UNSHARP.read_text() in readme
    (command,) = (line for line in readme.splitlines() if "--out dst=sharp.png" in line)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run(*AOTPACK, *shlex.split(command)[1:], cwd=tmp_path)
    soft, made, shown = (
        np.asarray(Image.open(path)).transpose(2, 0, 1)
        for path in (ROOT / "examples" / "soft.png", tmp_path / "sharp.png", ROOT / "docs" / "sharp.png")
    )
    assert np.array_equal(made, sharpened(soft, 4))
    assert np.array_equal(made, shown)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_resize_example_matches_scipy(dtype):
    picture = np.random.default_rng(1).uniform(0, 255, (23, 31)).astype(dtype)
    wanted = ndimage.zoom(picture.astype(float), (50 / 23, 20 / 31), order=1, mode="nearest", grid_mode=True)
    with aotpack.load(ROOT / "examples" / "resize.yaml", "sim") as example:
        resized = example.resize(picture, OH=50, OW=20)
    assert resized.dtype == dtype
    assert np.abs(resized - wanted).max() < (0.002 if dtype == "float32" else 0.502)


def test_equalize_example_matches_numpy():
    picture = np.random.default_rng(2).normal(100, 20, (64, 128)).astype(np.uint8)
    with aotpack.load(ROOT / "examples" / "equalize.yaml", "sim") as example:
        flat, counts = example.equalize(picture)
    assert np.array_equal(counts, np.bincount(picture.ravel(), minlength=256))
    assert np.array_equal(flat, np.rint(255 * counts.cumsum() / picture.size)[picture])
