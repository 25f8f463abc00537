"""A Windows plugin, by each route, gives the right frames in the real Windows core under Wine."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pefile
import pytest
from click.testing import CliRunner
from scipy import ndimage

import aotpack
from aotpack.commands import main
from aotpack.errors import Error
from tests.plugins.vapoursynth_tools import HEADERS, WINDOWS_CORE, run_script
from tests.support.clang_cl import make_with_clang_cl
from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MINGW = "x86_64-w64-mingw32"
QUICK_FLAGS = "-O0 -Wall -Wextra -Werror"
FRAMES, WIDTH, HEIGHT = 12, 70, 38


def command(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Saved first, so all that the plugin knows has come through the manifest."""
    folder = tmp_path_factory.mktemp("windows plugin")
    command("save", HERE / "specs" / "gain.yaml", HERE / "specs" / "maximum.yaml", "-o", folder / "kernel.cpp")
    options = ["--gfx", "gfx1031", "--compiler", "embedded", "--plugin", "vapoursynth", "-I", HEADERS, "--name", "ours"]
    (folder / "out").mkdir()
    (folder / "out" / "theirs-1.0.whl").touch()
    told = command(
        "build", folder / "kernel.cpp", folder / "out", *options, "--sim", "--plugin=VapourSynth,vapoursynth"
    )
    assert "vapoursynth/ours.dll" in told and "vapoursynth_ours-" in told and "theirs" not in told
    (folder / "out" / "theirs-1.0.whl").unlink()
    command("compile", folder / "kernel.cpp", folder / "project", *options)
    return folder


@pytest.fixture(scope="module")
def filtered(built):
    """Passes frames of Y, U and V planes through a Windows plugin."""
    client = built / "client.exe"
    run(tool(f"{MINGW}-gcc"), "-std=c2x", "-I", HEADERS, HERE / "vapoursynth_client.c", "-o", client)

    def filtered(plugin, name, frames, bits, *arguments, status=0, **env):
        dtype = frames[0][0].dtype
        (built / "in").write_bytes(b"".join(plane.tobytes() for frame in frames for plane in frame))
        yuv420 = 3 << 28 | (dtype.kind == "f") << 24 | bits << 16 | 1 << 8 | 1
        words = [
            *map(windows_path, (WINDOWS_CORE, plugin)),
            "ours",
            name,
            yuv420,
            WIDTH,
            HEIGHT,
            FRAMES,
            "in",
            "result",
        ]
        env["AOTPACK_HIP_LIBRARY"] = windows_path(built / "out" / "ours_sim.dll")
        done = wine(client, *words, *arguments, cwd=built, env=env, status=status)
        return done.stderr if status else np.fromfile(built / "result", dtype)

    return filtered


def noise(dtype, peak):
    random, shapes = np.random.default_rng(0), [(HEIGHT, WIDTH), *[(HEIGHT // 2, WIDTH // 2)] * 2]
    return [[(random.random(shape) * peak).astype(dtype) for shape in shapes] for _ in range(FRAMES)]


def check_plugin(plugin, filtered):
    binary = pefile.PE(data=plugin.read_bytes())
    assert {entry.dll.lower() for entry in binary.DIRECTORY_ENTRY_IMPORT} == {b"kernel32.dll", b"msvcrt.dll"}
    assert [symbol.name for symbol in binary.DIRECTORY_ENTRY_EXPORT.symbols] == [b"VapourSynthPluginInit2"]
    frames = noise(np.uint16, 1023)
    expected = np.concatenate([np.minimum(3 * plane, 1023).ravel() for frame in frames for plane in frame])
    np.testing.assert_array_equal(filtered(plugin, "gain", frames, 10, "factor=3"), expected)


@pytest.mark.parametrize(
    ("dtype", "bits", "peak"),
    [(np.uint8, 8, 255), (np.uint16, 10, 1023), (np.uint16, 16, 65535), (np.float16, 16, 1), (np.float32, 32, 1)],
)
def test_the_windows_core_gives_the_same_frames(built, filtered, dtype, bits, peak):
    frames = noise(dtype, peak)
    expected = [ndimage.maximum_filter(plane.astype(float), 3).ravel() for frame in frames for plane in frame]
    found = filtered(built / "out" / "vapoursynth" / "ours.dll", "maximum", frames, bits, AOTPACK_SIM_DEFER=1)
    np.testing.assert_array_equal(found, np.concatenate(expected))


def test_on_windows_too_a_wrong_argument_is_refused_and_a_fault_is_a_frame_error(built, filtered):
    arguments = (built / "out" / "vapoursynth" / "ours.dll", "gain", noise(np.uint16, 1023), 10)
    assert "gain: 'factor' is -0.5, and must be from 0 to 100" in filtered(*arguments, "factor=-0.5", status=1)
    assert ": gain: " in filtered(*arguments, status=1, AOTPACK_SIM_FAIL="hipModuleLaunchKernel:9:719:lost")


def test_the_wheel_holds_the_plugin_and_describes_its_filters(built, filtered):
    (path,) = (built / "out").glob("vapoursynth_ours-*-win_amd64.whl")
    with zipfile.ZipFile(path) as wheel:
        check_plugin(Path(wheel.extract("vapoursynth/plugins/ours.dll", built / "site")), filtered)
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))).decode()
    assert 'core.ours.gain(src, factor=4, offset=0, planes=None, device="auto")' in metadata
    assert "- `factor`: What each sample is multiplied by" in metadata


def test_inspect_and_stage_know_the_plugin(built, tmp_path):
    binaries = json.loads(command("inspect", built / "out", "--json"))["binaries"]
    exports = {Path(binary["path"]).relative_to(built / "out").as_posix(): binary["exports"] for binary in binaries}
    assert exports["vapoursynth/ours.dll"] == ["VapourSynthPluginInit2"]
    command("stage", built / "out", tmp_path / "ours.zip")
    with zipfile.ZipFile(tmp_path / "ours.zip") as staged:
        assert staged.namelist() == ["kernels.bin", "main.exe", "ours.dll", "vapoursynth/ours.dll"]


def test_cmake_builds_it_with_mingw(built, filtered, tmp_path):
    cross = ["-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_CXX_COMPILER={tool(f'{MINGW}-g++')}"]
    run(tool("cmake"), "-S", built / "project", "-B", tmp_path, *cross, f"-DCMAKE_CXX_FLAGS_RELEASE={QUICK_FLAGS}")
    run("cmake", "--build", tmp_path, "-j2", "--target", "ours_vapoursynth_ours")
    check_plugin(tmp_path / "vapoursynth" / "ours.dll", filtered)


def test_makefile_msvc_builds_it_with_clang_cl(built, filtered, tmp_path):
    folder = shutil.copytree(built / "project", tmp_path / "project")
    make_with_clang_cl(folder, "plugins", optimization="-Od")
    check_plugin(folder / "vapoursynth" / "ours.dll", filtered)


def test_make_builds_it_for_linux_and_a_later_package_sets_it_aside(tmp_path):
    def script(t, path):
        t.core.std.LoadPlugin(path)
        clip = t.noise("YUV420P16")
        t.assert_frames(t.core.gain.gain(clip, factor=1, device="cpu"), clip)

    source, out = tmp_path / "kernel.cpp", tmp_path / "out"
    command("save", HERE / "specs" / "gain.yaml", "-o", source)
    compiling = ["compile", source, out, "--gfx", "gfx1031", "--compiler", "embedded", "--os", "linux"]
    command(*compiling, "--plugin", "vapoursynth", "-I", HEADERS)
    assert run(tool("make"), "-j2", "-C", out, f"CXXFLAGS={QUICK_FLAGS}", "plugins").stderr == ""
    run_script(script, str(out / "vapoursynth" / "gain.so"))
    run("make", "--question", "-C", out, "vapoursynth/gain.so")
    assert "vapoursynth/gain.so" in run("make", "--dry-run", "--always-make", "-C", out).stdout

    assert "moved the vapoursynth/gain.so" in command(*compiling)
    assert not (out / "vapoursynth" / "gain.so").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plugin": "vaporsynth"}, "'vaporsynth' is not a plugin host\n  did you mean 'vapoursynth'"),
        ({"plugin": "vapoursynth", "name": "resize"}, "VapourSynth has a plugin of its own named 'resize'"),
        ({"plugin": "vapoursynth", "plugin_version": "one"}, "'one' is not a version"),
        ({"plugin_version": "1.0"}, "no plugin was asked for"),
    ],
)
def test_wrong_options_are_refused_with_nothing_written(tmp_path, options, message):
    with pytest.raises(Error, match=message):
        aotpack.build(HERE / "specs" / "gain.yaml", tmp_path / "out", include_dirs=[HEADERS], **options)
    assert not (tmp_path / "out").exists()
