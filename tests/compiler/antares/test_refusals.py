"""What the front end refuses, and its limits."""

import json
import sys
from pathlib import Path

import pytest

from aotpack.compiler.antares.translate import translate
from aotpack.compiler.language.source import Source
from aotpack.errors import Error
from tests.compiler.antares.programs import envelope
from tests.support.tools import run

COPY = 'einstein_v2("o[N] = a[N]", {"a": "int32[8]"})'


def program_of(text):
    return translate(Source(Path("COMPUTE_V1"), text), "f")


def refusal_of(text):
    with pytest.raises(Error) as caught:
        program_of(text)
    return str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        '- N, (H, W) = 2, [3, 4]; einstein_v2("o[A, B] = x[A, B]", {"x": {"dtype": "int8", "shape": [N * H, W]}})',
        '- S = 6, 4\nT = "int" + "8"\neinstein_v2(input_dict={"x": f"{T}{[S[0], S[-1]]}"}, exprss="o[A, B] = x[A, B]")',
        '- n = 3; n <<= 1; \\\n einstein_v2(f"""\n o[A,B] = \\\n x[A,B]\n where A in {n:02d};""", {"x": "int8[9, 4]"})',
        '- einstein_v2("o[A, B] = x[A, B]", {"x": "int8[6, 4]"}, comments="é", other=None)  ## @: plan/c-cuda=tiled|x',
        '- k = 0 or 12/2 if 1 < 2 < 3 else 0; einstein_v2("o[A,B]=x[A,B]", {"x": {"dtype": "int8", "shape": (k, 4)}})',
        """'- einstein_v2("o[A, B] = x[A, B]", {"x": "int8[6, 4]"})'""",
        'einstein_v2("o[A, B] = x[A, B]", {"x": "int8[6, 4]"})',
    ],
)
def test_the_envelope_has_assignments_arithmetic_and_f_strings(text):
    (output,) = program_of(text).outputs
    assert (str(output.dtype), [size.value for size in output.shape]) == ("int8", [6, 4])


def test_an_axis_takes_its_range_from_the_inner_subscript_first():
    (output,) = program_of(envelope("o[N] = x[N, a[N]]", x="int8[20, 3]")).outputs
    assert [size.value for size in output.shape] == [8]


def test_nothing_is_executed(tmp_path):
    call = f"open({str(tmp_path / 'made')!r}, 'w')"
    for text in (f"- {call}; {COPY}", f'- x = f"{{{call}}}"; {COPY}', envelope(f"o[N] = a[N] + {call}")):
        assert "'open'" in refusal_of(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("import os", "`import` is not supported"),
        ("x = [n for n in (1, 2)]", "a comprehension is not supported"),
        ("x = lambda: 1", "`lambda` is not supported"),
        ("x = 'a'.join(['b'])", "calling 'join' is not supported"),
        ("x = ().__class__", "the attribute '__class__' is not supported"),
        ("x = '%d' % 1", "use an f-string"),
        ("x = {**{}}", "unpacking with `**`"),
        ("x, *y = 1, 2", "unpacking with `*`"),
        ("x, y = 1, 2, 3", "this takes 2 values, and is given 3"),
        ("x = 1 // 0", "by zero"),
        ("x = (-1) ** 0.5", "complex"),
        ("x = y", "'y' is not defined"),
        ("for x in (1, 2): pass", "`for` is not supported"),
        ("einstein(1)", "did you mean 'einstein_v2'?"),
        (COPY, "called twice"),
    ],
)
def test_other_python_is_refused_by_name(python, words):
    assert words in refusal_of(f"- {python}\n{COPY}")


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("", "there is no statement"),
        ("o[N] = f[N] + g[N]", "'g' is read at index 7 of axis 0, whose size is 4"),
        ("o[N] = g[N - 1].when(N < 3, 0.0) where N in 4", "guard the read with `.when`"),
        ("o[N] = g[N + 1]", "the axis 'N' has no range"),
        ("o[N] = m[N, C]", "the axis 'C' is not on the left"),
        ("o[N] = m[N]", "'m' has rank 2"),
        ("o[N, N] = g[N]", "must be distinct axes"),
        ("o[N] = dataa[N] + data[N]", "did you mean 'data'?"),
        ("o[N] = f[f[N]]", "an index must be an integer"),
        ("o[N] = a[N] ^ 1", "Antares has no '^'"),
        ("o[N] = f[N] << 1", "needs integers"),
        ("o[N] = f[N].call(`expp`)", "did you mean 'exp'?"),
        ("o[N] = f[N].call(`pow`)", "pow takes 2 arguments"),
        ("o[N] = f[N].cast(`pixel@96`)", "custom types"),
        ("o[N] = a[N].get_hash()", "the method 'get_hash' is not supported"),
        ("o[N] = f[N].when(N > 0, 0.0, merge_op=`xor`)", "`all` or `any`"),
        ("o[N] mean=! m[N, C]", "'mean=!' is not supported"),
        ("data[ix[N]] >=. f[N]", "'>=.' is not supported"),
        ("t[N] = f[N]; t[ix[N]] =. f[N]", "a scatter needs a tensor of input_dict"),
        ("data[ix[N]] =. data[N]", "it has no old contents"),
        ("o[N] = f[N] * alter(`k:1.5`) + alter(`k:2.5`)", "'k' is 2.5 here, and 1.5 elsewhere"),
    ],
)
def test_a_faulty_statement_gets_its_cause(statements, words):
    assert words in refusal_of(envelope(statements))


def test_an_error_points_into_the_variable():
    assert refusal_of('- einstein_v2("o[N] = q[N]", {})').splitlines()[:3] == [
        "COMPUTE_V1:1:23: error: 'q' is not defined",
        '    - einstein_v2("o[N] = q[N]", {})',
        "                          ^",
    ]


def test_an_error_in_an_f_string_points_into_what_it_spells():
    assert refusal_of('- n = "q"; einstein_v2(f"o[N] = {n}[N]", {})').splitlines()[:3] == [
        "COMPUTE_V1 (expanded):1:8: error: 'q' is not defined",
        "    o[N] = q[N]",
        "           ^",
    ]


def test_a_macro_that_is_no_expression_is_refused():
    text = envelope("o[N] = f[N].call(`twice`)", 'defines={"twice(x)": "({ float y = x; y + y; })"}')
    assert "the macro 'twice' has '{', which is not supported" in refusal_of(text)


MEASURE = """
import json, pathlib, re, sys
from aotpack import Error
from aotpack.compiler.translating import read_function
from tests.support.work import Work

def refusal_of(text, path=pathlib.Path(sys.argv[1]).with_suffix(".antares")):
    path.write_text(text)
    try:
        with Work() as work:
            read_function(path)
    except Error as error:
        return str(error), work.calls

results = list(map(refusal_of, json.load(open(sys.argv[1]))))
print(json.dumps([*results, 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])]))
"""
DOUBLING_MACROS = {f"m{n}(x)": f"m{n + 1}(x) + m{n + 1}(x)" for n in range(60)} | {"m60(x)": "x"}
PAST_A_LIMIT = {
    "text": (f"- {COPY}" + " " * 300_000, "larger than the limit, 262,144 bytes"),
    "power": ("- x = 9**9**9", "more than 128 bits"),
    "power_in_a_statement": (envelope("o[N] = a[N] + 9**9**9"), "more than 128 bits"),
    "power_in_a_range": (envelope("o[N] = N where N in 9**9**9"), "more than 128 bits"),
    "shift": ("- x = 1 << 10**12", "more than 128 bits"),
    "squaring": ("- x = 3" + "; x *= x" * 100, "more than 128 bits"),
    "digits": ("- x = " + "9" * 100_000, "too long"),
    "repetition": ("- x = 'ab' * 10**12", "more than 4,194,304 items"),
    "doubling": ("- x = 'ab'" + "; x = f'{x}{x}'" * 100, "longer than 262,144"),
    "copies": ("- x = [0] * 200000; y = [" + "x + [], " * 1000 + "]", "more than 4,194,304 items"),
    "formatted_copies": ("- x = [1e-300] * 30000; y = [" + "f'{x}', " * 5000 + "]", "more than 4,194,304 items"),
    "shared_lists": ("- x = [0]" + "; x = [x, x]" * 100 + "; y = f'{x}'", "flat lists"),
    "width": ("- x = f'{1:{10**9}}'", "at most 100"),
    "precision": ("- x = f'{1.5:.999999999f}'", "at most 100"),
    "brackets": ("- x = " + "[" * 30_000, "too many nested"),
    "sum": ("- x = " + "1+" * 19_000 + "1", "more than 250 operations deep"),
    "items": ("- x = [" + "1," * 130_000 + "]", "more than 40,000 tokens"),
    "signs": ("- x = " + "-" * 39_000 + "1", "more than 250 operations deep"),
    "depth": (envelope("o[N] = a[N]" + " + 1" * 300), "more than 250 operations deep"),
    "conditions": (envelope(f"o[N] = a[N].when([{'N != 1, ' * 251}], 0)"), "at most 250 items"),
    "index": (envelope(f"o[N] = a[{' + '.join(['(' + '+'.join('N' * 100) + ')'] * 11)}]"), "at most 1,000 operations"),
    "statements": ('- einstein_v2("o[N] = 1 where N in 1;" * 1001, {})', "at most 1,000 statements"),
    "rank": (envelope("o[] = 1", x=f"int8{[1] * 17}"), "at most 16 dimensions"),
    "axes": (envelope("o[] +=! 1 where " + ", ".join(f"K{n} in 1" for n in range(33))), "at most 32 axes"),
    "elements": (envelope("o[N, M] = 1 where N in 2**30, M in 2**30"), "more than 1,099,511,627,776 elements"),
    "points": (envelope("o[] +=! 1 where N in 2**40, M in 2**40"), "more than 2^63 points"),
    "name": (envelope(f"{'o' * 200}[N] = a[N]"), "up to 128"),
    "macros": (envelope("o[N] = f[N].call(`m0`)", f"defines={DOUBLING_MACROS}"), "more than 2,000 tokens"),
}


@pytest.mark.slow
def test_past_a_limit_the_refusal_is_clear_quick_and_small(tmp_path):
    """In a process of their own, whose peak is that of the hungriest."""
    (tmp_path / "texts.json").write_text(json.dumps([text for text, _ in PAST_A_LIMIT.values()]))
    measured = run(sys.executable, "-c", MEASURE, tmp_path / "texts.json", cwd=Path(__file__).parents[3])
    *results, peak = json.loads(measured.stdout)
    for (name, (_, words)), (refusal, calls) in zip(PAST_A_LIMIT.items(), results, strict=True):
        assert words in refusal and len(refusal) < 600 and calls < 5_000_000, name
    assert peak < 200e6
