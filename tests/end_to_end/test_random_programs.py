"""Random programs against the oracle.

$AOTPACK_TEST_EXAMPLES sets how many, and $AOTPACK_TEST_SEED which. A run is repeatable, and a failure prints its spec
and arguments. Hypothesis doesn't shrink them, since programs are built by the batch.
"""

import functools
import os

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings, strategies

import aotpack
from aotpack.compiler.passes import lower
from aotpack.compiler.translating import generate, read_function
from tests.support.devices import GPU, ROOT, SIMS, load
from tests.support.oracle import assert_call_matches, predict
from tests.support.oracle.random_programs import MOST_POINTS, call_at, points_of, random_calls, random_program
from tests.support.plans import calls_that_reach
from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("AOTPACK_TEST_EXAMPLES", "48"))
SEED = int(os.environ.get("AOTPACK_TEST_SEED", "0"))
BATCH = 24
STRICT = ("-std=c++17", "-Wall", "-Wextra", "-Werror")


@pytest.fixture(scope="module")
def generators():
    found = []

    @seed(SEED)
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], database=None, deadline=None)
    @given(strategies.randoms(use_true_random=True))
    def collect(random):
        found.append(random)

    collect()
    return found


@pytest.fixture(scope="module", params=range(0, EXAMPLES, BATCH), ids="from{}".format)
def batch(request, generators, tmp_path_factory):
    """Each spec's path, with calls and their predictions."""
    folder, programs = tmp_path_factory.mktemp("programs"), {}
    for number, random in enumerate(generators[request.param : request.param + BATCH], request.param):
        program, path = random_program(random, f"program{number}"), folder / f"program{number}.yaml"
        path.write_text(program.text, encoding="utf-8")
        calls = [*random_calls(random, program), *calls_for_each_kernel(random, program, path)]
        programs[path] = [(call, predict(program.text, **vars(call))) for call in calls]
    return programs


def calls_for_each_kernel(random, program, path):
    cost = functools.partial(points_of, program)
    calls, _ = calls_that_reach(lower(read_function(path).variants[0]), {SIMS[0]: 20}, cost)
    return [call_at(random, program, sizes) for _, sizes in calls if cost(sizes) <= MOST_POINTS]


def describe(path, call):
    with np.printoptions(threshold=200, floatmode="unique", linewidth=120):
        arguments = (f"{name} = {value!r}\n" for group in vars(call).values() for name, value in group.items())
        return f"{path}\n{path.read_text(encoding='utf-8')}{''.join(arguments)}"


@pytest.mark.parametrize("device", ["cpu", "sim", GPU])
def test_programs_match_the_oracle(batch, device, request):
    if device == "sim":  # compiling is most of the cost, so the wave sizes take turns
        device = SIMS[request.node.callspec.params["batch"] // BATCH % len(SIMS)]
    failures = []
    with load(batch, device) as loaded:
        for path, calls in batch.items():
            for call, predicted in calls:
                try:
                    arguments = call.inputs | call.params | call.sizes | call.types
                    assert_call_matches(functools.partial(loaded[path.stem], **arguments), predicted)
                except (AssertionError, aotpack.Error) as failure:
                    failures.append(f"{failure}\n{describe(path, call)}")
                    if isinstance(failure, aotpack.DeviceError):  # nothing more can run
                        pytest.fail("\n".join(failures), pytrace=False)
                    break
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


def test_the_oracle_is_exact_about_most_results(batch):
    values = [value for calls in batch.values() for _, predicted in calls for value in predicted.values()]
    assert np.mean([np.mean(value.doubt == 0) for value in values if value.data.size]) > 0.7


@pytest.mark.parametrize(
    "command",
    [
        ("g++", "-DAOTPACK_HOST", "-O2"),
        ("clang++-22", "-DAOTPACK_HOST"),
        ("clang++-22", "-x", "hip", "--offload-arch=gfx1031", "--offload-device-only", "-nogpuinc", "-nogpulib", "-O3"),
    ],
    ids=["g++", "clang", "amd"],
)
def test_generated_code_draws_no_warning(batch, command, tmp_path):
    source = tmp_path / "kernel.cpp"
    source.write_text(generate(list(batch)[::3]), encoding="utf-8")
    run(tool(command[0]), *command[1:], *STRICT, "-I", ROOT, "-c", source, "-o", tmp_path / "kernel.o")
