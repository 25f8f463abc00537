"""A program of Antares gets the kernels that the same spec would."""

import pytest

from aotpack.compiler.translating import read_function, translate
from aotpack.compiler.tuning.files import key_of
from tests.compiler.antares.programs import envelope, write

PAIRS = {
    "matmul": ("o[N, M] +=! x[N, K] * y[K, M]", "o[n, m] +=! x[n, k] * y[k, m]", "float32"),
    "tensor_cores": ("o[N, M] +=! x[N, K] * y[K, M]", "o[n, m] +=! x[n, k] * y[k, m]", "float16"),
    "transpose": ("o[N, M] = x[M, N]", "o[n, m] = x[m, n]", "float32"),
    "softmax": (
        "t[N] >=! x[N, C]; u[N] +=! (x[N, C] - t[N]).call(`exp`); o[N, C] = (x[N, C] - t[N]).call(`exp`) / u[N]",
        "t[n] >=! x[n, c]; u[n] +=! exp(x[n, c] - t[n]); o[n, c] = exp(x[n, c] - t[n]) / u[n]",
        "float32",
    ),
    "window": (
        "o[N, C] +=! x[N, C + K - 1].when([C + K >= 1, C + K < 1025], 0.0) where C in 1024, K in 3",
        "o[n, c] +=! x[n, c + k - 1] if 1 <= c + k < 1025 else 0 where c in 1024, k in 3",
        "float32",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_both_front_ends_reach_the_same_schedule(tmp_path, name):
    theirs, ours, dtype = PAIRS[name]
    tensor = f"{dtype}[1024, 1024]"
    (tmp_path / "ours.yaml").write_text(f'inputs: {{x: "{tensor}", y: "{tensor}"}}\ncompute: "{ours}"\n')
    specs = [*write(tmp_path, {name: envelope(theirs, x=tensor, y=tensor)}), tmp_path / "ours.yaml"]
    first, second = ([line.split()[0] for line in translate([spec]).kernels if line[0] == " "] for spec in specs)
    assert first == second and first != ["o_plain"]


def test_a_tuning_file_is_tied_to_the_program_and_not_to_its_layout(tmp_path):
    def key(statements):
        (path,) = write(tmp_path, {"f": envelope(statements)})
        return key_of(read_function(path).variants[0], path)

    assert key("o[N] = f[N] + 1") == key("o[N]  =  f[N]+1") != key("o[N] = f[N] + 2")
