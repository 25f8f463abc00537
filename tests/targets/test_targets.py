import re

import pytest

from aotpack.errors import Error
from aotpack.targets import all_targets, local, select_targets
from tests.support.tools import run, tool
from tests.toolchains.sample import write

AMD = [target for target in all_targets() if target.vendor == "amd"]


def names(gfx):
    return [target.name for target in select_targets(gfx)]


@pytest.mark.parametrize(
    ("gfx", "expected"),
    [
        ("gfx1031", "gfx1031"),
        (["GFX1100, gfx1031", "gfx1100"], "gfx1100 gfx1031"),
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("gfx90a:xnack-,gfx90a:xnack+", "gfx90a:xnack- gfx90a:xnack+"),
        ("rdna1", "gfx1010 gfx1011 gfx1012"),
        ("RDNA 4", "gfx1200 gfx1201"),
        ("cdna", "gfx908 gfx90a gfx942 gfx950"),
        ("vega", "gfx900 gfx902 gfx906 gfx90c"),
        ("RX 6700 XT", "gfx1031"),
        ("AMD Radeon RX 7900 XTX,rx9070xt", "gfx1100 gfx1201"),
        ("AMD Radeon(TM) 780M Graphics", "gfx1103"),
        ("Instinct MI300X,Radeon VII,W7900", "gfx942 gfx906 gfx1100"),
        ("nvidia", "sm_75 sm_80"),
    ],
)
def test_words_select_targets(gfx, expected):
    assert names(gfx) == expected.split()


def test_the_default_is_every_rdna_target():
    assert names(()) == names("radeon") == [name for name in names("all") if re.fullmatch(r"gfx1\d{3}", name)]
    assert len(names(())) == 20


def test_every_card_selects_its_own_target():
    for target in all_targets():
        assert [select_targets(card) for card in target.cards] == [(target,)] * len(target.cards)


@pytest.mark.parametrize(
    ("gfx", "message"),
    [
        ("gfx10311", "did you mean 'gfx1031'"),
        ("rnda2", "did you mean 'rdna2'"),
        ("RX 6700 XTX", "did you mean 'RX 6700 XT'"),
        ("toaster", "`aotpack targets` lists them"),
        ("gfx1031:xnack-", "gfx1031 has no setting 'xnack-'"),
        ("gfx90a:xnack", "it takes :sramecc+, :sramecc-, :xnack+, :xnack-"),
        ("gfx90a:xnack+:xnack-", "sets one feature twice"),
        ("cdna,gfx90a:xnack-", "can't share a package"),
    ],
)
def test_a_wrong_word_is_explained(gfx, message):
    with pytest.raises(Error, match=re.escape(message)):
        select_targets(gfx)


@pytest.mark.slow
@pytest.mark.parametrize("target", AMD, ids=lambda target: target.name)
def test_the_table_agrees_with_llvm(target, tmp_path):
    builtins = {
        "sdot4": "sdot4",
        "sudot4": "sudot4",
        "mfma": "mfma_f32_16x16x16f16",
        "wmma11": "wmma_f32_16x16x16_f16_w32",
        "wmma12": "wmma_f32_16x16x16_f16_w32_gfx12",
    }
    if target.matrix == "wmma12":
        del builtins["wmma11"]  # clang declares it here, though it can't compile a call
    checks = [
        f'_Static_assert(__has_builtin(__builtin_amdgcn_{builtin}) == {int(kind in (target.dot, target.matrix))}, "");'
        for kind, builtin in builtins.items()
    ]
    kernel = f"kernel void f(global int* p) {{ local volatile char s[{target.shared_kib * 1024}]; s[*p] = 1; }}"
    source = write(tmp_path / "facts.cl", "\n".join([*checks, kernel]))
    settings = "".join(f":{feature}+" for feature in target.features)
    options = ("--target=amdgcn-amd-amdhsa", f"-mcpu={target.name}{settings}", "-nogpulib", "-cl-no-stdinc")
    run(tool("clang-22"), *options, "-c", source, "-o", tmp_path / "facts.o")

    assert (tmp_path / "facts.o").read_bytes()[48] == target.mach
    notes = run(tool("llvm-readelf-22"), "--notes", tmp_path / "facts.o").stdout
    assert f".wavefront_size: {target.wave_size}" in notes

    # 192 is a whole number of every target's allocation units.
    hungry = '__attribute__((reqd_work_group_size(64, 1, 1))) kernel void f() { __asm volatile("" ::: "v191"); }'
    assembly = run(tool("clang-22"), *options, "-S", write(tmp_path / "hungry.cl", hungry), "-o", "-").stdout
    assert f"; Occupancy: {target.register_file_kib * 1024 // (192 * 4 * target.wave_size)}\n" in assembly


def test_native_asks_the_kernels_driver(tmp_path, monkeypatch):
    for node, version in enumerate((0, 100301, 90010, 100301)):
        write(tmp_path / str(node) / "properties", f"simd_count 80\ngfx_target_version {version}\n")
    monkeypatch.setattr(local, "_KFD_NODES", tmp_path)
    monkeypatch.setattr(local, "_ask_cuda", lambda: ["sm_61", "sm_90"])
    assert names("native") == ["gfx1031", "gfx90a", "sm_80"]


@pytest.mark.parametrize(("found", "message"), [([], "found no GPU"), (["gfx700", "sm_61"], "found gfx700, sm_61")])
def test_native_says_when_it_finds_nothing_to_build_for(found, message, monkeypatch):
    monkeypatch.setattr(local, "local_processors", lambda: found)
    with pytest.raises(Error, match=message):
        select_targets("native")


@pytest.mark.parametrize("gfx", ["", [""], " , ", ["gfx1031", ""]])
def test_an_unset_shell_variable_does_not_select_the_default(gfx):
    with pytest.raises(Error, match="the list of targets is empty"):
        select_targets(gfx)
