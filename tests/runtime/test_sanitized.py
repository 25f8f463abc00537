"""The runtime under GCC's sanitizers: many threads, failing drivers and damaged files."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

from aotpack.binaries.bundle import read_bundle
from aotpack.system.resources import data_folder
from tests.runtime.stand_in import calls, leaks, trace
from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
ADDRESS, THREAD = "address,undefined", "thread"


@pytest.fixture(scope="module")
def packages(build, by_hand_source):
    return [build(by_hand_source, "first"), build(by_hand_source, "second", sim=False)]


def gxx(sanitizer, *words):
    flags = ("-std=c++17", "-O1", "-g1", "-fPIC", "-pthread", "-fno-rtti", "-fvisibility=hidden")
    run(tool("g++"), *flags, f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", *words)


@pytest.fixture(scope="module")
def runtime(packages, tmp_path_factory):
    @functools.cache
    def runtime(sanitizer):
        compiled = tmp_path_factory.mktemp("objects") / "runtime.o"
        gxx(sanitizer, "-c", packages[0].folder / "runtime/runtime.cpp", "-o", compiled)
        return compiled

    return runtime


@pytest.fixture(scope="module")
def host(packages, runtime, tmp_path_factory):
    """Runs host.cpp, with each package in a library of its own."""

    @functools.cache
    def program(sanitizer):
        folder, words = tmp_path_factory.mktemp("host"), []
        for package in packages:
            sources = [package.folder / "host" / f"{name}.cpp" for name in ("functions", "library")]
            words += [f"-I{package.folder}", folder / package.library.name]
            gxx(sanitizer, "-shared", f"-I{package.folder}", *sources, runtime(sanitizer), "-o", words[-1])
        gxx(sanitizer, "-O0", HERE / "host.cpp", *words, "-o", folder / "host")
        return folder / "host"

    def host(sanitizer, *words, **settings):
        settings = {f"AOTPACK_SIM_{name}": value for name, value in {"DEFER": 1, "TRACE": 1, **settings}.items()}
        settings["AOTPACK_HIP_LIBRARY"] = packages[0].folder / "libfirst_sim.so"
        return run(program(sanitizer), *words, env=settings)

    return host


# The stand-in has one lock, which orders threads and so could hide a race. The cpu device has none.
@pytest.mark.parametrize("device", ["hip", "cpu"])
@pytest.mark.parametrize("sanitizer", [ADDRESS, THREAD])
def test_16_threads_get_exact_results_from_two_packages(host, sanitizer, device):
    done = host(sanitizer, device, "share", 16, 10_000)
    assert calls(done.stderr)["hipModuleLaunchKernel"] == (20_000 if device == "hip" else 0)
    assert not leaks(done.stderr)


def test_more_threads_than_workspaces_take_turns(host):
    assert 2 < calls(host(THREAD, "hip", "share", 80, 4000).stderr)["hipStreamCreateWithFlags"] <= 2 * 16


@pytest.mark.parametrize("sanitizer", [ADDRESS, THREAD])
def test_opening_and_closing_1000_times_leaves_nothing(host, sanitizer):
    errors = host(sanitizer, "hip", "reopen", 4, 1000).stderr
    assert calls(errors)["hipModuleUnload"] == 1000 and not leaks(errors)


@pytest.mark.parametrize(("failure", "statuses"), [("999", "24"), ("2", "234"), ("702:lost", "24")])
def test_a_failure_of_each_driver_call_in_turn_is_an_error_and_leaks_nothing(host, failure, statuses):
    """host.cpp itself checks that each result is exact or absent."""
    clean = [name for name, _ in trace(host(ADDRESS, "hip", "recover").stderr)]
    first_session = clean[: clean.index("hipInit", 1)]
    assert len(first_session) > 40
    for number, name in enumerate(first_session, 1):
        done = host(ADDRESS, "hip", "recover", FAIL=f"{number}:{failure}")
        assert not leaks(done.stderr), (number, name)
        assert done.stdout.endswith("session: right right right\n"), (number, name)
        reported = re.findall(r"^status (\d)", done.stdout, re.M)
        assert set(reported) <= set(statuses), (number, name)
        if failure == "2" and done.stdout.count("right") == 6:  # the pool gave its memory back, and tried again
            continue
        # Nobody can be told that giving something back failed, and the version is only for messages.
        releases = re.compile("Free|Destroy|Unload")
        rest = (later for later in first_session[number - 1 :] if not later.endswith("etDevice"))
        if not releases.search(next(rest)) and name != "hipRuntimeGetVersion":
            assert reported and f"({failure.partition(':')[0]})" in done.stdout, (number, name)


@pytest.fixture(scope="module")
def fuzz(runtime, tmp_path_factory):
    program, folder = tmp_path_factory.mktemp("fuzz") / "fuzz", data_folder("runtime").parent
    gxx(ADDRESS, f"-I{folder}", HERE / "fuzz.cpp", folder / "runtime/exe/npy.cpp", runtime(ADDRESS), "-o", program)

    def fuzz(kind, count, *files):
        accepted, refused = map(int, run(program, kind, count, *files).stdout.split())
        assert min(accepted, refused) > count // 50  # or the mutations would say little

    return fuzz


def test_damaged_bundles_and_code_objects_never_crash_the_reader(fuzz, by_hand, tmp_path):
    bundle = by_hand.folder / "kernels.bin"
    (tmp_path / "code").write_bytes(read_bundle(bundle.read_bytes())["gfx1031"])
    fuzz("bundle", 30_000, bundle)
    fuzz("elf", 100_000, tmp_path / "code")


def test_damaged_npy_files_never_crash_the_reader(fuzz, tmp_path):
    arrays = [np.ones((3, 4, 5), ">f4", order="F"), np.ones(300, bool), np.ones((), np.int64), np.ones((0, 2), "f2")]
    for index, array in enumerate(arrays):
        with (tmp_path / f"{index}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + index % 3, 0))
    fuzz("npy", 100_000, *sorted(tmp_path.iterdir()))
