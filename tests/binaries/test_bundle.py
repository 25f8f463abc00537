import ctypes
import os
from pathlib import Path

import pytest

from aotpack.binaries.bundle import read_bundle, write_bundle
from aotpack.errors import Error
from aotpack.targets import select_targets
from aotpack.toolchains.device import compile_kernels
from tests.support.tools import run, tool
from tests.toolchains.sample import SOURCE

COMGR = Path(os.environ.get("AOTPACK_TEST_COMGR", Path(__file__).parents[2] / ".tools/comgr/lib/libamd_comgr.so"))


class Query(ctypes.Structure):
    _fields_ = (("isa", ctypes.c_char_p), ("size", ctypes.c_size_t), ("offset", ctypes.c_uint64))


def look_up(bundle, gpu):
    """What AMD's runtime would load for a GPU: like it, this shows comgr only the first 4096 bytes."""
    if not COMGR.exists():
        pytest.fail(f"{COMGR} is missing; .ci/run installs it")
    comgr, data, fat_binary = ctypes.CDLL(str(COMGR)), ctypes.c_uint64(), 0x10
    query = Query(f"amdgcn-amd-amdhsa--{gpu}".encode())
    assert comgr.amd_comgr_create_data(fat_binary, ctypes.byref(data)) == 0
    assert comgr.amd_comgr_set_data(data, ctypes.c_size_t(4096), bundle) == 0
    assert comgr.amd_comgr_lookup_code_object(data, ctypes.byref(query), ctypes.c_size_t(1)) == 0
    comgr.amd_comgr_release_data(data)
    return bundle[query.offset : query.offset + query.size]


@pytest.fixture(scope="module")
def code():
    return compile_kernels([SOURCE], select_targets("all"), "windows")


@pytest.mark.slow
def test_amds_loader_finds_each_targets_code(code):
    bundle = write_bundle(code)
    amd = {name: image for name, image in code.items() if name.startswith("gfx")}
    assert len(amd) == 29
    assert {name: look_up(bundle, name) for name in amd} == amd
    assert look_up(bundle, "gfx90a:sramecc+:xnack-") == code["gfx90a"]


def test_amds_loader_tells_settings_apart():
    code = compile_kernels([SOURCE], select_targets("gfx90a:xnack-,gfx90a:xnack+"), "windows")
    bundle = write_bundle(code)
    assert look_up(bundle, "gfx90a:sramecc+:xnack+") == code["gfx90a:xnack+"] != code["gfx90a:xnack-"]
    assert look_up(bundle, "gfx1031") == b""


@pytest.mark.slow
def test_llvms_bundler_unpacks_every_amd_entry(code, tmp_path):
    (tmp_path / "kernels.bin").write_bytes(write_bundle(code))
    bundler = (tool("clang-offload-bundler-22"), "--type=o", "--input=kernels.bin")
    ids = run(*bundler, "--list", cwd=tmp_path).stdout.split()
    assert "cuda-nvptx64-nvidia-cuda--sm_75" in ids  # it lists this kind, but has no way to ask for it
    for entry in (entry for entry in ids if entry.startswith("hip")):
        run(*bundler, "--unbundle", f"--targets={entry}", f"--output={entry.split('--')[1]}", cwd=tmp_path)
    amd = {name: image for name, image in code.items() if name.startswith("gfx")}
    assert {path.name: path.read_bytes() for path in tmp_path.glob("gfx*")} == amd


def test_a_bundle_from_llvm_is_read(tmp_path):
    (tmp_path / "code").write_bytes(b"the code")
    targets = "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"
    inputs = ("--input=/dev/null", "--input=code")
    run(tool("clang-offload-bundler-22"), "--type=bc", targets, *inputs, "--output=bundle", cwd=tmp_path)
    assert read_bundle((tmp_path / "bundle").read_bytes()) == {"gfx90a:xnack-": b"the code"}


def test_a_table_that_outgrows_a_page_is_refused():
    with pytest.raises(Error, match="reads only 4096"):
        write_bundle({f"gfx{number}": b"code" for number in range(1000, 1080)})


def test_every_truncation_is_refused():
    bundle = write_bundle({"gfx1031": b"code", "sm_75": b"text"})
    for length in range(len(bundle)):
        with pytest.raises(Error):
            read_bundle(bundle[:length])


def test_a_compressed_bundle_is_named_as_such():
    with pytest.raises(Error, match="--offload-compress"):
        read_bundle(b"CCOB\3\0\1\0")
