"""The deepest programs that the limits allow are saved within Python's usual recursion limit, which is left alone."""

import sys

import pytest

from aotpack.compiler.translating import generate

HEAD = "inputs: {a: 'float32[H, W]', k: 'int32[H, W]'}\nparams: {p: 1.5}\nedges: {a: clamp}\ncompute: |\n"


def nested(form, count, core):
    for number in range(count):
        core = form.format(core, n=number)
    return core


DEEP = {
    "calls": f"b[y, x] = {nested('sin({})', 248, 'a[y, x]')}",
    "brackets": f"b[y, x] = {nested('-({})', 123, 'k[y, x]')}",
    "terms": f"b[y, x] = {nested('{} + a[y, x] * {n}', 245, 'a[y, x]')}",
    "params": f"b[y, x] = a[y, x] * ({nested('{} * p', 245, 'p')})",
    "choices": f"b[y, x] = {nested('exp(a[y, x] + {n}) ** 2 if k[y, x] == {n} else {}', 230, '0')}",
    "conditions": f"b[y, x] = {nested('{} and k[y, x] != {n}', 240, 'x < W - 1')}",
    "index": f"b[y, x] = k[y, {nested('({} ^ {n})', 120, 'k[y, x]')}]",
    "factors": f"b[y, x] +=! {nested('{} * p', 245, 'a[y, j] * a[x, j]')}",
    "sum": f"b[y, x] +=! {nested('{} * k[y, j]', 240, 'int64(i)')} where x in W, i in 2, j in 3",
    "inlined": "t0[y, x] = a[y, x]\n  "
    + "\n  ".join(f"t{n + 1}[y, x] = {nested('sin({})', 190, f't{n}[y, x]')}" for n in range(4)),
}
ANTARES = {
    "antares_sum": nested("{} + a[N]", 240, "a[N]"),
    "antares_methods": nested("{}.call(`sin`)", 240, "a[N]"),
}


@pytest.fixture(autouse=True)
def usual_limit(monkeypatch):
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    with monkeypatch.context() as patch:
        patch.delattr(sys, "setrecursionlimit")
        yield
    sys.setrecursionlimit(before)


@pytest.mark.slow
@pytest.mark.parametrize("name", DEEP)
def test_a_deep_spec_is_saved(tmp_path, name):
    (tmp_path / "f.yaml").write_text(f"{HEAD}  {DEEP[name]}\n")
    assert "__global__" in generate([tmp_path / "f.yaml"])


@pytest.mark.parametrize("name", ANTARES)
def test_a_deep_program_of_antares_is_saved(tmp_path, name):
    (tmp_path / "f.antares").write_text(f'- einstein_v2("b[N] = {ANTARES[name]}", {{"a": "float32[8]"}})')
    assert "__global__" in generate([tmp_path / "f.antares"])
