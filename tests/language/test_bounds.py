"""Reads with no edge rule: proved, refused at the call, or clamped."""

import itertools

import numpy as np
import pytest

import aotpack
from tests.scheduling.harness import load, programs_of

INPUTS = "inputs:\n  a: int32[N]\n  like: int32[M]\n"
PROVED = [
    "b[i] = a[N - 1 - i] where i in N",
    "b[i] = a[i + 1] - a[i] where i in N - 1",
    "b[i] = a[i // 2] where i in 2 * N",
    "b[i] = a[i - 1] if i > 0 else 0 where i in N",
    "b[i] = 0 if i == 0 or i == N - 1 else a[i - 1] + a[i + 1] where i in N",
    "b[i] = i + 1 < N and a[i + 1] > a[i] where i in N",
    "b[i] +=! a[i + k - 1].when([i + k - 1 >= 0, i + k - 1 < N], 0) where i in N, k in 3",
    "b[i] = a[(i + 3) % N] where i in N",
    "b[i] = a[min(i + 2, N - 1)] where i in N",
    "b[i] +=! a[2 * i + k] where i in N // 2, k in 2",
]
# Each with the indices that it reads, as Python computes them.
CHECKED = {
    "b[i] = a[i] where i in M": lambda n, m: range(m),
    "b[i] = a[2 * i + 1] where i in M": lambda n, m: [2 * i + 1 for i in range(m)],
    "b[i] = a[M - 1 - i] where i in N": lambda n, m: [m - 1 - i for i in range(n)],
    "b[i, j] = a[i * M + j] where i in 2, j in M": lambda n, m: range(2 * m),
    "b[i] = a[i * i // 3] where i in M": lambda n, m: [i * i // 3 for i in range(m)],
    "b[i] = a[i % 3] where i in M": lambda n, m: [i % 3 for i in range(m)],
    "b[i] = a[i + 1] if i > 2 else 0 where i in N": lambda n, m: [i + 1 for i in range(3, n)],
    "b[i] = a[i] if i % 2 == 0 else 0 where i in M": lambda n, m: range(0, m, 2),
    "b[i] +=! a[i + k] if i + k < M else 0 where i in M, k in 3": lambda n, m: range(m),
    "b[i] = a[i - 1] if i > 0 else a[i + 1] where i in N": lambda n, m: [abs(i - 1) for i in range(n)],
}
CLAMPED = {
    "b[i] = a[like[i]]": [10, 10, 12, 12],
    "b[i] = a[i + shift] where i in M": [11, 12, 12, 12],
    "b[i] = a[i + 1] if like[i] > 0 else -1 where i in M": [-1, -1, 12, 12],
}


def spec(statement):
    return f"{INPUTS}params: {{shift: {{dtype: int32, default: 1}}}}\ncompute: {statement}\n"


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    statements = [*CHECKED, *CLAMPED]
    specs = {f"f{number}": spec(statement) for number, statement in enumerate(statements)}
    with load(tmp_path_factory.mktemp("bounds"), specs, "sim") as library:
        yield {statement: library[name] for statement, name in zip(statements, specs, strict=True)}


@pytest.mark.parametrize("statement", PROVED)
def test_safe_read_needs_no_condition(tmp_path, statement):
    (program,) = programs_of(tmp_path, "f", spec(statement))
    assert program.refusals == ()


@pytest.mark.parametrize("statement", CHECKED)
def test_call_is_refused_exactly_when_it_would_read_out_of_range(functions, statement):
    for n, m in itertools.product(range(7), repeat=2):
        arguments = np.zeros(n, np.int32), np.zeros(m, np.int32)
        outside = [index for index in CHECKED[statement](n, m) if not 0 <= index < n]
        if outside:
            reached = "|".join(map(str, outside))
            with pytest.raises(
                aotpack.ArgumentError, match=rf"'a' is read at index ({reached}) of axis 0, whose size is {n}"
            ):
                functions[statement](*arguments)
        else:
            assert not functions[statement](*arguments).any()


@pytest.mark.parametrize("statement", CLAMPED)
def test_undecidable_read_is_clamped(functions, statement):
    like = np.array([-5, 0, 2, 2**31 - 1], np.int32)
    assert functions[statement](np.array([10, 11, 12], np.int32), like).tolist() == CLAMPED[statement]


def test_gather_from_an_empty_tensor_reads_zero(functions):
    assert functions["b[i] = a[like[i]]"](np.zeros(0, np.int32), np.array([0, 3], np.int32)).tolist() == [0, 0]
