"""The picture workloads as Halide's users write them, with windows separated by hand. Axes come innermost first.

Each function takes the spec's inputs in order, and returns its outputs. Params are at their defaults.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import halide as hl

x, y, n, c, i, j = map(hl.Var, "xyncij")
PIPELINES: dict[str, Callable[..., Any]] = {}


def pipeline(define: Callable[..., Any]) -> Callable[..., Any]:
    PIPELINES[define.__name__] = define
    return define


def _func(axes: Sequence[Any], value: Any) -> Any:
    func = hl.Func()
    func[axes] = value
    return func


def _sum(axes: Sequence[Any], ranges: Sequence[tuple[int, int]], term: Callable[..., Any]) -> Any:
    """Over some starts and counts."""
    domain = hl.RDom(ranges)
    value = term(*(domain[at] for at in range(len(ranges))))
    total = _func(axes, hl.cast((value + 0).type(), 0))
    total[axes] += value
    return total


def _separable(source: Any, taps: Sequence[float], first: int, rest: Sequence[Any] = (n,)) -> Any:
    rows = _func([x, y, *rest], sum(tap * source[x + first + k, y, *rest] for k, tap in enumerate(taps)))
    return _func([x, y, *rest], sum(tap * rows[x, y + first + k, *rest] for k, tap in enumerate(taps)))


def _clamped(image: Any, dtype: Any = None) -> Any:
    axes = [x, y, n][: image.dimensions()]
    return _func(axes, hl.cast(dtype or hl.Float(32), hl.BoundaryConditions.repeat_edge(image)[axes]))


def _pixel(value: Any, bits: int = 8) -> Any:
    return hl.cast(hl.UInt(bits), hl.clamp(hl.round(value), 0.0, 2.0**bits - 1))


def _median(a: Any, b: Any, c: Any) -> Any:
    return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))


@pipeline
def blur3(src: Any) -> Any:
    return _func([x, y, n], hl.u8((_separable(_clamped(src, hl.UInt(16)), [1, 2, 1], -1)[x, y, n] + 8) >> 4))


@pipeline
def unsharp(src: Any) -> Any:
    sharp = _clamped(src)
    soft = _separable(sharp, [0.0625, 0.25, 0.375, 0.25, 0.0625], -2)
    return _func([x, y, n], _pixel(sharp[x, y, n] + 1.5 * (sharp[x, y, n] - soft[x, y, n])))


@pipeline
def median3(src: Any) -> Any:
    padded = hl.BoundaryConditions.repeat_edge(src)
    column = [padded[x, y + d, n] for d in (-1, 0, 1)]
    sorted_ = [_func([x, y, n], pick(*column)) for pick in (hl.min, _median, hl.max)]
    low, middle, high = ([each[x + d, y, n] for d in (-1, 0, 1)] for each in sorted_)
    return _func([x, y, n], _median(hl.max(*low), _median(*middle), hl.min(*high)))


@pipeline
def yuv2rgb(luma: Any, u: Any, v: Any) -> Any:
    """As one Func with three values, so that it can be one kernel."""
    grey = (hl.f32(luma[x, y, n]) - 16) * 1.164384
    cb, cr = (hl.f32(plane[x // 2, y // 2, n]) - 128 for plane in (u, v))
    colours = grey + 1.792741 * cr, grey - 0.213249 * cb - 0.532909 * cr, grey + 2.112402 * cb
    return _func([x, y, n], tuple(map(_pixel, colours)))


@pipeline
def upscale2(src: Any) -> Any:
    padded = _clamped(src)
    wide = _func([x, y, n], 0.75 * padded[x // 2, y, n] + 0.25 * padded[x // 2 + x % 2 * 2 - 1, y, n])
    return _func([x, y, n], 0.75 * wide[x, y // 2, n] + 0.25 * wide[x, y // 2 + y % 2 * 2 - 1, n])


@pipeline
def sobel(src: Any) -> Any:
    padded = _clamped(src)
    taps = [(-1, 1), (0, 2), (1, 1)]
    across = sum(tap * (padded[x + 1, y + d, n] - padded[x - 1, y + d, n]) for d, tap in taps)
    down = sum(tap * (padded[x + d, y + 1, n] - padded[x + d, y - 1, n]) for d, tap in taps)
    return _func([x, y, n], hl.sqrt(across * across + down * down))


@pipeline
def bilateral(src: Any) -> Any:
    padded = _clamped(src)
    total: Any = 0.0
    norm: Any = 0.0
    for down in range(-3, 4):
        for across in range(-3, 4):
            other = padded[x + across, y + down, n]
            step = other - padded[x, y, n]
            weight = hl.exp(step * step * -2.0 - (down * down + across * across) * 0.125)
            total, norm = total + weight * other, norm + weight
    return _func([x, y, n], total / norm)


@pipeline
def bicubic(src: Any) -> Any:
    at = (x + 0.5) / 1.5 - 0.5
    t = hl.abs(hl.floor(at) + i - 1 - at)
    weight = _func([x, i], hl.select(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2))
    padded = _clamped(src)
    top, left = ((4 * each - 1) // 6 - 1 for each in (y, x))
    rows = _func([c, x, y], sum(weight[x, k] * padded[c, left + k, y] for k in range(4)))
    return _func([c, x, y], _pixel(sum(weight[y, k] * rows[c, x, top + k] for k in range(4))))


@pipeline
def blocks(src: Any) -> Any:
    basis = _func([i, j], hl.sqrt(hl.select(i == 0, 0.125, 0.25)) * hl.cos((2 * j + 1) * i * hl.f32(math.pi / 16)))

    def across(source: Any, weight: Callable[[Any, int], Any]) -> Any:
        return _func([x, y, n], sum(weight(x % 8, k) * source[x // 8 * 8 + k, y, n] for k in range(8)))

    def down(source: Any, weight: Callable[[Any, int], Any]) -> Any:
        return _func([x, y, n], sum(weight(y % 8, k) * source[x, y // 8 * 8 + k, n] for k in range(8)))

    coeff = down(across(src, lambda u, p: basis[u, p]), lambda u, p: basis[u, p])[x, y, n]
    kept = _func([x, y, n], hl.select(hl.abs(coeff) > 0.05, coeff, 0.0))
    return down(across(kept, lambda p, u: basis[u, p]), lambda p, u: basis[u, p])


@pipeline
def deflicker(src: Any) -> Any:
    padded = _clamped(src, hl.Int(32))
    frames = [padded[x, y, n + d] for d in range(-2, 3)]
    weights = [hl.max(12 - hl.i32(hl.abs(frame - frames[2])), 0) for frame in frames]
    total = sum(frame * weight for frame, weight in zip(frames, weights, strict=True))
    return _func([x, y, n], _pixel(hl.f32(total) / hl.max(sum(weights), 1)))


@pipeline
def denoise(src: Any) -> Any:
    padded = _clamped(src)
    steps = [padded[x, y, plane] - padded[x + j, y + i, plane] for plane in range(3)]
    distance = _separable(_func([x, y, j, i], sum(step * step for step in steps)), [1] * 5, -2, (j, i))
    weight = _func([x, y, j, i], hl.exp(distance[x, y, j, i] * (-1 / 10800)))
    with_ones = _func([x, y, c], hl.select(c == 3, 1.0, padded[x, y, c]))
    total = _sum([x, y, c], [(-5, 11)] * 2, lambda q, p: weight[x, y, q, p] * with_ones[x + q, y + p, c])
    return _func([x, y, c], _pixel(total[x, y, c] / total[x, y, 3]))


@pipeline
def gauss(src: Any) -> Any:
    bell = [math.exp(-k * k / 18) for k in range(-9, 10)]
    padded = hl.BoundaryConditions.mirror_interior(src, [(0, src.width()), (0, src.height())])
    soft = _separable(_func([x, y, n], hl.f32(padded[x, y, n])), [tap / sum(bell) for tap in bell], -9)
    return _func([x, y, n], _pixel(soft[x, y, n], 16))


@pipeline
def guided(guide: Any, src: Any) -> Any:
    def box(value: Any) -> Any:
        padded = hl.BoundaryConditions.repeat_edge(_func([x, y], value), [(0, src.width()), (0, src.height())])
        return _separable(padded, [1] * 17, -8, ())[x, y] / 289

    g, s = guide[x, y], src[x, y]
    mg, ms = box(g), box(s)
    a = _func([x, y], (box(g * s) - mg * ms) / (box(g * g) - mg * mg + 0.01))[x, y]
    return _func([x, y], box(a) * g + box(ms - a * mg))


@pipeline
def lens(src: Any) -> Any:
    middle = src.width() / 2.0, src.height() / 2.0
    dx, dy = x - middle[0], y - middle[1]
    scale = 1 - 0.12 * (dx * dx + dy * dy) / (middle[0] * middle[0])
    u, v = middle[0] + dx * scale, middle[1] + dy * scale
    padded = hl.BoundaryConditions.constant_exterior(src, hl.u8(0))
    left, top = hl.clamp(hl.i32(hl.floor(u)), -2, src.width()), hl.clamp(hl.i32(hl.floor(v)), -2, src.height())
    rows = [hl.lerp(*(hl.f32(padded[left + k, top + d, n]) for k in (0, 1)), u - hl.floor(u)) for d in (0, 1)]
    return _func([x, y, n], _pixel(hl.lerp(*rows, v - hl.floor(v))))


@pipeline
def motion(now: Any, before: Any) -> Any:
    padded = hl.BoundaryConditions.repeat_edge(before)

    def step(q: Any, p: Any) -> Any:
        return hl.i32(hl.absd(now[16 * x + q, 16 * y + p], padded[16 * x + q + j - 8, 16 * y + p + i - 8]))

    cost, offset = _sum([j, i, x, y], [(0, 16)] * 2, step), hl.RDom([(0, 17)] * 2)
    best = _func([x, y], hl.Int(32).max())
    best[x, y] = hl.min(best[x, y], cost[offset.x, offset.y, x, y] * 512 + 17 * offset.y + offset.x)
    return _func([x, y], (best[x, y] >> 9, best[x, y] & 511))


@pipeline
def ssim(a: Any, b: Any) -> Any:
    taps = [0.001028, 0.007599, 0.036001, 0.109361, 0.213006, 0.266012]
    p, q = hl.f32(a[x, y, n]), hl.f32(b[x, y, n])
    planes = (_func([x, y, n], value) for value in (p, q, p * p + q * q, p * q))
    ma, mb, sq, ab = (_separable(plane, taps + taps[-2::-1], 0)[x, y, n] for plane in planes)
    cross, power = ma * mb, ma * ma + mb * mb
    above, below = (2 * cross + 6.5025) * (2 * (ab - cross) + 58.5225), (power + 6.5025) * (sq - power + 58.5225)
    local, width, height = _func([x, y, n], above / below), a.width() - 10, a.height() - 10
    columns = _sum([x, n], [(0, height)], lambda row: local[x, row, n])
    return _func([n], _sum([n], [(0, width)], lambda column: columns[column, n])[n] / (width * height))
