import re

import pytest

from tests.compiler.tuning.sample import SPEC, cli, write_spec

SCATTER = """\
inputs: {a: "float32[N]", at: "int32[N]"}
compute: t[at[i]] =. a[i]
outputs: {t: "float32[N]"}
"""


def saved(folder, text):
    return cli("save", write_spec(folder, text), "-o", folder / "kernel.cpp")


def test_save_has_a_line_for_each_kernel_with_the_summary_above_it(tmp_path):
    lines = re.findall(r"^  (\w+) +(.*)$", saved(tmp_path, SPEC), re.M)
    source = (tmp_path / "kernel.cpp").read_text()
    assert len(lines) == source.count('extern "C" __global__') > 0
    for name, summary in lines:
        assert re.search(rf'{re.escape(summary[-12:])}\nextern "C" .* void triple_{name}', source)


def test_save_warns_of_a_large_statement_on_the_plain_schedule(tmp_path):
    output = saved(tmp_path, SCATTER + "sizes: {N: 5000000}")
    assert "warning: triple: no fast schedule fits 't', which takes 5,000,000 steps" in output
    assert "\n  t[at[i]] =. a[i]" in output


@pytest.mark.parametrize("text", [SCATTER, SCATTER + "sizes: {N: 1000}", SPEC.replace("20000", "5000000")])
def test_small_statements_unknown_sizes_and_plain_fallbacks_get_no_warning(tmp_path, text):
    assert "warning" not in saved(tmp_path, text)
