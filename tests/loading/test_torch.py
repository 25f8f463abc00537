"""PyTorch's GPU tensors, on a real GPU."""

import pytest

from aotpack.errors import ArgumentError
from aotpack.loading import load

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch


@pytest.fixture(scope="module")
def opened(torch, specs):
    device = "hip:0" if torch.version.hip else "cuda:0"
    return lambda **options: load([specs[name] for name in ("scale", "copy")], device, **options)


def test_tensors_are_used_with_no_copy(torch, opened):
    src = torch.randn(8192, 8192, device="cuda")[1:, 3:]
    dst = torch.empty_like(src)
    with opened() as library:
        library.scale(src[:1], out=dst[:1])
        free, _ = torch.cuda.mem_get_info()
        assert library.scale(src, out=dst) is dst
        assert torch.cuda.mem_get_info()[0] == free  # a copy would have been kept
        result = library.scale(src)
        shared = torch.from_dlpack(result)
        assert shared.is_cuda and shared.data_ptr() == result.memory.address
    assert torch.equal(dst, src * 2) and torch.equal(shared, dst)


def test_any_layout_type_and_place_will_do(torch, opened):
    src = torch.randn(300, 500, device="cuda")
    with opened() as library:
        for view in (src.T, src[::2, ::3], src[:, :1].expand(300, 9), src[:0]):
            assert torch.equal(torch.from_dlpack(library.scale(view)), view * 2)
            assert torch.equal(library.scale(view, out=view.new_empty(view.shape[::-1]).T), view * 2)
        assert torch.equal(torch.from_dlpack(library.copy(src[0].bfloat16())), src[0].bfloat16())
        for host in (src.cpu(), src.cpu().pin_memory()):
            assert torch.equal(library.scale(host, out=torch.empty_like(host)), host * 2)
        with pytest.raises(ArgumentError, match="gradient"):
            library.scale(src.requires_grad_())


@pytest.mark.parametrize("on_stream", [False, True])
def test_calls_follow_the_work_on_torchs_current_stream(torch, opened, on_stream):
    stream, src = torch.cuda.Stream(), torch.zeros(64, 64, device="cuda")
    dst = torch.empty_like(src)
    with opened(stream=stream.cuda_stream if on_stream else None) as library, torch.cuda.stream(stream):
        torch.cuda.synchronize()
        library.scale(src.fill_(1), out=dst)  # loading kernels waits for the GPU
        torch.cuda._sleep(500_000_000)
        library.scale(src.fill_(3), out=dst)
        assert stream.query() != on_stream
        assert (dst == 6).all()
