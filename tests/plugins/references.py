"""What the gallery's filters should give, from SciPy, Pillow and the textbooks. Planes are float64 in and out."""

import numpy as np
from PIL import Image
from scipy import interpolate, ndimage, stats


def unsharp(plane, amount):
    taps = stats.binom.pmf(range(5), 4, 0.5)
    return plane + amount * (plane - ndimage.convolve(plane, np.outer(taps, taps), mode="nearest"))


def median(plane):
    return ndimage.median_filter(plane, 3, mode="nearest")


def sobel(plane, scale):
    return scale * np.hypot(*(ndimage.sobel(plane, axis, mode="nearest") for axis in (0, 1)))


def bilateral(plane, sigma_space, sigma_color):
    distances = np.hypot(*np.mgrid[-7:8, -7:8])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(plane, 7, "edge"), (15, 15))[..., distances <= 7]
    near = stats.norm.pdf(distances[distances <= 7], scale=sigma_space)
    return np.average(windows, -1, near * stats.norm.pdf(windows, plane[..., None], sigma_color))


def nlmeans(plane, h):
    height, width = plane.shape
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(plane, 13, "edge"), (height + 6, width + 6))
    distances = ndimage.uniform_filter((shifted - shifted[10, 10]) ** 2, (1, 1, 7, 7))[..., 3:-3, 3:-3]
    return np.average(shifted[..., 3:-3, 3:-3], (0, 1), np.exp(-distances / h**2))


def lanczos(plane, width, height):
    """Pillow leaves out the taps that are past an edge, so it gets a picture whose edges are mirrored."""
    padded = Image.fromarray(np.pad(plane, 8, "symmetric").astype(np.float32))
    box = (8, 8, 8 + plane.shape[1], 8 + plane.shape[0])
    return np.asarray(padded.resize((width, height), Image.Resampling.LANCZOS, box), np.float64)


def yuv2rgb(luma, u, v, kr, kb, bits):
    """Undoes the encoding of ITU-R BT.709, by inverting its matrix. Chroma sits on the left of its 2 by 2 pixels."""
    to_luma = np.array([kr, 1 - kr - kb, kb])
    matrix = [219 * to_luma, 224 * ([0, 0, 1] - to_luma) / (2 - 2 * kb), 224 * ([1, 0, 0] - to_luma) / (2 - 2 * kr)]
    y, x = np.indices(luma.shape)
    chroma = (ndimage.map_coordinates(plane, [(y - 0.5) / 2, x / 2], order=1, mode="nearest") for plane in (u, v))
    codes = np.stack([luma, *chroma], -1) / 2 ** (bits - 8)
    return np.moveaxis((codes - [16, 128, 128]) @ np.linalg.inv(matrix).T, -1, 0) * (2**bits - 1)


def lut3d(planes, table, peak):
    grid = [np.linspace(0, peak, len(table))] * 3
    blue_green_red = np.stack(planes[::-1], -1)
    return np.moveaxis(interpolate.RegularGridInterpolator(grid, table)(blue_green_red), -1, 0) * peak


def temporal(planes, sigma):
    return np.average(planes, 0, stats.norm.pdf(planes, planes[len(planes) // 2], sigma))


def psnr(plane, other, peak):
    return 20 * np.log10(peak / np.sqrt(np.mean((plane - other) ** 2)))


def kuwahara(plane, radius):
    """The mean of the first of the four squares at a pixel's corners that varies least."""
    height, width = plane.shape
    padded = np.pad(plane, radius, "edge").astype(np.int64)
    squares = np.lib.stride_tricks.sliding_window_view(padded, (radius + 1, radius + 1))
    corners = np.stack([squares[y : y + height, x : x + width] for y in (0, radius) for x in (0, radius)])
    sums = corners.sum((-2, -1))
    spreads = (radius + 1) ** 2 * (corners**2).sum((-2, -1)) - sums**2  # in integers, so that ties are exact
    return np.take_along_axis(sums, spreads.argmin(0)[None], 0)[0] / (radius + 1) ** 2
