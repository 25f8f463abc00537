"""Every other test shows that the verifier passes what is right."""

from dataclasses import replace

import pytest

from aotpack.compiler import passes
from aotpack.compiler.ir import build, loops
from aotpack.compiler.ir.expr import Axis, Buffer, Fold, Load, Op, Read, Reduce, Var
from aotpack.compiler.ir.loops import Assign, For, If, Let
from aotpack.compiler.ir.notation import dump
from aotpack.compiler.ir.verifier import verify_body, verify_equations
from aotpack.errors import InternalError
from aotpack.interface.dtypes import DType
from tests.support.schedules import programs_of
from tests.support.specs import spec

F32 = DType.FLOAT32
ZERO, ONE, HALF = build.const(0), build.const(1), build.const(0.5, F32)
N, X, A = Var("n"), Var("x", F32), Buffer("a", F32)


@pytest.fixture
def program(tmp_path):
    compute = "top[i] >=! a[i, j]; b[i, j] = exp(a[i, j] - top[i]) if j > 0 else -(a[i, j] + 1)"
    return programs_of(tmp_path, "f", spec("a: float32[R, C]", compute))[0]


def test_a_dump_reads_as_the_spec_does(program):
    assert dump(program.equations).splitlines() == [
        "top: float32[R] for i in R",
        "  top[i] = max(a[i, j] for j in C)",
        "b: float32[R, C] for i in R, j in C",
        "  b[i, j] = exp(a[i, j] - top[i]) if j > 0 else -(a[i, j] + 1.0)",
    ]


def test_a_dump_is_linear_in_a_shared_graph(program):
    value = program.equations[1].value
    for _ in range(100):
        value = build.mul(value, value)
    assert len(dump([replace(program.equations[1], value=value)])) < 10_000


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda a, i: ONE, "int64 stands for float32"),
        (lambda a, i: Op("add", (HALF, i), F32), "add is T T -> T, and can't be float32 int64 -> float32"),
        (lambda a, i: Op("exp", (HALF, HALF), F32), "exp is T -> T"),
        (lambda a, i: Op("bit_and", (HALF, HALF), F32), "bit_and is"),
        (lambda a, i: Read(a, (i,)), "'a' has 2 axes"),
        (lambda a, i: Read(a, (i, HALF)), "float32 stands for int64"),
        (lambda a, i: Read(a, (i, Op("convert", (HALF,), DType.INT64))), "convert is"),
        (lambda a, i: Read(a, (i, N)), "'n' isn't defined"),
        (
            lambda a, i: build.add(Reduce(Fold.SUM, (Axis(N, ZERO, ONE),), Read(a, (i, N))), Read(a, (i, N))),
            "'n' isn't",
        ),
        (lambda a, i: Load(A, i), "it has a load"),
    ],
)
def test_a_wrong_value_is_caught(program, value, message):
    top, b = program.equations
    with pytest.raises(InternalError, match=message):
        verify_equations([replace(top, value=value(program.inputs[0], top.indices[0])), b], program)


@pytest.mark.parametrize(
    ("order", "message"), [((1, 0), "'top' is read before"), ((0, 0, 1), "twice"), ((0,), "'b' is never defined")]
)
def test_a_wrong_order_is_caught(program, order, message):
    with pytest.raises(InternalError, match=message):
        verify_equations([program.equations[at] for at in order], program)


def launch(*body):
    return loops.Launch(loops.Kernel("k", (), 64, body), ONE)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([Let(X, ONE)], "int64 stands for float32"),
        ([Let(X, Load(A, ZERO))], "'a' isn't defined"),
        ([If(build.TRUE, (Let(N, ONE),)), loops.Scratch(A, N)], "'n' isn't defined"),
        ([For(N, ZERO, ONE, build.add(N, 1), ()), loops.Scratch(A, N)], "'n' isn't defined"),
        ([For(N, None, ONE, build.add(N, 1), ())], "'n' isn't defined"),
        ([If(ONE, ())], "int64 stands for bool"),
        ([Let(X, HALF), Assign(X, HALF)], "only for reading"),
        ([loops.BindTensor(A, 0, writable=False), launch(Assign(Load(A, ZERO), HALF))], "only for reading"),
        ([Let(X, HALF, mutable=True), launch(Assign(X, HALF))], "only for reading"),
        ([launch(Let(N, ONE)), launch(Let(Var("m"), N))], "'n' isn't defined"),
        ([launch(loops.Scratch(A, ONE))], "a kernel has a Scratch"),
        ([loops.Barrier()], "the host has a Barrier"),
        ([Let(X, Reduce(Fold.SUM, (), HALF))], "never lowered"),
    ],
)
def test_wrong_loops_are_caught(body, message):
    with pytest.raises(InternalError, match=message):
        verify_body(tuple(body))


def test_the_tests_verify_whatever_they_lower(program):
    with pytest.raises(InternalError, match="read before"):
        passes.lower(replace(program, equations=program.equations[::-1]))
    with pytest.raises(InternalError, match="a Barrier"):
        replace(passes.lower(program), plan=(loops.Barrier(),))
