"""With no edge rule, the fill of --check, --bench and the tuner must keep indices in range."""

import re
import sys

import numpy as np
import pytest

import aotpack
from tests.support.tools import run

pytestmark = pytest.mark.slow

TABLE = 't: "float32[T]"'
SIZES = "sizes: {N: 4000, T: 50}"
SPECS = {
    "plain": f'inputs: {{{TABLE}, k: "int32[N]"}}\ncompute: r[i] = t[k[i]]',
    "offset": f'inputs: {{{TABLE}, k: "int64[N]"}}\ncompute: r[i] = t[k[i] - 1]',
    "far": f'inputs: {{{TABLE}, k: "uint8[N]", j: "int8[N]"}}\ncompute: r[i] = t[k[i] - 100] + t[j[i] + 20]',
    "chain": f'inputs: {{{TABLE}, u: "int32[300]", v: "int32[N]"}}\ncompute: r[i] = t[u[v[i]]]',
    "masked": f'inputs: {{{TABLE}, k: "int16[N]", m: "bool[N]"}}\ncompute: r[i] = t[k[i]] if m[i] else 0',
    "curve": f'inputs: {{{TABLE}, x: "float32[N]"}}\ncompute: r[i] = t[int32(x[i] * (T - 1))]',
    "steps": f'inputs: {{{TABLE}, k: "uint8[N]"}}\ncompute: r[i] = t[k[i] - k[N - 1 - i] + 25] where i in N',
    "shift": f'inputs: {{{TABLE}, d: "int32[T]", k: "int32[N]"}}\ncompute: r[i] = t[i + d[i]] + t[k[0] - 1]',
    "bins": f'inputs: {{{TABLE}, a: "uint16[N]"}}\ncompute: r[a[i]] +=. 1\noutputs: {{r: "int32[256]"}}',
    "clamped": f'inputs: {{{TABLE}, k: "int32[N]"}}\nedges: clamp\ncompute: r[i] = t[k[i]]',
    "never": f'inputs: {{{TABLE}, k: "uint8[N]"}}\ncompute: r[i] = t[k[i] * k[i] % 7 * 60 + 70 * (k[i] % 7 == 0)]',
}


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fills")
    for name, text in SPECS.items():
        (folder / f"{name}.yaml").write_text(f"{text}\n{SIZES}\n")
    return {name: folder / f"{name}.yaml" for name in SPECS}


@pytest.fixture(scope="module")
def package(build, specs):
    return build(list(specs.values()), "fills")


def output_of(package, words, device="sim", **options):
    done = run(package.exe, "--device", device, "--size", "N=4000", "--function", *words.split(), **options)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("words", "ranges"),
    [
        ("plain", "k from 0 to 49"),
        ("plain --size T=1", "k with 0"),
        ("plain --size T=50257", "k from 0 to 50256"),
        ("offset", "k from 1 to 50"),
        ("far", "k from 100 to 149, j from -20 to 29"),
        ("chain", "u from 0 to 49, v from 0 to 299"),
        ("masked", "k from 0 to 49"),
        ("curve --size T=256", "x from 0 to 1"),
        ("steps", "k from 1 to 16"),
        ("shift", "d with 0, k from 1 to 50"),
        ("bins", "a from 0 to 255"),
    ],
)
def test_only_the_indices_are_narrowed_and_they_span_their_range(package, words, ranges):
    output = output_of(package, f"{words} --check")
    assert f"note: to keep indices in range, the fill has {ranges}\n" in output and "check: passed" in output


def test_a_table_keeps_its_noise_and_all_of_it_is_read(package, tmp_path):
    for name in ("plain", "clamped"):
        output = output_of(package, f"{name} --fill random --out r={name}.npy --bench", "cpu", cwd=tmp_path)
        assert ("note" in output) == (name == "plain")
    plain, clamped = (set(np.load(tmp_path / f"{name}.npy")) for name in ("plain", "clamped"))
    assert plain == clamped and len(plain) == 50


@pytest.mark.parametrize(("words", "names"), [("never", "k, t"), ("plain --in k=50", "t")])
def test_where_no_fill_works_the_error_says_so(package, words, names):
    assert f"no fill of {names} that was tried keeps it in range" in output_of(package, words, "cpu", status=1)


def test_the_tuner_narrows_the_fill_for_all_its_candidates(specs, tmp_path):
    words = ("tune", specs["offset"], "--pack", "--gfx=gfx1031", "--os=linux", "--candidates=2", "--sim", "-o", "tuner")
    run(sys.executable, "-m", "aotpack", *words, "--compiler=embedded", cwd=tmp_path)
    output = run(tmp_path / "tuner", "--device=sim", cwd=tmp_path).stdout
    assert "the fill has k from 1 to 50\n" in output and len(re.findall(r": [\d.]+ us", output)) == 2


@pytest.mark.parametrize("method", ["wait", "close"])
def test_python_hears_of_a_queued_calls_bad_index(package, method):
    library = aotpack.load(package, "sim", stream=0)
    library.plain(library.upload(np.float32([1])), library.upload(np.int32([1])), out=library.empty(1, "float32"))
    with pytest.raises(aotpack.ArgumentError, match="'t'"):
        getattr(library, method)()
    library.close()
