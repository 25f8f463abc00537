import pytest

from tests.support.filters import PICTURE, RULES, inputs_for, load_rolled, spec
from tests.support.schedules import assert_right

SPECS = {
    rule: spec(
        {"a": "uint8[H, W]", "w": "int8[K]"},
        f"b[y, x] +=! a[y, x + k] * w[k - 1] {PICTURE}, k in K + 2",
        edges=rule,
        sizes={"K": 3},
    )
    for rule in RULES[::2]
}


@pytest.mark.slow
def test_a_short_row_may_have_its_typical_length_or_another(tmp_path):
    with load_rolled(tmp_path, SPECS) as functions:
        for name, text in SPECS.items():
            for length in (0, 3, 4):
                assert_right(functions[name], text, inputs_for(text, 9, 45, K=length))
