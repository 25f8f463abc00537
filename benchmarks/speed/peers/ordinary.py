"""The programs of benchmarks/ordinary/, which are spelled the obvious way and are never respelled to suit the compiler.

Each target comes from a count of the bytes or instructions that the work needs, with room to spare. A tolerance of 1
is for integers that were rounded from floats.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..registry import HALF, workload
from ..results import Target


def _pad(planes: Tensor, reach: int, mode: str) -> Tensor:
    return functional.pad(planes[None], (reach,) * 4, mode)[0]


def _separable(planes: Any, taps: Sequence[float]) -> Tensor:
    lost = len(taps) - 1
    planes = sum(tap * planes[..., k : planes.shape[-1] - lost + k] for k, tap in enumerate(taps))
    return sum(tap * planes[..., k : planes.shape[-2] - lost + k, :] for k, tap in enumerate(taps))


_BELL = [math.exp(-k * k / (2 * 3.0**2)) for k in range(-9, 10)]
_GAUSS_TAPS = [tap / sum(_BELL) for tap in _BELL]
_SSIM_TAPS = [0.001028, 0.007599, 0.036001, 0.109361, 0.213006, 0.266012]
_SSIM_TAPS += _SSIM_TAPS[-2::-1]


# The two round their shares to float16 at different points.
@workload(HALF, tolerance=1e-2)
def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    by_head = (each.transpose(1, 2) for each in (q, k, v))
    return functional.scaled_dot_product_attention(*by_head).transpose(1, 2).contiguous()


def _catmull_rom(src: Tensor) -> Tensor:
    picture = src.float()
    for _ in ("rows", "columns"):
        size = len(picture)
        at = (torch.arange(size * 3 // 2, device=src.device) + 0.5) / 1.5 - 0.5
        taps = at.floor() + torch.arange(-1, 3, device=src.device)[:, None]
        t = (taps - at).abs()[..., None, None]
        weights = torch.where(t < 1, 1.5 * t**3 - 2.5 * t**2 + 1, -0.5 * t**3 + 2.5 * t**2 - 4 * t + 2)
        picture = (weights * picture[taps.long().clamp(0, size - 1)]).sum(0).transpose(0, 1)
    return picture.round().clamp(0, 255).byte()


# PyTorch's cubic has -0.75 where Catmull-Rom's has -0.5.
@workload(Target(5, "peer"), tolerance=1, reference=_catmull_rom, rehearsal={"H": 20, "W": 26, "OH": 30, "OW": 39})
def bicubic(src: Tensor) -> Tensor:
    size = [each * 3 // 2 for each in src.shape[:2]]
    big = functional.interpolate(src.permute(2, 0, 1)[None].float(), size, mode="bicubic")
    return big.round().clamp(0, 255).byte()[0].permute(1, 2, 0).contiguous()


# A coefficient within a last bit of the threshold changes its whole block.
@workload(Target(0.60, "floor"), outliers=2e-4, rehearsal={"H": 24, "W": 40})
def blocks(src: Tensor) -> Tensor:
    n, h, w = src.shape
    u = torch.arange(8, device=src.device)[:, None]
    basis = (torch.where(u == 0, 1, 2) / 8).sqrt() * torch.cos((2 * u.T + 1) * u * math.pi / 16)
    both = torch.kron(basis, basis)
    coeff = src.view(n, h // 8, 8, w // 8, 8).transpose(2, 3).reshape(-1, 64) @ both.T
    kept = torch.where(coeff.abs() > 0.05, coeff, 0)
    return (kept @ both).view(n, h // 8, w // 8, 8, 8).transpose(2, 3).reshape(n, h, w)


@workload(Target(2, "peer"), tolerance=1)
def deflicker(src: Tensor) -> Tensor:
    padded, middle = torch.cat([src[:1], src[:1], src, src[-1:], src[-1:]]).int(), src.int()
    frames = [padded[d : d + len(src)] for d in range(5)]
    weights = [(12 - (frame - middle).abs()).clamp(min=0) for frame in frames]
    total: Any = sum(frame * weight for frame, weight in zip(frames, weights, strict=True))
    norm: Any = sum(weights)
    return (total / norm.clamp(min=1)).round().byte()


@workload(Target(7, "peer"), tolerance=1)
def denoise(src: Tensor) -> Tensor:
    h, w = src.shape[1:]
    padded = _pad(src.float(), 7, "replicate")
    total: Any = 0
    norm: Any = 0
    for i in range(11):
        moved = padded[:, i : i + h + 4].unfold(2, w + 4, 1).permute(2, 0, 1, 3)
        squares = ((moved - padded[:, 5 : h + 9, 5 : w + 9]) ** 2).sum(1)
        columns: Any = sum(squares[:, p : p + h] for p in range(5))
        weight = torch.exp(-sum(columns[:, :, q : q + w] for q in range(5)) / (75 * 12**2))
        total, norm = total + (weight[:, None] * moved[:, :, 2:-2, 2:-2]).sum(0), norm + weight.sum(0)
    return (total / norm).round().byte()


@workload(Target(0.80, "floor"))
def diffusion(u: Tensor, coeff: Tensor) -> Tensor:
    lap = 4 * u[1:-1, 1:-1] - u[:-2, 1:-1] - u[2:, 1:-1] - u[1:-1, :-2] - u[1:-1, 2:]
    di, dj = lap[1:, 1:-1] - lap[:-1, 1:-1], lap[1:-1, 1:] - lap[1:-1, :-1]
    fi = torch.where(di * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, di)
    fj = torch.where(dj * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, dj)
    return u[2:-2, 2:-2] - coeff * (fi[1:] - fi[:-1] + fj[:, 1:] - fj[:, :-1])


# Each of three layers is rounded to float16, and cuDNN may choose Winograd's method.
@workload(Target(1.5, "peer"), tolerance=1e-2)
def espcn(src: Tensor, w1: Tensor, w2: Tensor, w3: Tensor) -> Tensor:
    layer = src[None, None]
    for weights in (w1[:, None], w2):
        layer = functional.conv2d(layer, weights.contiguous(memory_format=torch.channels_last), padding="same").relu()
    return functional.pixel_shuffle(functional.conv2d(layer, w3, padding="same"), 2)[0, 0]


@workload(Target(5, "peer"), tolerance=1)
def gauss(src: Tensor) -> Tensor:
    wide = (src.view(torch.int16).int() & 0xFFFF).float()  # PyTorch has few operations on uint16
    return _separable(_pad(wide, 9, "reflect"), _GAUSS_TAPS).round().int().short().view(torch.uint16)


@workload(Target(12, "peer"))
def guided(guide: Tensor, src: Tensor) -> Tensor:
    def box(*planes: Tensor) -> Tensor:
        padded = _pad(torch.stack(planes), 8, "replicate")
        return functional.avg_pool2d(functional.avg_pool2d(padded, (1, 17), 1), (17, 1), 1)

    mg, ms, gg, gs = box(guide, src, guide * guide, guide * src)
    a = (gs - mg * ms) / (gg - mg * mg + 0.01)
    ma, mb = box(a, ms - a * mg)
    return ma * guide + mb


@workload(Target(6, "peer"), tolerance=1)
def lens(src: Tensor) -> Tensor:
    h, w = src.shape[1:]
    x, y = torch.arange(w, device=src.device) - w / 2, torch.arange(h, device=src.device)[:, None] - h / 2
    k = 1 - 0.12 * (x * x + y * y) / (w * w / 4)
    grid = torch.stack([(2 * x * k + 1) / w, (2 * y * k + 1) / h], -1)[None]
    return functional.grid_sample(src[None].float(), grid, align_corners=False)[0].round().byte()


@workload(Target(12, "peer"), rehearsal={"H": 32, "W": 48})
def motion(now: Tensor, before: Tensor) -> tuple[Tensor, ...]:
    h, w = now.shape
    moved = _pad(before[None].half(), 8, "replicate")[0].byte().unfold(0, h, 1).unfold(1, w, 1)
    tiled = (17, h // 16, 16, w // 16, 16)
    costs = [(row.short() - now).abs().reshape(tiled).sum((2, 4), dtype=torch.int32) for row in moved]
    least, place = torch.cat(costs).min(0)
    return least, place.int()


# By the expanded square, which is what people run. It is less accurate, so a near tie may go to the other centre.
@workload(Target(0.8, "peer"), outliers=1e-4)
def nearest(points: Tensor, centres: Tensor) -> tuple[Tensor, ...]:
    distance = (points * points).sum(1, keepdim=True) - 2 * points @ centres.T + (centres * centres).sum(1)
    least, label = distance.min(1)
    return least, label.int()


@workload(Target(0.6, "peer"), scales={"row_scale": 1 / 128, "column_scale": 1 / 128})
def quantized(a: Tensor, b: Tensor, row_scale: Tensor, column_scale: Tensor) -> Tensor:
    return (torch._int_mm(a, b.T) * row_scale[:, None] * column_scale).half()


# The covariance of two random pictures is a small difference of large sums.
@workload(Target(6, "peer"), tolerance=1e-3)
def ssim(a: Tensor, b: Tensor) -> Tensor:
    a, b = a.float(), b.float()
    ma, mb, sq, ab = _separable(torch.stack([a, b, a * a + b * b, a * b]), _SSIM_TAPS)
    cross, power = ma * mb, ma * ma + mb * mb
    above, below = (2 * cross + 6.5025) * (2 * (ab - cross) + 58.5225), (power + 6.5025) * (sq - power + 58.5225)
    return (above / below).mean((1, 2))
