import re

import pytest

import aotpack
from aotpack.binaries.bundle import read_bundle
from aotpack.binaries.ptx import with_explicit_truncation


@pytest.mark.parametrize(
    ("store", "mended"),
    [
        ("st.global.b8 \t[%rd5+1], %r3;", "{ .reg .b16 low0; cvt.u16.u32 low0, %r3; st.global.b8 \t[%rd5+1], low0; }"),
        (
            "st.shared.v2.b32 [%r1], {%r2, %rd3};",
            "{ .reg .b32 low0; cvt.u32.u64 low0, %rd3; st.shared.v2.b32 [%r1], {%r2, low0}; }",
        ),
        ("st.global.b32 [%rd5], %r3;", None),
        ("st.global.b8 [%rd5], %rs3;", None),
        ("st.global.b16 [%rd5], 7;", None),
    ],
)
def test_only_a_store_of_part_of_a_register_is_changed(store, mended):
    assert with_explicit_truncation(f"\t{store}\n".encode()) == f"\t{mended or store}\n".encode()


@pytest.mark.slow
def test_a_package_stores_the_low_bits_of_a_float_explicitly(tmp_path):
    (tmp_path / "low.cu").write_text("__global__ void k(int* low, double x) { *low = __double2loint(x * x); }")
    aotpack.build(tmp_path / "low.cu", tmp_path / "out", gfx="sm_75")
    ptx = read_bundle((tmp_path / "out/kernels.bin").read_bytes())["sm_75"]
    assert re.search(rb"cvt\.u32\.u64 (\w+), %rd\d+; st\.global\.b32\s+\S+ \1;", ptx)
