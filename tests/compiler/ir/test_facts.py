"""The prover, the intervals and the simplifier against brute force, on small ranges."""

import itertools
import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Var
from aotpack.compiler.ir.facts import Facts
from aotpack.compiler.ir.simplify import simplify

N, I, K = Var("N"), Var("i"), Var("k")  # noqa: E741
FACTS = Facts.about([N]).within([Axis(I, build.const(0), N), Axis(K, build.const(-2), build.const(3))])
POINTS = [{N: n, I: i, K: k} for n, k in itertools.product(range(1, 7), range(-2, 3)) for i in range(n)]
MEANINGS = {
    "wrap_add": operator.add,
    "wrap_sub": operator.sub,
    "wrap_mul": operator.mul,
    "floor_div": lambda a, b: a // b if b else 0,
    "floor_mod": lambda a, b: a % b if b else 0,
    "min": min,
    "max": max,
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
}


def trees(names, operands):
    return st.tuples(st.sampled_from(names), operands, operands)


INDICES = st.recursive(
    st.sampled_from([N, I, K]) | st.integers(-4, 4), lambda inner: trees(list(MEANINGS)[:7], inner), max_leaves=6
)
CLAIMS = trees(list(MEANINGS)[7:], INDICES)


def expression(tree):
    if isinstance(tree, tuple):
        return build.op(tree[0], expression(tree[1]), expression(tree[2]))
    return build.const(tree) if isinstance(tree, int) else tree


def value(tree, point):
    if isinstance(tree, tuple):
        return MEANINGS[tree[0]](value(tree[1], point), value(tree[2], point))
    return point.get(tree, tree)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(INDICES)
def test_simplified_index_keeps_its_values_and_lies_in_its_interval(tree):
    simple = simplify(expression(tree), FACTS)
    low, high = FACTS.intervals.of(simple)
    for point in POINTS:
        found = build.integer(build.substitute(simple, {var: build.const(at) for var, at in point.items()}))
        assert low <= found == value(tree, point) <= high


@settings(max_examples=400, derandomize=True, deadline=None)
@given(CLAIMS, CLAIMS)
def test_what_is_proved_under_a_condition_is_true_wherever_it_holds(condition, claim):
    facts = FACTS.assuming(simplify(expression(condition), FACTS))
    truths = {value(claim, point) for point in POINTS if value(condition, point)}
    known = simplify(expression(claim), facts)
    assert truths <= ({known.value} if known in (build.TRUE, build.FALSE) else {True, False})
    assert not (facts.proves(expression(claim)) and False in truths)


def test_prover_uses_conditions_and_rounds_as_integers_do():
    odd = build.add(build.mul(2, I), 1)
    assert FACTS.assuming(build.less(I, build.op("floor_div", N, 2))).proves(build.less(odd, N))
    assert not FACTS.assuming(build.at_most(I, build.op("floor_div", N, 2))).proves(build.less(odd, N))
