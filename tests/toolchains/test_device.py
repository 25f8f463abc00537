import os
import re
import sys

import pytest

from aotpack.binaries.code_object import Argument, identify, read_kernels
from aotpack.errors import BuildError
from aotpack.targets import select_targets
from aotpack.toolchains import hipcc
from aotpack.toolchains.device import EMBEDDED, choose_compiler, compile_kernels
from tests.support.tools import run, tool
from tests.toolchains.sample import SOURCE, saved_source, script, write

both_compilers = pytest.mark.parametrize("choice", ["embedded", "hipcc"])


def compiled(source, gfx="gfx1031", choice="embedded", os="windows", **options):
    targets = select_targets(gfx)
    sources = source if isinstance(source, list) else [source]
    return compile_kernels(sources, targets, os, choose_compiler(choice, targets), **options)[targets[0].name]


def llvm(program, *options, code, folder):
    (folder / "code.co").write_bytes(code)
    return run(tool(f"llvm-{program}-22"), *options, folder / "code.co").stdout


@pytest.fixture
def nothing_installed(tmp_path, monkeypatch):
    """Returns the real hipcc, which can then be found only through a wrapper that a test writes."""
    real = f'PATH="{os.environ["PATH"]}" "{tool("hipcc")}"'
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(hipcc, "_STANDARD_ROOTS", ())
    for name in ("HIP_PATH", "ROCM_PATH"):
        monkeypatch.delenv(name, raising=False)
    return real


@both_compilers
def test_code_is_for_the_target_and_settings_asked_for(choice, tmp_path):
    code = compiled(SOURCE, "gfx90a:xnack-", choice)
    header = llvm("readelf", "--file-header", code=code, folder=tmp_path)
    assert re.search(r"Flags:.*gfx90a, xnack-, sramecc\n", header)
    assert re.search(r"ABI Version:\s+[23]\n", header)  # code object version 4 or 5


def test_the_embedded_compiler_pins_code_object_version_5():
    assert compiled(SOURCE)[8] == 3


@pytest.mark.parametrize(("gfx", "wave_size"), [("gfx1031", 32), ("gfx942", 64), ("sm_75", 32)])
def test_metadata_tells_what_the_source_declares(gfx, wave_size):
    (kernel,) = read_kernels(compiled(SOURCE, gfx))
    assert (kernel.name, kernel.max_threads, kernel.wave_size) == ("scale_y", 64, wave_size)
    assert (kernel.shared_bytes, kernel.scratch_bytes) == (400, 0)
    layout = [("value", 0, 8), ("pointer", 8, 8), ("pointer", 16, 8), ("value", 24, 8), ("value", 32, 4)]
    assert list(kernel.arguments) == [Argument(*argument) for argument in layout]


def test_ptx_is_a_terminated_string():
    code = compiled(SOURCE, "sm_75")
    assert b".target sm_75" in code
    assert code.index(b"\0") == len(code) - 1


@both_compilers
def test_arithmetic_is_exact_and_keeps_denormals(choice, tmp_path):
    source = write(
        tmp_path / "exact.cpp",
        """#pragma clang fp contract(off)
        extern "C" __attribute__((global)) void product(float* p) { p[0] = p[1] * p[2] + p[3]; }
        extern "C" __attribute__((global)) void quotient(float* p) { p[0] = p[1] / p[2]; }""",
    )
    code = compiled(source, choice=choice)
    assert "v_fma" not in llvm("objdump", "--disassemble-symbols=product", code=code, folder=tmp_path)
    assert "v_div_fixup_f32" in llvm("objdump", "--disassemble-symbols=quotient", code=code, folder=tmp_path)
    assert "denorm_mode_32 3" in llvm("objdump", "-D", "--disassemble-symbols=product.kd", code=code, folder=tmp_path)


@both_compilers
@pytest.mark.parametrize(("os", "size"), [("windows", 4), ("linux", 8)])
def test_long_has_the_hosts_size(choice, os, size, tmp_path):
    source = write(tmp_path / "long.cpp", 'extern "C" __attribute__((global)) void f(long) {}')
    assert read_kernels(compiled(source, choice=choice, os=os))[0].arguments[0].size == size


@both_compilers
def test_awkward_paths_and_a_misleading_environment_change_nothing(choice, tmp_path, monkeypatch):
    def build(folder):
        source = saved_source(folder / "my kernel.cpp", "#include <offset.h>")
        headers = write(folder / "my headers/offset.h", "#define OFFSET (VALUE)").parent
        monkeypatch.setenv("AOTPACK_CACHE", str(folder / "cache"))
        return compiled(source, choice=choice, include_dirs=[headers], defines=['VALUE=sizeof("a b;$c")'])

    plain = build(tmp_path / "plain")
    script(tmp_path / "cuda/nvcc", "exit 1")
    monkeypatch.setenv("PATH", f"{tmp_path / 'cuda'}:{os.environ['PATH']}")
    monkeypatch.setenv("HIP_PLATFORM", "nvidia")
    monkeypatch.setenv("HIP_PATH", "/opt/rocm that was removed")
    monkeypatch.setenv("HIPCC_COMPILE_FLAGS_APPEND", "-O0")
    assert build(tmp_path / "Program Files (x86)/é $HOME #1 100%") == plain


@both_compilers
def test_errors_point_at_the_line(choice, tmp_path):
    source = write(tmp_path / "bad one.cpp", "\n\n__attribute__((global)) void f() { nonsense(); }")
    with pytest.raises(BuildError, match=re.escape(f"{source}:3:36: error: use of undeclared identifier")) as caught:
        compiled(source, choice=choice)
    assert "unit.hip" not in str(caught.value)


@pytest.mark.parametrize("gfx", ["gfx1031", "sm_75"])
def test_a_call_to_nothing_fails_the_build_and_not_the_run(gfx, tmp_path):
    text = 'extern "C" __attribute__((device)) int absent(); __attribute__((global)) void f(int* p) { *p = absent(); }'
    with pytest.raises(BuildError, match="absent"):
        compiled(write(tmp_path / "calls.cpp", text), gfx)


def test_several_sources_may_repeat_helpers_but_not_kernels(tmp_path):
    helper = "constexpr int helper = 1;"
    first, second = (saved_source(tmp_path / f"{name}.cpp", helper, name) for name in ("first", "second"))
    assert [kernel.name for kernel in read_kernels(compiled([first, second]))] == ["first_y", "second_y"]
    with pytest.raises(BuildError, match="'first_y' stands twice"):
        compiled([first, saved_source(second, helper, "first")])


def test_auto_takes_hipcc_only_where_it_can_build_every_target(nothing_installed, tmp_path):
    assert choose_compiler("auto", select_targets("gfx1031")) == EMBEDDED
    with pytest.raises(BuildError, match="found no hipcc"):
        choose_compiler("hipcc", select_targets("gfx1031"))

    script(tmp_path / "bin/hipcc", f'{nothing_installed} "$@"')
    assert choose_compiler("auto", select_targets("gfx1031")).name == "hipcc"
    passed_over = choose_compiler("auto", select_targets("gfx1031,sm_75"))
    assert passed_over.name == "embedded"
    assert passed_over.reason.endswith("can't build sm_75")
    with pytest.raises(BuildError, match="can't build sm_75"):
        choose_compiler("hipcc", select_targets("nvidia"))


def test_a_compiler_is_probed_once_until_it_changes(nothing_installed, tmp_path):
    log, targets = tmp_path / "log", select_targets("gfx1031")
    script(tmp_path / "bin/hipcc", f'echo >> "{log}"; echo "no device libraries"; exit 1')
    assert [choose_compiler("auto", targets).name for _ in range(3)] == ["embedded"] * 3
    assert log.read_text() == "\n"
    with pytest.raises(BuildError, match="no device libraries"):
        choose_compiler("hipcc", targets)
    assert log.read_text() == "\n\n"  # asked for by name, it got another chance
    script(tmp_path / "bin/hipcc", f'{nothing_installed} "$@"')
    assert choose_compiler("auto", targets).name == "hipcc"


@pytest.mark.parametrize("route", ["HIP_PATH", "ROCM_PATH", "wheel"])
def test_amdclang_is_found_off_the_path(route, request, tmp_path, monkeypatch):
    clang, path = tool("clang++-22"), os.environ["PATH"]
    request.getfixturevalue("nothing_installed")
    root = tmp_path / "Program Files/_rocm_sdk_devel"
    script(root / "lib/llvm/bin/amdclang++", f'PATH="{path}" "{clang}" "$@"')
    if route == "wheel":
        monkeypatch.setattr(sys, "path", [str(root.parent), *sys.path])
    else:
        monkeypatch.setenv(route, str(root))
    assert choose_compiler("auto", select_targets("radeon")).description == "amdclang++ (clang 22)"
    identity = identify(compiled(SOURCE, "gfx1201", "hipcc"), "the code")
    assert (identity.target, identity.version) == ("gfx1201", "5")


@pytest.mark.parametrize(
    ("afterwards", "message"),
    [
        ("printf '.version 7.0\\n.target sm_75\\n' > unit.bin", "is code for sm_75"),
        ("printf CCOB > unit.bin", "neither an AMD code object nor PTX"),
        ("truncate -s 500 unit.bin", "cut short"),
        ("printf '\\066' | dd of=unit.bin bs=1 seek=48 conv=notrunc", "is code for gfx1030"),
        ("printf '\\004' | dd of=unit.bin bs=1 seek=8 conv=notrunc", "has code object version 6"),
        ("rm unit.bin", "reported success, but wrote nothing"),
    ],
)
def test_a_compilers_success_is_not_taken_on_trust(afterwards, message, tmp_path, monkeypatch):
    script(tmp_path / "hipcc", f'"{tool("hipcc")}" "$@" || exit\ncase "$*" in *gfx1031*) {afterwards};; esac')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(BuildError, match=message):
        compiled(SOURCE, choice="hipcc")
