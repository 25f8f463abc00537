import numpy as np
import pytest
import yaml

from tests.support.oracle import evaluate
from tests.support.respelling import UNRELATED, respell
from tests.support.schedules import programs_of
from tests.support.workloads import WORKLOADS, small_call


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_respelling_is_a_valid_spec_with_the_same_results(tmp_path, name):
    inputs, sizes = small_call(name)
    wanted = evaluate(WORKLOADS[name], inputs, sizes=sizes)
    for seed in range(2):
        text = respell(WORKLOADS[name], f"{name} {seed}")
        assert [each.name for each in programs_of(tmp_path, "f", text)[0].outputs] == [*wanted, UNRELATED]
        found = evaluate(text, inputs, sizes=sizes)
        for output, right in wanted.items():
            assert found[output].dtype == right.dtype
            size = np.abs(right.astype(float)).max()
            allowed = 1 if right.dtype.kind == "u" else size * {"float16": 2e-3}.get(right.dtype.name, 1e-4)
            np.testing.assert_allclose(found[output].astype(float), right, rtol=0, atol=allowed, err_msg=text)


def test_seeds_repeat_and_between_them_make_every_kind_of_change():
    texts = [yaml.safe_load(respell(WORKLOADS["softmax"], seed))["compute"] for seed in range(30)]
    assert yaml.safe_load(respell(WORKLOADS["softmax"], 0))["compute"] == texts[0]
    assert any("e[i, j]" not in text for text in texts)
    assert any("e_part[i, j] = a[i, j] - top[i]" in text for text in texts)
    assert any("a[i, j - 3] where i in R, j in range(3, C + 3)" in text for text in texts)
    assert any(UNRELATED in line for text in texts for line in text.splitlines()[1:-1])
    products = "".join(respell(WORKLOADS["matmul"], seed) for seed in range(30))
    assert "a[i, k] * b[k, j]" in products and "b[k, j] * a[i, k]" in products
