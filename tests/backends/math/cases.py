"""Inputs, references and stated bounds for the math functions, whatever device computes them.

    for case in CASES:
        inputs = case.inputs()
        case.check(inputs, compute(case.name, *inputs))

`name` is the function's in the language, or floor_div and floor_mod for `//` and `%`.
"""

import itertools
from dataclasses import dataclass

import mpmath as mp
import numpy as np
import scipy.special

# In ULP, for float32 and float64, on every device. Zero means the very value that NumPy gives.
BOUNDS = {
    **dict.fromkeys(["abs", "min", "max", "floor", "ceil", "round", "trunc", "floor_div", "floor_mod"], (0, 0)),
    "sqrt": (0.51, 0.51),
    "rsqrt": (2.2, 1.5),
    "exp": (3.3, 1),
    "exp2": (2.5, 1),
    "log": (2.5, 0.6),
    "log2": (1.2, 0.6),
    "log10": (0.6, 0.6),
    "pow": (1, 1),
    "sin": (1.5, 1.5),
    "cos": (1.5, 1.5),
    "tan": (2, 2),
    "atan": (2, 2),
    "atan2": (2, 2),
    "tanh": (2.5, 2),
    "sigmoid": (2, 2),
    "erf": (2, 2),
}
_BINARY = ("min", "max", "floor_div", "floor_mod", "pow", "atan2")
_REFERENCES = {
    "min": np.fmin,
    "max": np.fmax,
    "round": np.rint,
    "floor_div": np.floor_divide,
    "floor_mod": np.remainder,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "pow": np.power,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": lambda x: scipy.special.erf(x) if x.dtype == np.float64 else _long_erf(x),
}


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str

    def __str__(self):
        return f"{self.name}-{self.dtype}"

    @property
    def arity(self):
        return 2 if self.name in _BINARY else 1

    @property
    def bound(self):
        return BOUNDS[self.name][self.dtype == "float64"]

    def inputs(self, count=20_000, seed=0):
        """An array per argument: special values, hard cases, and `count` from each of several random ranges."""
        rng = np.random.default_rng(seed)
        with np.errstate(all="ignore"):
            if self.arity == 1:
                return (np.concatenate(_single_values(self.name, self.dtype, rng, count), dtype=self.dtype),)
            pairs = _pairs(self.name, self.dtype, rng, count)
            return tuple(np.concatenate(column, dtype=self.dtype) for column in zip(*pairs, strict=True))

    def reference(self, inputs):
        """With at least 11 more bits than the type, unless the function is exact."""
        assert np.finfo(np.longdouble).nmant >= 63, "the float64 references need an extended long double"
        wider = self.dtype if self.bound == 0 else np.float64 if self.dtype == "float32" else np.longdouble
        with np.errstate(all="ignore"):
            return (_REFERENCES.get(self.name) or getattr(np, self.name))(*(x.astype(wider) for x in inputs))

    def errors(self, inputs, results):
        """In ULP of the true value. A wrong NaN, infinity or sign is an infinite error."""
        assert results.dtype == self.dtype
        exact, info = self.reference(inputs), np.finfo(self.dtype)
        with np.errstate(all="ignore"):
            # Past the largest number, infinity counts as the next one.
            limit = np.ldexp(np.longdouble(1), info.maxexp)
            found, wanted = (np.clip(x.astype(np.longdouble), -limit, limit) for x in (results, exact))
            exponent = np.frexp(np.clip(abs(wanted), info.smallest_normal, info.max))[1]
            errors = np.ldexp(abs(found - wanted), info.nmant + 1 - exponent).astype(np.float64)
        wrong = (np.isinf(exact) | (exact == 0)) & (results != exact)
        if self.name not in ("min", "max"):  # which may choose either zero
            wrong |= np.signbit(results) != np.signbit(exact)
        errors[wrong | np.isnan(errors)] = np.inf
        errors[np.isnan(results) & np.isnan(exact)] = 0
        return errors

    def check(self, inputs, results):
        """Asserts the bound, and returns the largest error."""
        errors = self.errors(inputs, results)
        worst = errors.argmax()
        arguments = [x[worst : worst + 1] for x in inputs]
        assert errors[worst] <= self.bound, (
            f"{self} of {[x.item() for x in arguments]} is {results[worst]!r}, not {self.reference(arguments)[0]!r}: "
            f"{errors[worst]:.2f} ULP, and {np.count_nonzero(errors > self.bound)} results are over {self.bound}"
        )
        return errors[worst]


CASES = [Case(name, dtype) for name in BOUNDS for dtype in ("float32", "float64")]


def _long_erf(x):
    """SciPy has no long double erf. This is Abramowitz and Stegun's 7.1.6, whose terms are all positive."""
    x = np.clip(x, -7, 7)
    total = np.ones_like(x)
    for odd in range(301, 1, -2):
        total = 1 + total * (2 * x * x / odd)
    return x * total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))


def any_bits(dtype, rng, count):
    """Every exponent alike. NaNs are quiet, since C leaves open what signalling ones do."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isnan(values), np.nan, values)


def neighbours(values, dtype, reach):
    """Each value and those within `reach` steps of it, with both signs."""
    bits = abs(np.asarray(values).astype(dtype)).view(f"i{np.dtype(dtype).itemsize}")
    near = (bits[:, None] + np.arange(-reach, reach + 1, dtype=bits.dtype)).ravel().view(dtype)
    return np.concatenate([near[~np.isnan(near)], -near[~np.isnan(near)]])


def special_values(dtype):
    info = np.finfo(dtype)
    whole = 2.0**info.nmant
    values = [0, info.smallest_subnormal, info.smallest_normal, 0.1, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, 2, 2.5]
    values += [3, 10, whole - 0.5, whole + 1, 2 * whole - 1, 2 * whole, info.max, np.inf, np.nan]
    return np.array(values + [-float(value) for value in values], dtype)


def _near_multiples_of_half_pi(dtype):
    """In each binade, the mantissas that continued fractions show to come closest."""
    info, found = np.finfo(dtype), []
    with mp.workprec(1400):
        two_over_pi = int(mp.ldexp(2 / mp.pi, 1300))
    for exponent in range(-info.nmant, info.maxexp - info.nmant):
        top, bottom = 1 << 1300 - exponent, two_over_pi % (1 << 1300 - exponent)
        denominators = [0, 1]
        while (following := top // bottom * denominators[-1] + denominators[-2]) < 2 << info.nmant:
            denominators.append(following)
            top, bottom = bottom, top % bottom
        found += [np.ldexp(float(mantissa), exponent) for mantissa in denominators[-2:]]
    return found


def _single_values(name, dtype, rng, count):
    info = np.finfo(dtype)
    binades = np.arange(info.minexp - info.nmant, info.maxexp + 1)
    edges = np.array([binades[0] - 1, binades[0], info.minexp, info.maxexp])
    values = [special_values(dtype), any_bits(dtype, rng, count), neighbours(2.0**binades, dtype, 2)]
    values += [rng.uniform(-limit, limit, count) for limit in (1, 2, 8, 1.25 * info.maxexp)]
    values += [neighbours([0, 0.5**0.5, 0.625, 1, 2**0.5, 4, 6, 87, 88, 105], dtype, 200)]
    values += [neighbours(np.arange(300) / 2, dtype, 1)]
    if name in ("exp", "exp2", "sigmoid"):
        unit = 1 if name == "exp2" else np.log(2)
        values += [neighbours(edges * unit, dtype, 200), neighbours((binades + 0.5) * unit, dtype, 1)]
        values += [rng.uniform(edge - 2, edge + 2, count // 4) * unit for edge in edges]
    if name in ("log", "log2", "log10"):
        values += [1 + rng.uniform(-1, 1, count) * 2 ** rng.uniform(-info.nmant, 0, count)]
        # Where the result crosses a power of two, its ULP changes.
        base = {"log": np.e, "log2": 2, "log10": 10}[name]
        values += [neighbours(base ** np.outer([-1, 1], 2.0 ** np.arange(-20, 10)).ravel(), dtype, 50)]
    if name in ("sin", "cos", "tan"):
        values += [neighbours(_near_multiples_of_half_pi(dtype), dtype, 1), 2 ** rng.uniform(0, 40, count)]
        values += [neighbours(np.arange(2000) * np.pi / 4, dtype, 1)]
    return values


def _pairs(name, dtype, rng, count):
    info = np.finfo(dtype)
    pairs = [
        np.array(list(itertools.product(special_values(dtype), repeat=2))).T,
        (any_bits(dtype, rng, count), any_bits(dtype, rng, count)),
        rng.uniform(-4, 4, (2, count)),
        rng.integers(-30, 31, (2, count // 4)),
    ]
    if name == "pow":
        # Results all over the range, and just past it. The logarithm is hardest at sqrt(2) and sqrt(1/2).
        near_one = 1 + rng.uniform(-1, 1, count) * 2 ** rng.uniform(-info.nmant, 0, count)
        for base in (abs(any_bits(dtype, rng, count)), rng.uniform(0.68, 1.45, count), near_one):
            base = base.astype(dtype)
            power = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 2, count) / np.log2(base)
            pairs += [(base, power), (-base, np.rint(power))]
    else:
        # Quotients that are whole or nearly, small and large, at every scale.
        for divisor in (any_bits(dtype, rng, count), rng.uniform(-4, 4, count).astype(dtype)):
            pairs += [(divisor * np.rint(2 ** rng.uniform(0, info.nmant + 4, count)), divisor)]
            pairs += [(divisor * rng.uniform(-2, 2, count), divisor)]
    return pairs


def _all_values(dtype):
    """The value of each of the 65,536 patterns, as float32."""
    bits = np.arange(1 << 16, dtype=np.uint32)
    return bits.astype(np.uint16).view(np.float16).astype(np.float32) if dtype == "float16" else (bits << 16).view("f4")


def widening_case(source):
    """Every float16 or bfloat16 as uint16 bits, and its value as float32."""
    return np.arange(1 << 16).astype(np.uint16), _all_values(source)


def narrowing_case(source, target):
    """Inputs at and around every tie of float16 or bfloat16, and their rounded values, as float32."""
    values = _all_values(target)[: 1 << 15]
    finite = values[np.isfinite(values)].astype(np.float64)
    steps = np.append(finite, 2 * finite[-1] - finite[-2])  # the last stands for infinity
    ties = (steps[:-1] + steps[1:]) / 2
    others = [finite, special_values(source), any_bits(source, np.random.default_rng(0), 50_000)]
    inputs = np.concatenate([neighbours(ties, source, 1), *others], dtype=source)
    down, up = (np.searchsorted(ties, abs(inputs), side) for side in ("left", "right"))
    rounded = np.copysign(values[np.where(down % 2, up, down)], np.where(np.signbit(inputs), -1, 1))
    return inputs, np.where(np.isnan(inputs), np.nan, rounded).astype(np.float32)
