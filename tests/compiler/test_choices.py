import re

import pytest

from aotpack.compiler import choices
from aotpack.compiler.choices import speed_warnings
from aotpack.compiler.lowering.functions import Lowered, plan_function
from aotpack.compiler.lowering.knobs import Knobs
from aotpack.compiler.lowering.memory import Memory
from aotpack.compiler.schedules import plain
from aotpack.targets.machines import machine_for
from tests.compiler.tuning.sample import SPEC, cli, write_spec
from tests.support.schedules import programs_of
from tests.support.specs import spec


def saved(folder, text):
    return cli("save", write_spec(folder, text), "-o", folder / "kernel.cpp")


def test_save_has_a_line_for_each_kernel_with_the_summary_above_it(tmp_path):
    lines = re.findall(r"^  (\w+) +(.*)$", saved(tmp_path, SPEC), re.M)
    source = (tmp_path / "kernel.cpp").read_text()
    assert len(lines) == source.count('extern "C" __global__') > 0
    for name, summary in lines:
        assert re.search(rf'{re.escape(summary[-12:])}\nextern "C" .* void triple_{name}', source)


# Each element is written to scratch memory, and read from it.
OUTER = """\
inputs: {a: "float32[N]"}
compute: t[i, j] = a[i] - a[j]; s[i] +=! t[j, i]
"""


def warnings_of(folder, text):
    """On the plain schedule, and with nothing inlined."""
    (program,) = programs_of(folder, "f", text)
    memory = Memory(program)
    machine = machine_for("amd")
    plan = plan_function(memory, program.equations, plain.schedule, Knobs(), machine)
    return speed_warnings(Lowered(program, (), plan, ()), machine)


def test_a_kernel_far_from_the_programs_bound_is_named_with_the_reason(tmp_path):
    first, second = warnings_of(tmp_path, OUTER + "sizes: {N: 20000}")
    assert re.match(r"f: t_plain is predicted to take [\d,]+ µs on the RX 6700 XT, where the whole program's", first)
    assert second.endswith("it moves 1,600 MB, and the inputs and outputs have 0.2\n  s[i] +=! t[j, i]")


@pytest.mark.parametrize(
    ("compute", "sizes", "reason"),
    [
        ("s[] +=! a[i, j]", "R: 4000, C: 4000", "it keeps only 1 of the 40 compute units busy"),
        (
            "s[i] +=! a[i, j] * a[(i + k) % R, j] where k in 64",
            "R: 40000, C: 512",
            "neighbouring threads read or write far apart",
        ),
        (
            "s[i, j] +=! a[i * k % R, j] where i in R, k in C",
            "R: 400, C: 512",
            "instructions, mostly for integer",
        ),
    ],
)
def test_other_reasons(tmp_path, compute, sizes, reason):
    (warning,) = warnings_of(tmp_path, spec("a: float32[R, C]", compute, more=f"sizes: {{{sizes}}}"))
    assert reason in warning


@pytest.mark.parametrize("text", [OUTER, OUTER + "sizes: {N: 100}", SPEC.replace("20000", "50000000")])
def test_unknown_sizes_small_calls_and_kernels_near_their_bound_get_no_warning(tmp_path, text):
    assert warnings_of(tmp_path, text) == []


def test_save_prints_the_warnings(tmp_path, monkeypatch):
    large = SPEC.replace("20000", "50000000")
    assert "warning:" not in saved(tmp_path, large)
    monkeypatch.setattr(choices, "_FAR", 0.5)
    assert re.search(r"warning: triple: b_\w+ is predicted", saved(tmp_path, large))
