"""Derives the polynomials and the bits of 2/pi in backends/math. Run it to print them."""

import mpmath as mp
import numpy as np

FLOAT, DOUBLE = np.float32, np.float64


def fit(function, weight, low, high, count, dtype):
    """Weighted least squares on Chebyshev nodes. Each coefficient is rounded, and the later ones make up for it."""
    nodes = [low + (high - low) * (1 - mp.cospi(mp.mpf(2 * i + 1) / 200)) / 2 for i in range(100)]
    rows = [[weight(x) * x**power for power in range(count)] for x in nodes]
    residual = mp.matrix([weight(x) * function(x) for x in nodes])
    coefficients = []
    for power in range(count):
        rest = mp.matrix([row[power:] for row in rows])
        coefficients.append(dtype(float(mp.lu_solve(rest.T * rest, rest.T * residual)[0])))
        residual -= rest[:, 0] * float(coefficients[-1])
    return coefficients, mp.norm(residual, mp.inf) / float(np.finfo(dtype).epsneg)


def odd_series(function, limit, first=1):
    """For function(x) = first x + x^3 P(x^2), weighted for relative error."""
    return (
        lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - first) / s,
        lambda s: s * mp.sqrt(s) / function(mp.sqrt(s)),
        0,
        limit**2,
    )


def log_erfc(base, width):
    return lambda t: mp.log(mp.erfc(1 + t), base), lambda t: mp.erfc(1 + t) + 1e-16, 0, width


def flat_erfcx(q):
    """(1 + 2x) erfcx(x), where q = (x - 4) / (x + 4) takes 0 to infinity into -1 to 1."""
    x = 4 * (1 + q) / (1 - q)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def problems():
    """Name, (function, weight, low, high), and the number of coefficients for each type."""
    exp = (lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r), -0.347, 0.347)
    log = (lambda s: (2 * mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 2 - 2 * s / 3) / s**2, lambda s: s**2 / 2, 0, 0.02944)
    log2 = (lambda f: mp.log(1 + f, 2) / f - float(FLOAT(1 / np.log(2))), lambda f: f / mp.log(1 + f, 2), -0.293, 0.415)
    cos = (lambda s: (mp.cos(mp.sqrt(s)) - 1) / s, lambda s: s / mp.cos(mp.sqrt(s)), 0, 0.63)
    erf = (lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1, lambda s: 1, 0, 1)
    return [
        ("exp", exp, {FLOAT: 5, DOUBLE: 10}),
        ("log", log, {FLOAT: 3, DOUBLE: 8}),
        ("native_log2", log2, {FLOAT: 10}),
        ("sin", odd_series(mp.sin, 0.794), {FLOAT: 3, DOUBLE: 6}),
        ("cos", cos, {FLOAT: 4, DOUBLE: 7}),
        ("atan", odd_series(mp.atan, 1), {FLOAT: 8, DOUBLE: 20}),
        ("tanh", odd_series(mp.tanh, 1), {FLOAT: 7}),
        ("tanh", odd_series(mp.tanh, 0.625), {DOUBLE: 11}),
        ("erf_near", erf, {FLOAT: 7, DOUBLE: 12}),
        ("erf_far", log_erfc(2, 3), {FLOAT: 7}),
        ("erf_far", log_erfc(mp.e, 5), {DOUBLE: 17}),
        ("quick_log", (lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f), -0.293, 0.415), {FLOAT: 8}),
        ("erfcx", (lambda q: flat_erfcx(q) - 1, lambda q: 1, -1, 1), {FLOAT: 12, DOUBLE: 24}),
        ("gamma", (lambda t: (mp.rgamma(1 + t) - 1) / t, lambda t: 1, -0.5, 0.5), {FLOAT: 8, DOUBLE: 15}),
    ]


def two_over_pi(count, bits):
    whole = int(mp.floor(mp.ldexp(2 / mp.pi, (count - 1) * bits)))
    return [f"{whole >> bits * index & (1 << bits) - 1:#0{bits // 4 + 2}x}" for index in reversed(range(count))]


def main():
    mp.mp.dps = 120
    for name, problem, counts in problems():
        for dtype, count in counts.items():
            coefficients, error = fit(*problem, count, dtype)
            suffix = "f" * (dtype is FLOAT)
            print(f"{name}{suffix} ({float(error):.3f} ULP):", ", ".join(str(c) + suffix for c in coefficients))
    mp.mp.prec = 1400
    print("two_over_pif (bits):", ", ".join(two_over_pi(8, 32)))
    print("two_over_pi (bits):", ", ".join(two_over_pi(20, 64)))


if __name__ == "__main__":
    main()
