"""Random inputs, and the comparison of our outputs with the peer's."""

from collections.abc import Sequence

import torch
from torch import Tensor

_FLOAT_TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
_INTEGER_RANGES = {torch.bool: (0, 2), torch.int8: (-128, 128), torch.uint16: (0, 1 << 16)}


def random_tensor(shape: Sequence[int], dtype: torch.dtype, device: str) -> Tensor:
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype, device=device)
    start, stop = _INTEGER_RANGES.get(dtype, (0, 256))
    return torch.randint(start, stop, shape, device=device, dtype=torch.int32).to(dtype)


def difference(found: Tensor, wanted: Tensor, tolerance: float | None, outliers: float) -> str | None:
    """None if they agree. Tolerance is absolute for integers, and for floats a share of the value plus the RMS."""
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        return f"is {found.dtype}{list(found.shape)}, and the peer's is {wanted.dtype}{list(wanted.shape)}"
    ours, theirs = found.double().flatten(), wanted.double().flatten()
    if wanted.dtype.is_floating_point:
        allowed = (tolerance or _FLOAT_TOLERANCES[wanted.dtype]) * (theirs.abs() + theirs.square().mean().sqrt())
    else:
        allowed = tolerance or 0
    wrong = ~((ours - theirs).abs() <= allowed)  # so that NaN is wrong
    if wrong.sum() <= outliers * len(wrong):
        return None
    first = int(wrong.byte().argmax())
    return f"differs in {int(wrong.sum()):,} elements: number {first:,} is {ours[first]:g}, not {theirs[first]:g}"
