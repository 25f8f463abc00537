"""Each fault is set up, and must be named with its fix."""

import contextlib
import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from aotpack.binaries.executables import read_binary
from aotpack.commands import main
from aotpack.commands.doctor import compilers, gpus, probe, settings
from aotpack.errors import BuildError
from aotpack.system import cache
from aotpack.toolchains import embedded
from tests.support.tools import run, tool


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch):
    for name in [name for name in os.environ if re.match("HIP_|ROC|HSA_|CUDA_VISIBLE|GPU_DEVICE", name)]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def built_probe(tmp_path_factory):
    return probe.build_probe(tmp_path_factory.mktemp("probe"), sim=True)


@pytest.fixture(scope="module")
def fake_hip(tmp_path_factory, built_probe):
    """Has all of the stand-in's exports, and those that fake_hip.c leaves out fail."""
    folder, source = tmp_path_factory.mktemp("hip"), Path(__file__).with_name("fake_hip.c")
    exports = read_binary(built_probe.with_name("libprobe_sim.so").read_bytes(), "sim").exports
    rest = [name for name in exports if f"{name}(" not in source.read_text() and not re.search("Error|R0600", name)]
    (folder / "rest.c").write_text("".join(f"int {name}(void) {{ return 999; }}\n" for name in rest))
    run(tool("gcc"), "-shared", "-fPIC", source, folder / "rest.c", "-o", folder / "libfake.so")
    run(tool("gcc"), "-shared", "-fPIC", source, "-o", folder / "libold.so")
    (folder / "text.so").write_text("not a library")
    return folder


@pytest.fixture
def quick_probe(built_probe, monkeypatch):
    monkeypatch.setattr(gpus, "build_probe", lambda folder, sim: built_probe)
    return built_probe


def report(findings):
    findings = list(findings)
    assert all(finding.fix for finding in findings if finding.level in ("warning", "error"))
    return "\n".join(" ".join(f"{finding.level}: {finding.text} FIX {finding.fix}".split()) for finding in findings)


def assert_names(pattern, findings):
    text = report(findings)
    assert re.search(pattern, text, re.M), text


def doctor(status):
    done = CliRunner().invoke(main, ["doctor"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.mark.slow
def test_a_sound_machine_has_no_errors_and_each_gpu_runs_a_kernel(built_probe, monkeypatch):
    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(built_probe.with_name("libprobe_sim.so")))
    monkeypatch.setenv("AOTPACK_SIM_DEVICES", "gfx1036/integrated,gfx1100")
    output = doctor(status=0)
    for line in (
        "embedded clang 22",
        "embedded lld 22",
        ".*mingw32-g",
        "hip:1 .*gfx1100",
        ".* on hip:0 gave the right",
    ):
        assert re.search(rf"^  ok +{line}", output, re.M), output
    assert "\nno errors, " in output


@pytest.mark.slow
def test_an_unwritable_cache_is_an_error_and_the_rest_is_still_checked(quick_probe, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "file" / "cache"))
    output = doctor(status=1)
    assert re.search(r"error +can't write to .*file/cache: .*\n +fix: set AOTPACK_CACHE", output)
    assert "hipcc (clang" in output
    assert cache.cache_root() == tmp_path / "file" / "cache"


def test_a_nearly_full_disk_is_named(monkeypatch):
    monkeypatch.setattr(settings, "_LITTLE_SPACE", 2**80)
    assert_names("^warning: .* has only .* MB free", settings.check_cache(contextlib.ExitStack()))


@pytest.mark.parametrize(
    ("name", "value", "pattern"),
    [
        ("HIP_PATH", "{}/ROCm/5.7", "^warning: HIP_PATH is .*5.7, which doesn't exist"),
        ("HIP_PATH", '"{}"', "^warning: HIP_PATH .* has quotes"),
        ("ROCM_PATH", "{}", "^warning: ROCM_PATH .* holds no HIP"),
        ("HIP_PATH", "/usr", "^ok: HIP_PATH is /usr"),
        ("HIP_PLATFORM", "nvidia", "^warning: HIP_PLATFORM is nvidia.* FIX set it to amd"),
        ("HSA_OVERRIDE_GFX_VERSION", "10.3.0", "^warning: HSA_OVERRIDE_GFX_VERSION is 10.3.0"),
        ("ROCM_KPACK_PATH", "{}", "^warning: ROCM_KPACK_PATH lists .* not a file"),
        ("AOTPACK_DEVCIE", "sim", "^warning: AOTPACK_DEVCIE .* did you mean 'AOTPACK_DEVICE'"),
        ("AOTPACK_HIP_LIBRARY", "{}/gone.so", "^error: AOTPACK_HIP_LIBRARY is .*gone.so, which is not a file"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, tmp_path, name, value, pattern):
    monkeypatch.setenv(name, value.format(tmp_path))
    assert_names(pattern, settings.check_variables())


def test_an_old_or_broken_hipcc_is_named(tmp_path, monkeypatch):
    old, broken = tool("hipcc"), tmp_path / "bin" / "hipcc"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho perl is missing\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("HIP_PATH", str(tmp_path))
    monkeypatch.setenv("HIP_PLATFORM", "nvidia")
    findings = list(compilers.check_device_compilers())
    assert_names(rf"^warning: {old} \(clang 15\) is too old for .*rdna3, rdna4 FIX install a newer", findings)
    assert_names(rf"^warning: {broken}: it doesn't run: perl is missing", findings)
    assert_names("default targets uses embedded", findings)


def test_missing_host_tools_matter_only_if_they_are_ours(tmp_path, monkeypatch):
    def missing(*words, **options):
        raise BuildError("the embedded compiler is missing")

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(embedded, "run", missing)
    findings = list(compilers.check_host_compilers())
    assert_names("^error: the embedded compiler is missing FIX pip install", findings)
    assert_names(r"^note: no x86_64-w64-mingw32-g\+\+ on PATH", findings)


@pytest.mark.parametrize(
    ("library", "variables", "pattern"),
    [
        ("libold.so", {}, r"^error: .*libold.so: .*lacks .*hip\w+.* FIX .*too old"),
        ("text.so", {}, "^error: .*text.so: .* FIX .*can't be loaded"),
        ("libfake.so", {"FAULT": "no gpu"}, "^error: .*lists no GPU.* FIX .*latest graphics driver"),
        ("libfake.so", {"FAULT": "old driver"}, "^error: .*did not start.*35.* FIX .*driver is missing"),
        ("libfake.so", {"FAULT": "crash"}, r"^error: listing the GPUs crashed \(SIGKILL\).*libfake.so"),
        ("libfake.so", {"FAULT": "unknown gpu"}, "^warning: hip:0 .*gfx1999.* FIX aotpack has no target"),
        ("libfake.so", {}, "^error: a test kernel on hip:1 failed: .*999"),
        (
            "libfake.so",
            {"HIP_VISIBLE_DEVICES": "0"},
            r"^warning: .*=0, these are hidden: Radeon RX 7900 XTX \(gfx1100\) FIX",
        ),
        ("libfake.so", {"CUDA_VISIBLE_DEVICES": "-1"}, "^error: .*hidden: .*6700.*7900.* FIX unset CUDA_VISIBLE"),
        ("libfake.so", {"HIP_VISIBLE_DEVICES": "0,1"}, "^note: .*no GPU is hidden"),
        ("libfake.so", {"AOTPACK_DEVICE": "gpu"}, "^error: .*'gpu'.* is not a device.* FIX .*AOTPACK_DEVICE"),
        ("libfake.so", {"AOTPACK_DEVICE": "hip:5"}, "^error: .*no device hip:5"),
        (None, {"AOTPACK_SIM_MAX_GRID": "many"}, "^error: .*AOTPACK_SIM_MAX_GRID is 'many'"),
    ],
)
def test_a_fault_in_the_runtime_is_named(quick_probe, fake_hip, monkeypatch, library, variables, pattern):
    if library:
        monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(fake_hip / library))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert_names(pattern, gpus.check_gpus())


def test_a_runtime_that_hangs_is_given_up_on(quick_probe, fake_hip, monkeypatch):
    monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(fake_hip / "libfake.so"))
    monkeypatch.setenv("FAULT", "hang")
    monkeypatch.setattr(probe, "_PATIENCE_SECONDS", 0.2)
    assert_names("^error: listing the GPUs hung", gpus.check_gpus())


def test_a_kernel_driver_that_may_not_be_opened_is_named(quick_probe, tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "_KERNEL_DRIVER", tmp_path)
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)  # root may open anything
    assert_names("^error: you may not open .* FIX .*render", gpus.check_gpus())
