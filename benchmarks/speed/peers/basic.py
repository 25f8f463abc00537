"""The programs of benchmarks/workloads/ and benchmarks/others/."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..registry import HALF, LEVEL, workload
from ..results import Target


def _rows(length: int) -> dict[str, int]:
    return {"R": (1 << 26) // length, "C": length}


def _window(src: Tensor, rows: int, columns: int) -> list[list[Tensor]]:
    """Views of the neighbours, with edges clamped."""
    height, width = src.shape[-2:]
    padded = functional.pad(src, (columns // 2, columns // 2, rows // 2, rows // 2), mode="replicate")
    return [[padded[:, i : i + height, j : j + width] for j in range(columns)] for i in range(rows)]


def _weighted(tensors: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    total = tensors[0] * weights[0]
    for tensor, weight in zip(tensors[1:], weights[1:], strict=True):
        total = torch.add(total, tensor, alpha=weight)
    return total


def _median(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return torch.maximum(torch.minimum(a, b), torch.minimum(torch.maximum(a, b), c))


def _to_bytes(values: Tensor) -> Tensor:
    return values.round().clamp(0, 255).to(torch.uint8)


_FRAME = {"N": 1, "H": 1080, "W": 1920}
_ODD_4K = {"H": 2159, "W": 3839}
_ODD_FRAME = {"H": 1079, "W": 1919}
_SKINNY = ({"M": 1}, {"M": 16}, {"N": 16}, {"M": 64, "K": 1 << 18, "N": 64}, {"M": 4095, "K": 4093, "N": 4097})


@workload(Target(0.95, "floor"), {"N": (1 << 26) - 1}, {"N": 1080 * 1920})
def add(a: Tensor, b: Tensor) -> Tensor:
    return a + b


@workload(Target(0.90, "floor"), {"R": 8191, "C": 8193}, {"R": 1080, "C": 1920}, _rows(4), _rows(1 << 24))
def transpose(a: Tensor) -> Tensor:
    return a.t().contiguous()


@workload(Target(0.90, "floor"), {"C": 8191}, _rows(4), _rows(64), _rows(1 << 24))
def rowsum(a: Tensor) -> Tensor:
    return a.sum(1)


@workload(Target(0.90, "floor"), {"C": 8191}, _rows(4), _rows(1 << 24))
def colsum(a: Tensor) -> Tensor:
    return a.sum(0)


@workload(Target(0.90, "floor"), {"C": 8191}, _rows(4))
def mse(a: Tensor, b: Tensor) -> Tensor:
    return functional.mse_loss(a, b)


@workload(Target(0.85, "floor"), {"C": 4095}, _rows(32), _rows(1 << 20))
def softmax(a: Tensor) -> Tensor:
    return a.softmax(1)


@workload(Target(0.80, "floor"), {"C": 4095}, _rows(64), _rows(1 << 20))
def layernorm(a: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(a, gain.shape, gain, bias, 1e-5)


@workload(Target(0.75, "floor"), _FRAME, _ODD_4K)
def blur3(src: Tensor) -> Tensor:
    taps = (1, 2, 1)
    neighbours = [view for row in _window(src.to(torch.int16), 3, 3) for view in row]
    return ((_weighted(neighbours, [i * j for i in taps for j in taps]) + 8) >> 4).to(torch.uint8)


@workload(Target(0.70, "floor"), _FRAME, _ODD_4K, tolerance=1)
def unsharp(src: Tensor) -> Tensor:
    taps, sharp = (0.0625, 0.25, 0.375, 0.25, 0.0625), src.float()
    rows = _weighted(_window(sharp, 1, 5)[0], taps)
    soft = _weighted([row[0] for row in _window(rows, 5, 1)], taps)
    return _to_bytes(sharp + 1.5 * (sharp - soft))


@workload(Target(0.55, "floor"), _FRAME, _ODD_4K)
def median3(src: Tensor) -> Tensor:
    columns = list(zip(*_window(src, 3, 3), strict=True))
    low = [a.minimum(b).minimum(c) for a, b, c in columns]
    high = [a.maximum(b).maximum(c) for a, b, c in columns]
    middle = _median(*(_median(*column) for column in columns))
    return _median(low[0].maximum(low[1]).maximum(low[2]), middle, high[0].minimum(high[1]).minimum(high[2]))


@workload(Target(0.75, "floor"), _FRAME, _ODD_4K, tolerance=1)
def yuv2rgb(luma: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    height, width = luma.shape[-2:]
    grey = (luma.float() - 16) * 1.164384
    cb, cr = (plane.repeat_interleave(2, 1).repeat_interleave(2, 2)[:, :height, :width] - 128.0 for plane in (u, v))
    red, green, blue = grey + 1.792741 * cr, grey - 0.213249 * cb - 0.532909 * cr, grey + 2.112402 * cb
    return _to_bytes(red), _to_bytes(green), _to_bytes(blue)


@workload(Target(0.85, "floor"), _FRAME, _ODD_FRAME)
def upscale2(src: Tensor) -> Tensor:
    return functional.interpolate(src[None], scale_factor=2, mode="bilinear")[0]


@workload(Target(10, "peer"), _FRAME, _ODD_FRAME)
def bilateral(src: Tensor) -> Tensor:
    total, norm = torch.zeros_like(src), torch.zeros_like(src)
    for i, row in enumerate(_window(src, 7, 7)):
        for j, neighbour in enumerate(row):
            weight = torch.exp((neighbour - src) ** 2 * -2.0 - ((i - 3) ** 2 + (j - 3) ** 2) * 0.125)
            total, norm = torch.addcmul(total, weight, neighbour), norm + weight
    return total / norm


@workload(Target(0.85, "peer"), *_SKINNY, off_target=HALF)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


@workload(Target(0.62, "peer"), *_SKINNY, off_target=HALF)
def matmul_f16(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


# cuDNN may choose Winograd's method or an FFT, which round more.
@workload(Target(0.85, "peer"), {"H": 539, "W": 959}, {"C": 3}, ({"F": 3}, LEVEL), off_target=HALF, tolerance=1e-3)
def conv3(src: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return functional.conv2d(src, weights, bias, padding=1).relu_()


# These are in benchmarks/others/.


@workload()
def sobel(src: Tensor) -> Tensor:
    (a, b, c), (d, _, f), (g, h, i) = _window(src, 3, 3)
    return torch.hypot(c - a + 2 * (f - d) + i - g, g - a + 2 * (h - b) + i - c)


@workload()
def entropy(a: Tensor) -> Tensor:
    logarithms = a.log_softmax(1)
    return -(logarithms.exp() * logarithms).sum(1)


@workload()
def to_planes(src: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return ((src - mean) * scale).permute(0, 3, 1, 2).to(torch.float16, memory_format=torch.contiguous_format)


@workload(HALF)
def scores(q: Tensor, k: Tensor) -> Tensor:
    return torch.baddbmm(q.new_empty(()), q, k.transpose(1, 2), beta=0, alpha=q.shape[2] ** -0.5)


# A last bit of `at` is 1e-4 of a step, and the table is random.
@workload(tolerance=1e-3)
def tone_curve(src: Tensor, curve: Tensor) -> Tensor:
    at = src.clamp(0, 1) * (len(curve) - 1)
    low = at.int().clamp(max=len(curve) - 2)
    return torch.lerp(curve[low], curve[low + 1], at - low)


@workload()
def halve(src: Tensor) -> Tensor:
    return functional.avg_pool2d(src, 2)


@workload()
def standardize(a: Tensor) -> Tensor:
    variance, mean = torch.var_mean(a, 0, correction=0)
    return (a - mean) * torch.rsqrt(variance + 1e-5)


@workload()
def embed(ids: Tensor, table: Tensor) -> Tensor:
    return functional.embedding(ids.int(), table)


@workload(tolerance=1e-3)
def depthwise(src: Tensor, weights: Tensor) -> Tensor:
    return functional.conv2d(src, weights[:, None], padding=2, groups=len(src))


@workload(Target(0.62, "peer"))
def linear(a: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return functional.gelu(functional.linear(a, weights, bias))
