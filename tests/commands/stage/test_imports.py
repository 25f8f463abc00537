import sys

import pytest

from tests.commands.stage.windows_binaries import copy, dll, files_in, stage
from tests.support.tools import run, tool

ARM64 = 0xAA64


def test_windows_and_the_driver_supply_theirs_but_not_the_visual_cpp_runtime(tmp_path, leaf, monkeypatch):
    theirs = ["USER32.dll", "api-ms-win-crt-heap-l1-1-0.dll", "ucrtbase.dll", "amdhip64_6.dll", "nvcuda.dll"]
    imports = [(name, f"f{i}") for i, name in enumerate(theirs)]
    app = dll(tmp_path / "app.dll", ["g"], [*imports, ("VCRUNTIME140.dll", "f")])

    message = stage(app, tmp_path / "out", status=1)
    assert "VCRUNTIME140.dll, imported by app.dll\n    it's part of the Visual C++ runtime" in message
    assert not any(name in message for name in theirs)
    assert not (tmp_path / "out").exists()

    assert "left to you, by --skip: vcruntime140.dll" in stage(app, tmp_path / "out", "--skip", "vcRuntime*")
    copy(leaf, tmp_path / "redist/x64/Microsoft.VC143.CRT/vcruntime140.dll")
    copy(leaf, tmp_path / "amdhip64_6.dll")
    monkeypatch.setenv("VCToolsRedistDir", str(tmp_path / "redist"))
    assert "left to the graphics driver: amdhip64_6.dll, nvcuda.dll" in stage(app, tmp_path / "out")
    assert {name.lower() for name in files_in(tmp_path / "out")} == {"app.dll", "vcruntime140.dll"}


def test_a_missing_dll_is_named_with_all_that_need_it(tmp_path, plugin):
    message = stage(plugin, copy(plugin, tmp_path / "other.dll"), tmp_path / "out", status=1)
    assert "Leaf.DLL, imported by plugin.dll, imported by other.dll" in message
    assert f"looked in:\n    {plugin.parent}\n" in message


def test_a_dll_that_is_damaged_or_for_another_machine_is_passed_over(tmp_path, leaf, plugin):
    copy(leaf, tmp_path / "arm/leaf.dll", ARM64)
    copy(leaf, tmp_path / "cut/leaf.dll").write_bytes(leaf.read_bytes()[:1100])
    words = [plugin, tmp_path / "out", "--from", tmp_path / "arm", "--from", tmp_path / "cut"]
    message = stage(*words, status=1)
    assert "leaf.dll is for arm64, not x64" in message
    assert "leaf.dll is cut short" in message
    stage(*words, "--from", leaf.parent)
    assert (tmp_path / "out/leaf.dll").read_bytes() == leaf.read_bytes()


def test_the_dll_chosen_has_what_every_importer_needs(tmp_path, leaf, plugin):
    newer = dll(tmp_path / "newer/leaf.dll", ["f", "hidden = body @9 NONAME"])
    second = dll(tmp_path / "second.dll", ["g"], [("leaf.dll", "hidden @9 NONAME")])
    words = [plugin, second, tmp_path / "out", "--from", leaf.parent]
    assert "leaf.dll lacks #9" in stage(*words, status=1)
    stage(*words, "--from", newer.parent)
    assert (tmp_path / "out/leaf.dll").read_bytes() == newer.read_bytes()


def test_a_delay_load_in_the_style_of_visual_cpp_is_followed(tmp_path):
    (tmp_path / "a.c").write_text("int f(void); void __delayLoadHelper2(void) {} int g(void) { return f(); }")
    (tmp_path / "leaf.def").write_text("LIBRARY leaf.dll\nEXPORTS\nf\n")
    run(tool("llvm-dlltool-22"), "-m", "i386:x86-64", "-d", "leaf.def", "-l", "leaf.lib", cwd=tmp_path)
    run(tool("x86_64-w64-mingw32-gcc"), "-c", "a.c", cwd=tmp_path)
    run(tool("lld-link-22"), "-dll", "-noentry", "-export:g", "-delayload:leaf.dll", "a.o", "leaf.lib", cwd=tmp_path)
    assert "leaf.dll, delay-loaded by a.dll" in stage(tmp_path / "a.dll", tmp_path / "out", status=1)


def test_imports_may_form_a_cycle(tmp_path, plugin):
    dll(tmp_path / "leaf.dll", ["f"], [("plugin.dll", "g")])
    stage(plugin, tmp_path / "out", "--from", tmp_path)
    assert files_in(tmp_path / "out") == {"plugin.dll", "leaf.dll"}


def test_a_dll_with_very_many_exports_is_read_whole(tmp_path, plugin):
    dll(tmp_path / "leaf.dll", [*(f"a{i}" for i in range(9000)), "f"])
    assert "2 files" in stage(plugin, tmp_path / "out", "--from", tmp_path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gone.exe", "out"], "gone.exe doesn't exist"),
        (["text.exe", "out"], "text.exe is a damaged exe or DLL"),
        (["notes.txt", "out"], "none of the inputs is an exe"),
        ([sys.executable, "out"], "is a Linux binary"),
        (["a", "out"], "has no manifest.json"),
        (["leaf.dll", "a/LEAF.dll", "out"], "have the same name"),
        (["leaf.dll", "arm.dll", "out"], "leaf.dll is for x64, and arm.dll for arm64"),
        (["leaf.dll", "out", "--from", "gone"], "--from gone is not a folder"),
        (["leaf.dll", "arm.dll"], "arm.dll is a file, and the output needs a folder"),
        (["leaf.dll", "forgot.dll"], "name the output last"),
    ],
)
def test_bad_input_is_refused(tmp_path, monkeypatch, leaf, words, message):
    monkeypatch.chdir(tmp_path)
    for name, machine in {"leaf.dll": None, "a/LEAF.dll": None, "arm.dll": ARM64}.items():
        copy(leaf, tmp_path / name, machine)
    for name in ("text.exe", "notes.txt"):
        (tmp_path / name).write_text("words")
    before = set(tmp_path.rglob("*"))
    assert message in stage(*words, status=1)
    assert set(tmp_path.rglob("*")) == before
