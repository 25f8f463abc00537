"""Mock-ups of ROCm's wheels and the HIP SDK, in the layouts that ROCm/TheRock describes."""

import shutil

import msgpack
import pytest

from tests.commands.stage.windows_binaries import copy, dll, files_in, stage


def packed_dll(path, reference):
    marker = msgpack.packb({"kpack_search_paths": [reference], "kernel_name": f"bin/{path.name}"})
    source = f'__attribute__((section(".kpackrf"))) const char marker[] = {{{", ".join(map(str, marker))}}};'
    return dll(path, ["blas"], source=source)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.fixture(scope="module")
def originals(tmp_path_factory, leaf):
    folder = tmp_path_factory.mktemp("rocm")
    core, libraries = folder / "site/_rocm_sdk_core", folder / "site/_rocm_sdk_libraries"
    dll(core / "bin/amdhip64_7.dll", ["hip"], [("rocm_kpack.dll", "f")], 'const char name[] = "amd_comgr0713.dll";')
    for name in ("rocm_kpack.dll", "amd_comgr0713.dll", "amd_comgr_2.dll"):
        copy(leaf, core / "bin" / name)
    packed_dll(libraries / "bin/rocblas.dll", "../.kpack/blas_lib_@GFXARCH@.kpack")
    touch(libraries / ".kpack", "blas_lib_gfx1100.kpack", "blas_lib_gfx1201.kpack", "fft_lib_gfx1100.kpack")
    touch(libraries / "bin/rocblas/library", "gfx1100/Kernels.hsaco", "Tensile_gfx1201.dat", "Manifest.txt")
    dll(folder / "solver.dll", ["g"], [("rocblas.dll", "blas"), ("amdhip64_7.dll", "hip")])
    return folder


@pytest.fixture
def rocm(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("wheel", ["_rocm_sdk_libraries", "_rocm_sdk_libraries_gfx110X_all"])
def test_a_library_brings_its_kernels_to_where_it_looks_for_them(rocm, monkeypatch, wheel):
    (rocm / "site/_rocm_sdk_libraries").rename(rocm / "site" / wheel)
    monkeypatch.syspath_prepend(rocm / "site")
    report = stage("solver.dll", "out", "--gfx", "RX 7900 XTX")
    assert files_in(rocm / "out") == {
        "bin/solver.dll",
        "bin/rocblas.dll",
        "bin/rocblas/library/Manifest.txt",
        "bin/rocblas/library/gfx1100/Kernels.hsaco",
        ".kpack/blas_lib_gfx1100.kpack",
    }
    assert "or else ROCM_KPACK_PATH must list" in report


def test_every_installed_target_is_shipped_by_default_and_an_absent_one_is_named(rocm):
    stage("solver.dll", "out", "--from", "site")
    assert files_in(rocm / "out/.kpack") == {"blas_lib_gfx1100.kpack", "blas_lib_gfx1201.kpack"}
    message = stage("solver.dll", "out", "--from", "site", "--gfx", "gfx1100,gfx1031", status=1)
    assert "blas_lib_gfx1031.kpack, opened by rocblas.dll\n    install the rocm-sdk-device-gfx1031 wheel" in message


def test_packs_are_also_taken_from_where_the_variable_points(rocm, monkeypatch):
    (rocm / "site/_rocm_sdk_libraries/.kpack").rename(rocm / "packs")
    assert "blas_lib_*.kpack, opened by" in stage("solver.dll", "out", "--from", "site", status=1)
    monkeypatch.setenv("ROCM_KPACK_PATH", str(rocm / "packs/blas_lib_gfx1100.kpack"))
    stage("solver.dll", "out", "--from", "site")
    assert "blas_lib_gfx1100.kpack" in files_in(rocm / "out/.kpack")


def test_packs_stay_inside_the_folder_wherever_a_dll_looks(rocm):
    deep = packed_dll(rocm / "site/_rocm_sdk_libraries/bin/engines/deep.dll", "../../.kpack/fft_lib_@GFXARCH@.kpack")
    assert "outside this folder, so ROCM_KPACK_PATH must list" in stage(deep, "ship/out")
    assert files_in(rocm / "ship") >= {"out/bin/deep.dll", "out/.kpack/fft_lib_gfx1100.kpack"}
    assert [path.name for path in (rocm / "ship").iterdir()] == ["out"]


def test_the_runtime_comes_on_request_with_all_that_it_loads(rocm, leaf, monkeypatch):
    monkeypatch.setenv("HIP_PATH", str(rocm / "site/_rocm_sdk_core"))
    stage(leaf, "out", "--with-hip")
    assert files_in(rocm / "out") == {"leaf.dll", "amdhip64_7.dll", "rocm_kpack.dll", "amd_comgr0713.dll"}


def test_comgr_must_be_of_the_runtimes_own_release(rocm):
    (rocm / "site/_rocm_sdk_core/bin/amd_comgr0713.dll").rename(rocm / "amd_comgr0713.dll")
    message = stage("solver.dll", "out", "--from", "site", "--with-hip", status=1)
    assert "amd_comgr0713.dll, loaded at run time by amdhip64_7.dll" in message


def test_the_newest_sdk_in_program_files_is_taken(tmp_path, leaf, plugin, monkeypatch):
    copy(leaf, tmp_path / "AMD/ROCm/6.10/bin/leaf.dll")
    copy(leaf, tmp_path / "AMD/ROCm/6.2/bin/leaf.dll")
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
    assert str(tmp_path / "AMD/ROCm/6.10/bin") in stage(plugin, tmp_path / "out")
