"""The Windows binaries under Wine, with the stand-in as AMD's runtime."""

import re
import shutil

import numpy as np
import pytest

from tests.docs.pages import block
from tests.support.tools import run, tool
from tests.support.wine import windows_path, wine

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def package(build, tmp_path_factory):
    spec = tmp_path_factory.mktemp("spec") / "brighten.yaml"
    spec.write_text(block("docs/c-api.md", "name: brighten"), encoding="utf-8")
    return build(spec, "brighten", os="windows")


@pytest.fixture
def shipped(package, tmp_path):
    """A folder with what an end user gets."""
    folder = tmp_path / "Zoë's 映像 100%"
    folder.mkdir()
    for name in ("main.exe", "kernels.bin", "brighten.dll"):
        shutil.copy(package.folder / name, folder)
    return folder


@pytest.fixture
def install(package):
    def install(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(package.folder / "brighten_sim.dll", path)

    return install


def test_with_no_driver_the_exe_says_what_it_tried(shipped, install, tmp_path):
    install(tmp_path / "amdhip64_7.dll")  # in the working folder and on PATH, which are never searched
    settings = {"WINEPATH": windows_path(tmp_path), "HIP_PATH": "C:\\No SDK\\"}
    errors = wine(shipped / "main.exe", status=1, cwd=tmp_path, env=settings).stderr
    assert errors.startswith("main.exe: found no GPU; this build has code for gfx1031\n")
    names = ("amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll")
    folders = ("C:\\windows\\system32", windows_path(shipped), "C:\\No SDK\\bin")
    tried = [f"{folder}\\{name}" for folder in folders for name in names]
    assert re.findall(r"    (.*): not found", errors) == tried


def test_the_exe_passes_over_unusable_runtimes_and_takes_any_path(shipped, install, tmp_path):
    (shipped / "amdhip64_7.dll").write_text("not a DLL")
    shutil.copy(shipped / "brighten.dll", shipped / "amdhip64_6.dll")
    install(tmp_path / "ROCm 6.2" / "bin" / "amdhip64.dll")
    settings = {"HIP_PATH": windows_path(tmp_path / "ROCm 6.2")}
    listing = wine(shipped / "main.exe", "--list", env=settings).stdout
    assert re.search(r"amdhip64_7.dll: .*Windows error \d+.*\n.*amdhip64_6.dll: it lacks the function hipInit", listing)

    src = np.arange(0, 240, 2, dtype=np.uint8).reshape(8, 15)
    np.save(shipped / "in.npy", src)
    (shipped / "out.npy").write_text("replaced")
    files = ["--in", f"src={windows_path(shipped / 'in.npy')}", "--out", f"dst={windows_path(shipped / 'out.npy')}"]
    output = wine(shipped / "main.exe", *files, "--in", "gain=2.5", "--check", "--bench", env=settings).stdout
    np.testing.assert_array_equal(np.load(shipped / "out.npy"), np.minimum(src * 2.5, 255))
    assert "check: passed" in output and re.search(r"bench: \d+\.\d{3} us, \d+\.\d\d GB/s", output)


@pytest.mark.parametrize("word", ['a "b" c', "ends in\\", 'a\\\\"b\\c', "\tΩ", '""'])
def test_the_command_line_is_unquoted_as_windows_does(shipped, word):
    assert f"'{word}' is not an option" in wine(shipped / "main.exe", "--check", word, status=2).stderr


def test_the_manuals_c_program_runs_through_the_dll(package, shipped, install):
    source = package.folder.parent / "app.c"
    source.write_text(block("docs/c-api.md", "#include"), encoding="utf-8")
    strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
    run(tool("x86_64-w64-mingw32-gcc"), *strict, source, package.folder / "brighten.lib", "-o", shipped / "app.exe")
    assert "found no GPU" in wine(shipped / "app.exe", status=2).stderr
    install(shipped / "amdhip64_6.dll")
    assert wine(shipped / "app.exe").stdout == "hip:0 aotpack sim (gfx1031): 150 225 255\n"
