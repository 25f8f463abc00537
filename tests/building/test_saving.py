"""`aotpack save` never loses a file."""

import sys

import numpy as np
import pytest

import aotpack
from aotpack.building import saving
from aotpack.compiler.translating import read_function
from aotpack.errors import Error
from tests.support.tools import run, tool

SPEC = "inputs:\n  a: float32[N]\ncompute: b[i] = a[i] + {}\n"


@pytest.fixture
def save(tmp_path):
    def save(addend=1, *options, status=0):
        (tmp_path / "f.yaml").write_text(SPEC.format(addend))
        return run(sys.executable, "-m", "aotpack", "save", "f.yaml", *options, cwd=tmp_path, status=status)

    return save


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_own_unedited_output_is_rewritten(tmp_path, save, line_end):
    save(1)
    source = tmp_path / "kernel.cpp"
    source.write_bytes(source.read_bytes().replace(b"\n", line_end))
    save(27)
    assert "+ 27.0f" in source.read_text()


@pytest.mark.parametrize(("ours", "reason"), [(True, "was edited"), (False, "was not written by")])
def test_other_file_is_kept_unless_forced(tmp_path, save, ours, reason):
    save(1)
    source = tmp_path / "kernel.cpp"
    mine = source.read_text() * ours + "// mine\n"
    source.write_text(mine)
    assert reason in save(27, status=1).stderr
    assert source.read_text() == mine
    save(27, "--force")
    assert "+ 27.0f" in source.read_text()


def test_even_force_spares_the_spec(tmp_path, save):
    assert "is the spec itself" in save(1, "-o", "f.yaml", "--force", status=1).stderr
    assert (tmp_path / "f.yaml").read_text() == SPEC.format(1)


def test_bad_spec_leaves_the_last_save(tmp_path, save):
    save(1)
    before = (tmp_path / "kernel.cpp").read_bytes()
    assert save("oops", status=1).stderr.startswith("f.yaml:3:24: error: 'oops' is not defined")
    assert (tmp_path / "kernel.cpp").read_bytes() == before


def test_two_specs_of_one_name_are_refused(save):
    assert "both define the function 'f'" in save(1, "f.yaml", status=1).stderr


def test_same_spec_gives_the_same_text_in_every_process(tmp_path, request):
    specs = sorted(request.config.rootpath.glob("benchmarks/workloads/*.yaml"))
    for seed in "12":
        destination = tmp_path / seed / "kernel.cpp"
        run(sys.executable, "-m", "aotpack", "save", *specs, "-o", destination, env={"PYTHONHASHSEED": seed})
    for name in ("kernel.cpp", "kernel_helpers.h"):
        assert (tmp_path / "1" / name).read_text() == (tmp_path / "2" / name).read_text()


def test_an_edited_header_keeps_both_files_as_they_are(tmp_path, save):
    save(1)
    header, before = tmp_path / "kernel_helpers.h", (tmp_path / "kernel.cpp").read_text()
    header.write_text(mine := header.read_text() + "// mine\n")
    assert "kernel_helpers.h was edited" in save(27, status=1).stderr
    assert (header.read_text(), (tmp_path / "kernel.cpp").read_text()) == (mine, before)


def test_the_first_kernel_is_near_the_top_however_long_the_tables(tmp_path):
    table = list(range(0, 6000, 3))
    (tmp_path / "f.yaml").write_text(f"constants: {{t: {table}}}\ncompute: b[i] = t[i] + 1\n")
    saving.save([tmp_path / "f.yaml"], tmp_path / "kernel.cpp")
    assert (tmp_path / "kernel.cpp").read_text().partition("__global__")[0].count("\n") < 20
    with aotpack.load(tmp_path / "kernel.cpp", "cpu") as library:
        assert library.f().tolist() == [entry + 1 for entry in table]


def test_a_source_that_was_moved_without_its_header_still_builds(tmp_path, save):
    save(2)
    (tmp_path / "kernel_helpers.h").unlink()
    with aotpack.load(tmp_path / "kernel.cpp", "cpu") as library:
        assert library.f(np.float32([1])) == 3


@pytest.mark.slow
def test_plain_hipcc_builds_what_was_saved(tmp_path, save):
    save(1, "-o", "my kernels/é.cpp")
    words = ("--genco", "--offload-arch=gfx1031", "é.cpp", "-o", "kernels.bin")
    run(tool("hipcc"), *words, cwd=tmp_path / "my kernels", env={"HIP_PLATFORM": "amd"})
    assert b"f_b_map" in (tmp_path / "my kernels/kernels.bin").read_bytes()


@pytest.mark.parametrize("name", ["kernels.cu", "kernel.cpp", "common.H"])
def test_a_source_is_not_taken_for_a_spec(tmp_path, name):
    (tmp_path / name).write_text("__global__ void k(int* x) { *x = *x ? 1 : 2; }\n")
    with pytest.raises(Error, match=f"{name} is a source, and this needs a spec"):
        read_function(tmp_path / name)
