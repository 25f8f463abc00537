import re

import numpy as np
import pytest

from aotpack.compiler.translating import generate
from tests.support.clock import counting_clock
from tests.support.tools import run

pytestmark = pytest.mark.slow


@pytest.fixture
def check(by_hand):
    def check(*words, status=0):
        done = run(by_hand.exe, "--device", "sim", "--check", *words, status=status)
        return done.stderr if status else done.stdout

    return check


@pytest.fixture
def close_inputs(tmp_path):
    a = np.random.default_rng(0).uniform(0.5, 1, 5000).astype(np.float32)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", a + np.float32(1e-5))
    return "--function", "compare", "--in", f"a={tmp_path / 'a.npy'}", "--in", f"b={tmp_path / 'b.npy'}"


def test_a_long_sum_in_another_order_passes_at_small_sizes(check):
    output = check()
    assert "sizes: R=5, C=16000\nnote: the sizes are kept small for --check" in output
    assert "check: s is within" in output and "nudging" not in output


def test_a_given_size_keeps_the_others_typical(check):
    output = check("--size", "R=2")
    assert "sizes: R=2, C=30\n" in output and "note" not in output


def test_one_dropped_term_of_16000_fails(check):
    assert "5 of 5 elements of 's' are wrong" in check("--in", "fault=1", status=1)
    assert "s[0] is 15999, and the cpu gives 16000" in check("--in", "fault=1", "--in", "a=1", status=1)


def test_a_saved_source_fails_once_it_is_edited_to_drop_a_term(build, tmp_path):
    (tmp_path / "total.yaml").write_text('inputs: {a: "float32[N]"}\ncompute: s[] +=! a[i]\n')
    saved = generate([tmp_path / "total.yaml"])
    edited, count = re.subn(r"(void plan\(.*?call\.size\(0\))", r"\1 - 1", saved, count=1, flags=re.S)
    assert count == 1
    for text, status in ((saved, 0), (edited, 1)):
        (tmp_path / "kernel.cpp").write_text(text, encoding="utf-8")
        exe = build(tmp_path / "kernel.cpp", "total").exe
        done = run(exe, "--device", "sim", "--check", "--size", "N=16000", status=status)
        assert ("check failed: 1 of 1 elements of 's'" in done.stderr) == (text is edited)


@pytest.mark.parametrize("fill", ["0", "nan"])
def test_an_element_that_is_never_written_fails(check, fill):
    assert "check: passed" in check("--in", f"a={fill}")
    assert "1 of 5 elements of 's' are wrong\n  s[4] is" in check("--in", "fault=2", "--in", f"a={fill}", status=1)


def test_an_exact_output_may_not_differ_at_all(check):
    message = check("--function", "compare", "--in", "exact_error=1", status=1)
    assert "4 of 9 elements of 'exact' are wrong" in message
    assert f"exact[5] is {2**60 + 6}, and the cpu gives {2**60 + 5}; they must be equal" in message


def test_a_rounded_integer_may_differ_by_one(check):
    assert "rounded is within 1 of" in check("--function", "compare", "--in", "rounded_error=-1")
    assert "rounded[0] is -2, and the cpu gives 0" in check("--function=compare", "--in=rounded_error=-2", status=1)


def test_cancellation_is_not_blamed_on_the_device(check, close_inputs):
    assert re.search(r"note: \d+ elements of gap pass only because nudging", check(*close_inputs))


def test_cancellation_does_not_excuse_a_real_error(check, close_inputs):
    assert "5000 of 5000 elements of 'gap'" in check(*close_inputs, "--in", "gap_error=0.01", status=1)


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_bench_prints_a_time_and_the_rate_that_follows_from_it(by_hand, device, tmp_path):
    clock = counting_clock(tmp_path, step_ms=10)
    output = run(by_hand.exe, "--device", device, "--bench", "--size", "R=100", "--size", "C=999", env=clock).stdout
    # 400,000 bytes in one step of the clock.
    assert "bench: 10000.000 us, 0.04 GB/s, median of 21 batches of 1 calls\n" in output
