"""No text gives a traceback. AOTPACK_TEST_FUZZ multiplies the number of tries."""

import contextlib
import os
import random
import re
from pathlib import Path

import pytest

from aotpack.compiler.antares.kernel_files import device_source, read_kernel_file
from aotpack.compiler.antares.translate import translate
from aotpack.compiler.codegen.source import emit
from aotpack.compiler.ir.function import Function
from aotpack.compiler.language.source import Source
from aotpack.compiler.passes import lower
from aotpack.errors import Error
from tests.compiler.antares.programs import CASES, INPUTS, envelope

pytestmark = pytest.mark.slow

EFFORT = int(os.environ.get("AOTPACK_TEST_FUZZ", "1"))
SEEDS = [case["compute_v1"] for case in CASES] + [
    '- H, W = 2, 4; s = f"{H:d}"; W *= 1; einstein_v2(f"o[N] >=! x[N, C].when([C < {s}], 0.0, merge_op=`any`)", '
    'input_dict={"x": {"dtype": "float32", "shape": ["L:2", W]}}, func_name="g") ## @: plan/default',
    envelope("t[N] = const(1, a.dtype()) + f.val(0); data[ix[N] + t[N]] +=. f_op(`max`, f[N], 1) where N in M:8"),
    envelope("o[N] = f[N].call(`g`, [a[N]], dtype=`int8`)", 'defines={"g(x, i)": "x > 1.f ? (int)x % 3 : -expf(~i)"}'),
]
WORDS = [
    *re.split(
        " ", "[ ] ( ) { } , ; : . = =. +=. +=! ` \" ' \\ # * ** // % - ~ & < << ! @ 0 1 -1 1e999 0.5 2**40 2**70"
    ),
    *re.split(" ", "N K a f o None True where in if else and not lambda val dtype when cast call alter const [] {}"),
    *("\n", " ", "\0", "é", "\udc80", "`bool`", "`float16`", "uint64", "L:3", "f'", "b''", "1j", "..."),
]
VECTORS = [name for name, array in INPUTS.items() if array.shape == (8,)]
TYPES = ["bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "uint64", "float16", "bfloat16", "float64"]


def mutated(rng, text):
    tokens = re.findall(r"\w+|.", text, re.S)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        tokens[at : at + rng.choice([0, 1, 1, 3])] = [rng.choice(rng.choice([WORDS, tokens, [""]]))]
    return "".join(tokens)


def expression(rng, depth):
    if depth == 0:
        leaves = ["N", "K", "N.val()", "0", "3", "-2", "0.5", "2**31", "alter(`p:2`)", "x[N]"]
        return rng.choice([*leaves, *(f"{name}[N]" for name in VECTORS)])
    x, y, z = (f"const({expression(rng, rng.randrange(depth))})" for _ in range(3))
    symbol = rng.choice(["+", "-", "*", "/", "%", "<<", ">>", "<", "==", "&", "|", "**", "and"])
    function = rng.choice(["exp", "floor", "abs", "remainder", "isnan", "round", "sinh"])
    forms = [f"({x} {symbol} {y})"] * 4 + [f"{rng.choice('-~')}{x}", f"{x}.cast(`{rng.choice(TYPES)}`)"]
    forms += [f"{x}.when({y}, {z})", f"{x}.call(`{function}`)", f"{x}.call(`max`, {y})", f"f[{x}.cast(`int32`) % 8]"]
    return rng.choice([*forms, f"a[{x}]"])


def is_accepted(text):
    """Through to the source's text, where the front end takes it."""
    try:
        program = translate(Source(Path("COMPUTE_V1"), text), "f")
    except Error as error:
        return not str(error)
    except Exception as problem:
        raise AssertionError(ascii(text)) from problem
    try:
        return bool(emit([Function((lower(program),))]).alone)
    except Exception as problem:
        raise AssertionError(ascii(text)) from problem


def test_mutated_programs_are_accepted_or_refused():
    rng = random.Random(1)
    accepted = [is_accepted(mutated(rng, rng.choice(SEEDS + SEEDS[-3:] * 5))) for _ in range(2000 * EFFORT)]
    assert 0.01 < sum(accepted) / len(accepted) < 0.5


def test_random_expressions_are_accepted_or_refused():
    rng = random.Random(2)
    heads = ["o[N, K] =", "o[N] +=!", "o[K] >=!", "o[] *=!", "o[N] &=!", "t[ix[N]] =.", "t[K] +=."]

    def program():
        ranges = rng.choice(["N in 8, K in 3", "N in L:8, K in R:300", "N in 0, K in 1"])
        declared = {name: f"{rng.choice(TYPES)}[{rng.choice(['8', 'L:8'])}]" for name in "xt"}
        return envelope(f"{rng.choice(heads)} {expression(rng, 3)} where {ranges}", **declared)

    accepted = [is_accepted(program()) for _ in range(100 * EFFORT)]
    assert sum(accepted) / len(accepted) > 0.5


def test_mutated_kernel_files_are_read_or_refused():
    rng = random.Random(3)
    label, rest = Path(__file__).with_name("centre.cpp.txt").read_text(encoding="utf-8").split(":", 1)
    read = 0
    for _ in range(300 * EFFORT):
        data = f"{label}:{mutated(rng, rest)}".encode("utf-8", "surrogateescape")
        with contextlib.suppress(Error):
            read += bool(read_kernel_file(device_source(data, Path("k.cpp")), Path("k.cpp")).launches)
    assert 0 < read < 300 * EFFORT
