import re
from pathlib import Path

import numpy as np
import pytest

from aotpack.binaries.bundle import read_bundle
from aotpack.binaries.executables import read_binary
from aotpack.sim import build_sim
from tests.sim import written
from tests.support.tools import run, tool
from tests.support.wine import wine

pytestmark = pytest.mark.slow


def with_client(folder, library, code_objects):
    (folder / "faulty_sim.dll").write_bytes(library)
    for device, code in enumerate(code_objects.values()):
        (folder / f"{device}.co").write_bytes(code)
    client = Path(__file__).with_name("windows_client.cpp")
    run(tool("x86_64-w64-mingw32-g++"), "-static", client, folder / "faulty_sim.dll", "-o", folder / "client.exe")
    return folder


@pytest.fixture(scope="module")
def folder(compile_kernels, kernels_text, tmp_path_factory):
    source, bundle = compile_kernels(kernels_text)
    library = build_sim("faulty", [source], bundle, "windows")
    return with_client(tmp_path_factory.mktemp("windows"), library, read_bundle(bundle))


@pytest.fixture(scope="module")
def written_folder(tmp_path_factory):
    return with_client(tmp_path_factory.mktemp("windows"), *written.build("windows"))


@pytest.fixture(params=[0, 1], ids=["wave32", "wave64"])
def launch(request, folder):
    def launch(words, folder=folder, **options):
        return wine(
            folder / "client.exe", request.param, f"{request.param}.co", *words.split(), cwd=folder, **options
        ).stdout

    launch.wave_size = (32, 64)[request.param]
    return launch


def test_it_needs_only_windows_and_exports_only_hip(folder):
    binary = read_binary((folder / "faulty_sim.dll").read_bytes(), "the stand-in")
    assert {name.lower() for name in binary.imports} == {"kernel32.dll", "msvcrt.dll"}
    assert {name[:3] for name in binary.exports} == {"hip"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("row_sums 3 256 [3003] [3] 1001", np.full(3, 1001, np.float32).view(np.uint32)),
        ("reverse_live 2 1024 [1000] 1000", range(999, -1, -1)),
        ("prime 1 1 [1] 4", [11]),
        ("local_array 1 1 [1] 39", [0x3F800000 + 39 * 39]),
    ],
)
def test_kernels_give_right_answers(launch, words, expected):
    assert list(map(int, launch(words).split())) == list(expected)


def test_shared_memory_is_poisoned(launch):
    assert sorted(map(int, launch("shared_index 3 1 [3] 7").split())) == [0x7F7F7F7F, 0xFEFEFEFE, 0xFFFFFFFF]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("poke 1 1 [5] -1", "700: kernel poke, block 0, thread 0: .* write of 4 bytes at offset -4 .* of 20 bytes"),
        ("peek 1 1 [5] [1] 1000000000000", "700: kernel peek, .* far from every argument's buffer"),
        ("copy_four 1 1 [8] [8] 1 0", "700: kernel copy_four, .* misaligned"),
        ("shared_index 1 1 [1] 8", "700: kernel shared_index, .* out-of-bounds index 8"),
        ("two_barriers 1 128 [1]", "719: kernel two_barriers, .* divergent barriers"),
        ("spin 1 64 [1]", "702: kernel spin, .* 100000 steps"),
    ],
)
def test_faults_are_errors_and_not_crashes(launch, words, message):
    assert re.match(message, launch(words, status=1, env={"AOTPACK_SIM_WATCHDOG": 100_000}))


def test_hand_written_lanes_waves_and_blocks_work_together(launch, written_folder):
    assert launch("chain 40 96 {40} -1", written_folder).split() == list(map(str, np.arange(1, 41).cumsum()))
    assert launch("across_files 1 2 {2}", written_folder).split() == ["1101", "1104"]
    deadlocks = launch.wave_size == 64
    output = launch("count_spinlocked 1 64 {1} {1} 32", written_folder, status=int(deadlocks))
    assert ("deadlock: it spins" in output) == deadlocks


def test_hand_written_code_has_its_math_and_printf(launch, written_folder):
    words = np.array(launch(f"arithmetic 1 1 [{len(written.ARITHMETIC)}]", written_folder).split(), np.uint32)
    assert words.view(np.float32) == pytest.approx(written.ARITHMETIC, rel=1e-6)
    assert launch("greet 1 1 {1}", written_folder).replace("\r", "") == written.GREETING + "0 "
