import pytest

from tests.support.filters import launched, spec

SOFTMAX = (
    "top[y] >=! a[y, x]",
    "weight[y, x] = exp(a[y, x] - top[y])",
    "total[y] +=! weight[y, x]",
    "b[y, x] = weight[y, x] / total[y]",
)


@pytest.mark.parametrize("place", range(len(SOFTMAX) + 1))
@pytest.mark.parametrize("unrelated", ["other[k] = 2 * c[k, 0]", "other[k] +=! c[k, l]"])
def test_an_unrelated_statement_splits_no_softmax(tmp_path, unrelated, place):
    inputs = {"a": "float32[H, W]", "c": "float32[OH, OW]"}
    kernels = launched(tmp_path, spec(inputs, *SOFTMAX[:place], unrelated, *SOFTMAX[place:], outputs=["b", "other"]))
    assert [name for name in kernels if not name.startswith("other_")] == launched(tmp_path, spec(inputs, *SOFTMAX))
