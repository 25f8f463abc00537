import itertools
import random

import pytest

from aotpack.compiler.costs.instructions import instructions
from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Op, Var
from aotpack.compiler.ir.operations import OPERATIONS
from aotpack.compiler.language.operators import FUNCTIONS
from aotpack.errors import InternalError
from aotpack.interface.dtypes import DType
from aotpack.targets.machines import all_machines


@pytest.mark.parametrize("name", [name for name, row in OPERATIONS.items() if row.exact and row.range])
def test_a_range_holds_every_result(name):
    row, rng = OPERATIONS[name], random.Random(name)
    for _ in range(300):
        ends = [tuple(sorted(rng.choices(range(-9, 10), k=2))) for _ in row.signature.split("->")[0].split()]
        if found := row.range(*ends):
            points = itertools.product(*(range(low, high + 1) for low, high in ends))
            assert all(found[0] <= row.exact(*point) <= found[1] for point in points), ends


def test_what_the_table_says_of_order_and_opposites_holds():
    for row, (a, b) in itertools.product(OPERATIONS.values(), [(3, 5), (5, 3), (4, 4), (-7, 2)]):
        assert not row.commutes or row.exact(a, b) == row.exact(b, a)
        assert not row.opposite or row.exact(a, b) != OPERATIONS[row.opposite].exact(a, b)


def test_the_languages_functions_have_rows_and_every_machine_has_their_pipes():
    for name in FUNCTIONS.keys() - {"const", "clamp"}:
        assert OPERATIONS[name].signature.index("->") == 2 * FUNCTIONS[name]
    pipes = {cost.pipe for row in OPERATIONS.values() for cost in (row.cost, row.float_cost)}
    assert all(pipes <= machine.rates.keys() for machine in all_machines())


def test_a_cost_follows_the_type_and_the_divisor():
    x, wide, n = Var("x", DType.FLOAT32), Var("wide", DType.FLOAT64), Var("n", DType.INT32)
    assert instructions(build.mul(x, x)) == {"float": 1}
    assert instructions(build.mul(wide, wide)) == {"double": 1}
    assert instructions(build.op("exp", x))["special"] == 1
    assert instructions(build.convert(n, DType.FLOAT32)) == {"integer": 1}
    assert instructions(build.convert(x, DType.INT32)) == {"convert": 1}
    assert instructions(build.int64(n)) == {}
    assert instructions(build.quotient(n, 3))["integer"] < instructions(build.quotient(3, n))["integer"]


def test_an_operation_with_no_row_is_a_fault():
    with pytest.raises(InternalError, match="no operation 'cube'"):
        instructions(Op("cube", (), DType.INT32))
