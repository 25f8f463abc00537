"""Edge rules on inputs and on intermediates, and reads that have none."""

import numpy as np
import pytest

from tests.support.filters import PICTURE, RULES, assert_right_at, inputs_for, launched, load_rolled, spec
from tests.support.schedules import assert_right

pytestmark = pytest.mark.slow

# A row filter's rule for its rows can go to its input. Along the rows, that would give another value.
ROWS = f"rows[y, x] +=! a[y, x + k - 2] * (k + 1) {PICTURE}, k in 5"
READERS = {"passed": "rows[y + k - 1, x]", "copied": "rows[y + k - 1, x + 2 * k - 3]"}
TWO_PASSES = {
    f"{how}_{rule}": spec(
        "int16[H, W]", ROWS, f"b[y, x] +=! {read} * (3 - k) {PICTURE}, k in 3", edges={"a": other, "rows": rule}
    )
    for how, read in READERS.items()
    for rule, other in zip(RULES, (*RULES[1:], RULES[0]), strict=True)
}
SHIFTS = {
    f"{rule}_{dtype}": spec(
        "uint8[H, W]",
        f"b[y, x] = a[y + s, x - s] + a[y, x + 1] {PICTURE}",
        edges=rule,
        params={"s": {"dtype": dtype, "default": 1}},
    )
    for rule, dtype in [("reflect", "int64"), ("wrap", "int64"), ("symmetric", "int32"), ("zero", "int32")]
}
# A tile computes these at points outside the picture too, where `x % 3` could be negative.
BEYOND = {
    rule: spec(
        {"a": "uint8[H, W]", "tint": "int16[3, 7]"},
        f"rows[y, x] +=! a[y, x + k] * tint[y % 3, x % 7] * steps[x * x * x % 3] {PICTURE}, k in 3",
        f"b[y, x] +=! rows[y - i, x - j] {PICTURE}, i in 3, j in 3",
        edges={"a": "clamp", "rows": rule},
        constants={"steps": [1, 5, 9]},
    )
    for rule in ("zero", "reflect")
}
BY_A_SIZE = spec(
    {"a": "uint8[H, W]", "c": "uint8[K]"}, f"b[y, x] = a[y, x + K - 1] + a[y + 1, x + K] {PICTURE}", edges="zero"
)
PLACES = {"a": "uint8[H, W]", "row": "int32[H, W]"}
UNRULED = {
    "gather": spec(PLACES, "b[y, x] = a[row[y, x], x] + (a[y - 1, x] if y > 0 else 0)"),
    "guarded": spec(PLACES, "b[y, x] = (a[row[y, x], x - 1] if x - 1 >= 0 else 0) + (a[y - 1, x] if y > 0 else 0)"),
    "in_a_guard": spec(PLACES, "b[y, x] = a[y, x - 1] if x - 1 >= 0 and a[row[y, x], x] > 9 else 0"),
}


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    with load_rolled(
        tmp_path_factory.mktemp("edges"), TWO_PASSES | SHIFTS | UNRULED | BEYOND | {"sized": BY_A_SIZE}
    ) as loaded:
        yield loaded


@pytest.mark.parametrize("name", TWO_PASSES)
def test_an_intermediate_follows_its_own_rule(functions, tmp_path, name):
    if name != "copied_wrap":  # which needs the far side of the picture
        assert len(launched(tmp_path, TWO_PASSES[name])) == 1
    assert_right_at(functions[name], TWO_PASSES[name])


@pytest.mark.parametrize("name", SHIFTS)
@pytest.mark.parametrize("shift", [0, -3, 11, 50, -1000, 2**28, 2**31 - 1])
def test_a_rule_holds_however_far_out(functions, name, shift):
    assert_right_at(functions[name], SHIFTS[name], [(12, 22), (3, 70)], s=shift)


@pytest.mark.parametrize("name", BEYOND)
def test_points_outside_the_picture_read_nothing_outside_a_table(functions, tmp_path, name):
    assert len(launched(tmp_path, BEYOND[name])) == 1
    assert_right_at(functions[name], BEYOND[name])


@pytest.mark.parametrize("size", [0, 1, 30])
def test_a_size_of_an_unread_tensor_may_be_zero(functions, size):
    assert_right(functions.sized, BY_A_SIZE, inputs_for(BY_A_SIZE, 9, 70, K=size))


@pytest.mark.parametrize("name", UNRULED)
def test_only_a_read_that_is_made_raises_an_alarm(functions, tmp_path, name):
    assert launched(tmp_path, UNRULED[name]) == ["b_tiles"]
    inputs = inputs_for(UNRULED[name], 13, 37)
    inputs["row"] %= 13
    inputs["row"][:, 0] = 0 if name == "gather" else -1
    assert_right(functions[name], UNRULED[name], inputs)
    for place, row in [(np.s_[12, 36], 13), (np.s_[0, 1], -1)]:
        rows = inputs["row"].copy()
        rows[place] = row
        with pytest.raises(ValueError, match="'a' is "):
            functions[name](inputs["a"], rows)
