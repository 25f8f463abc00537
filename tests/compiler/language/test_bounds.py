"""Indices with no edge rule: proved, refused before the call runs, or caught as it does."""

import itertools

import numpy as np
import pytest

import aotpack
from aotpack.compiler.ir.expr import alarms
from tests.support.schedules import load, programs_of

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
# Likewise, from the sizes and the param.
BY_PARAM = {
    "b[i] = a[i + shift] where i in M": lambda m, shift: [i + shift for i in range(m)],
    "b[i] = a[2 + i * shift] where i in M": lambda m, shift: [2 + i * shift for i in range(m)],
    "b[i] = a[(i - shift) // 2] where i in M": lambda m, shift: [(i - shift) // 2 for i in range(m)],
    "b[i] = a[i + shift] if shift > 0 else 0 where i in M": lambda m, shift: range(shift, shift + m * (shift > 0)),
    "b[i] = a[int32(i * 0.5 * shift)] where i in M": lambda m, shift: [int(i * 0.5 * shift) for i in range(m)],
}
PROVED_OF_DATA = [
    "b[i] = a[like[i] % N]",
    "b[i] = a[clamp(like[i], 0, N - 1)]",
    "b[i] = a[like[i]] if 0 <= like[i] < N else 0",
    "level[i] = uint8(like[i]) // 16; t[k] = k where k in 16; b[i] = t[level[i]]",
]
# Each with a good `like`, its result, and a bad one. `a` is 10, 11, 12.
WATCHED = {
    "b[i] = a[like[i]]": ([2, 0], [12, 10], [2, 3]),
    "b[i] = a[like[i] - 1]": ([3, 1], [12, 10], [3, 0]),
    "b[i] = a[i + 1] if like[i] > 0 else -1 where i in M": ([1, 1, 0], [11, 12, -1], [0, 0, 1]),
    "b[] +=! a[like[i]]": ([1] * 999 + [2], 11001, [1] * 999 + [-(2**31)]),
    "at[i] = i + like[0] where i in 2; b[i] = a[at[i]]": ([1], [11, 12], [2]),
}
SCATTER = "inputs: {like: 'int32[M]'}\noutputs: {b: 'int32[3]'}\ncompute: b[like[i]] +=. 1\n"
SCATTERED = {"drop": [1, 0, 1], "zero": [1, 0, 1], "clamp": [2, 0, 3], "wrap": [2, 1, 2]}


def spec(statement):
    return f"{INPUTS}params: {{shift: {{dtype: int32, default: 1}}}}\ncompute: {statement}\n"


@pytest.fixture(scope="module", params=["sim", pytest.param("cpu", marks=pytest.mark.slow)])
def functions(request, tmp_path_factory):
    statements = [*CHECKED, *BY_PARAM, *WATCHED]
    specs = {f"f{number}": spec(statement) for number, statement in enumerate(statements)}
    scatters = {"scatter": SCATTER} | {rule: f"{SCATTER}edges: {{b: {rule}}}" for rule in SCATTERED}
    with load(tmp_path_factory.mktemp("bounds"), specs | scatters, request.param) as library:
        yield {key: library[name] for key, name in zip([*statements, *scatters], specs | scatters, strict=True)}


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


@pytest.mark.parametrize("statement", PROVED_OF_DATA)
def test_an_index_from_data_that_is_proved_has_no_alarm(tmp_path, statement):
    (program,) = programs_of(tmp_path, "f", spec(statement))
    assert not any(alarms(equation.value) for equation in program.equations)


@pytest.mark.parametrize("statement", BY_PARAM)
def test_an_index_made_of_params_is_refused_before_anything_is_written(functions, statement):
    for n, m, shift in itertools.product(range(6), range(5), range(-2, 4)):
        arguments, b = (np.zeros(n, np.int32), np.zeros(m, np.int32)), np.full(m, 7, np.int32)
        if all(0 <= index < n for index in BY_PARAM[statement](m, shift)):
            assert not functions[statement](*arguments, shift=shift).any()
            continue
        with pytest.raises(aotpack.ArgumentError, match=r"'a' is read at index -?\d+ of axis 0"):
            functions[statement](*arguments, shift=shift, out=b)
        assert (b == 7).all()


@pytest.mark.parametrize("statement", WATCHED)
def test_an_index_from_data_fails_only_the_call_in_which_it_is_out_of_range(functions, statement):
    a, (good, expected, bad) = np.int32([10, 11, 12]), WATCHED[statement]
    with pytest.raises(aotpack.ArgumentError, match="'a' is read at an index outside its axis 0"):
        functions[statement](a, np.int32(bad))
    assert functions[statement](a, np.int32(good)).tolist() == expected


@pytest.mark.parametrize("statement", list(WATCHED)[:3:2])
def test_a_gather_from_an_empty_tensor_fails_unless_it_reads_nothing(functions, statement):
    with pytest.raises(aotpack.ArgumentError, match="'a' is read"):
        functions[statement](np.int32([]), np.int32([1]))
    assert functions[statement](np.int32([]), np.int32([])).size == 0


@pytest.mark.parametrize("copies", [1, 1000])  # the second is counted in shared memory
def test_a_scatter_out_of_range_follows_its_rule_or_fails(functions, copies):
    like = np.int32([-1, 0, 2, 3, 4] * copies)
    with pytest.raises(aotpack.ArgumentError, match="'b' is written at an index outside its axis 0"):
        functions["scatter"](like)
    assert functions["scatter"](like % 3).tolist() == np.bincount(like % 3).tolist()
    for rule, counts in SCATTERED.items():
        assert functions[rule](like).tolist() == [count * copies for count in counts]
