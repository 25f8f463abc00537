"""What AMD's driver and memory ask of a code object. Neither sim nor NVIDIA would show these."""

import re

import pytest

from aotpack.binaries.code_object import read_kernels, read_metadata
from aotpack.handwritten.compiling import compile_device_code
from aotpack.handwritten.survey import survey
from aotpack.handwritten.units import Settings
from aotpack.targets import select_targets
from aotpack.toolchains.device import EMBEDDED
from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

SOURCE = """
__global__ void total(float* sum, const float* values) {
  extern __shared__ float tile[];
  assert(values);
  tile[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  atomicAdd(sum, tile[threadIdx.x ^ 1]);
}
"""
# The keys of ArgValueKindV3, in rocclr/device/devkernel.hpp of HIP 5.7. It takes any other for a kernel's own argument.
KNOWN_HIDDEN = re.compile(
    r"hidden_(?:(?:block_count|group_size|remainder|global_offset)_[xyz]|none|grid_dims|(?:printf|hostcall)_buffer"
    r"|default_queue|completion_action|multigrid_sync_arg|heap_v1|(?:private|shared)_base|queue_ptr)"
)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("total")
    (folder / "total.cu").write_text(SOURCE)
    targets = select_targets("gfx1100")

    def compiled(*flags):
        found = survey([folder / "total.cu"], Settings("windows", folder, device_flags=flags), targets[0])
        return compile_device_code(found, [], targets, EMBEDDED)["gfx1100"]

    return compiled


def test_hip_5_7_counts_a_kernels_arguments_rightly(compiled):
    [kernel] = read_kernels(compiled())
    assert len(kernel.arguments) > 2
    assert [each.kind for each in kernel.arguments if not KNOWN_HIDDEN.fullmatch(each.kind)] == ["pointer", "pointer"]


def test_an_assert_does_not_make_the_driver_wait_for_every_launch(compiled):
    assert "amdhsa.printf" not in read_metadata(compiled())


@pytest.mark.parametrize(("flags", "expected"), [((), False), (("-munsafe-fp-atomics",), True)])
def test_the_float_atomic_that_misses_managed_memory_is_used_only_on_request(compiled, tmp_path, flags, expected):
    (tmp_path / "code").write_bytes(compiled(*flags))
    assert ("global_atomic_add_f32" in run(tool("llvm-objdump-22"), "-d", tmp_path / "code").stdout) == expected


def test_rdna3s_clock_is_not_the_count_that_wraps_at_20_bits(tmp_path):
    (tmp_path / "clock.cu").write_text("__global__ void read(long long* time) { *time = clock64(); }")
    targets = select_targets("gfx1100")
    found = survey([tmp_path / "clock.cu"], Settings("windows", tmp_path), targets[0])
    (tmp_path / "code").write_bytes(compile_device_code(found, [], targets, EMBEDDED)["gfx1100"])
    listing = run(tool("llvm-objdump-22"), "-d", tmp_path / "code").stdout
    assert "MSG_RTN_GET_REALTIME" in listing
    assert "SHADER_CYCLES" not in listing
