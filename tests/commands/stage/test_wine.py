"""What is staged runs, on a Windows that has nothing else."""

import shutil
import zipfile

import pytest

import aotpack
from tests.commands.stage.windows_binaries import dll, files_in, import_library, stage
from tests.support.tools import run, tool
from tests.support.wine import wine

pytestmark = pytest.mark.slow

MAIN = """
extern "C" { int first(); int late(); int printf(const char*, ...); }
int main() {
  try { throw first(); } catch (int thrown) { printf("%d %d\\n", thrown, late()); }
}
"""


def test_a_mingw_program_with_transitive_delayed_and_forwarded_imports_runs(tmp_path):
    build, vendor, out = tmp_path / "build", tmp_path / "vendor é" / "bin", tmp_path / "to ship"
    dll(vendor / "SECOND.DLL", ["second = value"], source="int value(void) { return 40; }")
    dll(vendor / "target.dll", ["real = value"], source="int value(void) { return 7; }")
    dll(vendor / "late.dll", ["late = target.real"])
    dll(vendor / "unused.dll")
    dll(build / "first.dll", ["first"], [("second.dll", "second")])
    (build / "main.cpp").write_text(MAIN)
    late = import_library(build / "late.a", "late.dll", "late", delayed=True)
    run(tool("x86_64-w64-mingw32-g++"), build / "main.cpp", build / "first.dll", late, "-s", "-o", build / "app.exe")

    report = stage(build / "app.exe", out, "--from", vendor.parent)

    mingw = {"libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"}
    assert files_in(out) == {"app.exe", "first.dll", "SECOND.DLL", "late.dll", "target.dll", *mingw}
    assert "delay-loaded by app.exe" in report
    assert "forwarded to by late.dll" in report
    wine(build / "app.exe", status=53)  # the low byte of STATUS_DLL_NOT_FOUND
    shutil.rmtree(vendor)
    assert wine(out / "app.exe").stdout.split() == ["40", "7"]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    (folder / "twice.yaml").write_text("inputs:\n  a: int32[N]\ncompute: b[i] = 2 * a[i]\n")
    return aotpack.build(folder / "twice.yaml", folder / "out", gfx="gfx1031", compiler="embedded").folder


def test_a_package_runs_from_its_zip(package, tmp_path):
    stage(package, tmp_path / "twice.zip")
    zipfile.ZipFile(tmp_path / "twice.zip").extractall(tmp_path / "user")
    assert files_in(tmp_path / "user") == {"main.exe", "kernels.bin", "twice.dll"}
    assert "gfx1031" in wine(tmp_path / "user" / "main.exe", "--list").stdout


def test_our_exe_needs_its_kernels_and_our_dll_nothing(package, tmp_path):
    stage(package / "twice.dll", tmp_path / "dll")
    assert files_in(tmp_path / "dll") == {"twice.dll"}
    exe = shutil.copy(package / "main.exe", tmp_path / "renamed.exe")
    assert "kernels.bin, opened by renamed.exe" in stage(exe, tmp_path / "exe", status=1)
    (tmp_path / "kernels.bin").write_bytes((package / "kernels.bin").read_bytes()[:-100])
    assert "kernels.bin" in stage(exe, tmp_path / "exe", status=1)


def test_a_package_is_not_staged_over_itself(package):
    before = files_in(package)
    assert "is a package's folder" in stage(package, package, status=1)
    assert files_in(package) == before
