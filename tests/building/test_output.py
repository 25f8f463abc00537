import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from aotpack.building.output import Contents, publish
from aotpack.errors import BuildError
from tests.support.tools import run
from tests.toolchains.sample import contents, snapshot, write

MADE = b"MZ built by make, with AOTPACK_HIP_LIBRARY in it"


def version(number, linked=True, **more):
    files = {"kernels.bin": b"kernels %d" % number, "Makefile": b"all:", f"src/{number}/kernel.cpp": b"source"}
    return Contents(files, {"main.exe": b"MZ exe %d" % number} if linked else {}, products={"main.exe"}, **more)


def everything(build):
    return {**build.files, **build.binaries}


def put(out, build):
    lines = []
    publish(out, build, lines.append)
    return "\n".join(lines)


@pytest.fixture
def out(tmp_path):
    put(tmp_path / "out", version(1))
    return tmp_path / "out"


def test_a_new_build_changes_only_what_differs(out):
    write(out / "notes.txt", "mine")
    before = snapshot(out)
    put(out, version(2))
    assert contents(out) == {**everything(version(2)), "notes.txt": b"mine"}
    assert snapshot(out)["Makefile"] == before["Makefile"]
    assert not (out / "src/1").exists()


@pytest.mark.parametrize("name", ["Makefile", "main.exe", "src", "kernels.bin/inside"])
def test_a_foreign_file_in_the_way_stops_everything(name, tmp_path):
    write(tmp_path / name, "mine")
    with pytest.raises(BuildError, match=name.partition("/")[0]):
        put(tmp_path, version(1))
    assert contents(tmp_path) == {name: b"mine"}
    assert not (tmp_path / ".aotpack").exists()


def test_a_link_is_not_written_through(out, tmp_path):
    (out / "kernels.bin").unlink()
    (out / "kernels.bin").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(BuildError, match=r"kernels\.bin"):
        put(out, version(2))
    assert not (tmp_path / "elsewhere").exists()


def test_an_edit_is_never_overwritten(out):
    write(out / "Makefile", "edited")
    before = snapshot(out)
    with pytest.raises(BuildError, match="Makefile was edited"):
        put(out, version(2))
    assert snapshot(out) == before
    (out / "Makefile").unlink()
    put(out, version(2))
    assert contents(out) == everything(version(2))


def test_an_edited_file_that_is_no_longer_needed_stays(out):
    write(out / "src/1/kernel.cpp", "edited")
    assert "which was edited" in put(out, version(2))
    assert (out / "src/1/kernel.cpp").read_text() == "edited"


def test_the_users_identical_file_does_not_become_ours(tmp_path):
    write(tmp_path / "src/1/kernel.cpp", "source")
    put(tmp_path, version(1))
    put(tmp_path, version(2))
    assert (tmp_path / "src/1/kernel.cpp").exists()


def test_a_file_that_was_read_from_the_folder_is_not_removed(out):
    put(out, version(2, in_place={"src/1/kernel.cpp"}))
    assert (out / "src/1/kernel.cpp").exists()


def test_our_binaries_stay_while_they_are_current_and_no_longer(out):
    put(out, version(1, linked=False))
    assert (out / "main.exe").exists()
    put(out, version(2, linked=False))
    assert not (out / "main.exe").exists()


@pytest.mark.parametrize("linked", [False, True])
def test_what_make_built_is_set_aside_once_it_is_stale(linked, out):
    (out / "main.exe").write_bytes(MADE)
    put(out, version(1, linked=False))
    assert (out / "main.exe").read_bytes() == MADE
    assert "moved the main.exe" in put(out, version(2, linked))
    assert contents(out) == everything(version(2, linked))
    assert (out / ".aotpack/replaced/main.exe").read_bytes() == MADE


def test_another_program_of_the_same_name_is_not_taken_for_makes(tmp_path):
    put(tmp_path, version(1, linked=False))
    write(tmp_path / "main.exe", "MZ mine")
    put(tmp_path, version(2, linked=False))
    with pytest.raises(BuildError, match=r"main\.exe wasn't written by aotpack"):
        put(tmp_path, version(2))
    assert (tmp_path / "main.exe").read_text() == "MZ mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), PermissionError(13, "In use")], ids=["interrupt", "error"])
def test_a_fault_at_any_step_leaves_the_last_good_build(fault, out, monkeypatch):
    before, replace = snapshot(out), Path.replace
    for failing_step in itertools.count():
        steps = itertools.count()

        def faulty(source, destination, steps=steps, failing_step=failing_step):
            if next(steps) == failing_step:
                raise fault
            return replace(source, destination)

        monkeypatch.setattr(Path, "replace", faulty)
        try:
            put(out, version(2))
            break
        except (KeyboardInterrupt, BuildError):
            assert snapshot(out) == before
    assert failing_step > 5
    assert contents(out) == everything(version(2))


@pytest.mark.slow
@pytest.mark.parametrize("step", range(8))
def test_a_kill_at_any_step_leaves_no_stale_exe_and_the_next_build_mends_it(step, out):
    program = f"""
import itertools, os, pathlib
from aotpack.building.output import Contents, publish
steps, replace = itertools.count(), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: os._exit(9) if next(steps) == {step} else replace(*paths)
publish(pathlib.Path({str(out)!r}), {version(2)!r}, print)
"""
    run(sys.executable, "-c", program, status=9)
    left = contents(out)
    assert "main.exe" not in left or left in (everything(version(1)), everything(version(2)))
    put(out, version(3))
    assert contents(out) == everything(version(3))


def test_builds_that_race_leave_one_of_them_whole(tmp_path):
    builds = [version(number) for number in range(8)]
    with ThreadPoolExecutor(len(builds)) as pool:
        list(pool.map(lambda build: put(tmp_path, build), builds))
    assert contents(tmp_path) in map(everything, builds)


def test_with_a_damaged_ledger_nothing_is_ours(out):
    write(out / ".aotpack/ledger.json", "[")
    put(out, version(1))
    with pytest.raises(BuildError, match="wasn't written by aotpack"):
        put(out, version(2))


def test_the_ledger_cannot_reach_outside_the_folder(out, tmp_path):
    outside = write(tmp_path / "outside", "all:")
    ledger = json.loads((out / ".aotpack/ledger.json").read_text())
    ledger["hashes"] |= dict.fromkeys(["../outside", str(outside)], ledger["hashes"]["Makefile"])
    write(out / ".aotpack/ledger.json", json.dumps(ledger))
    put(out, version(2))
    assert outside.exists()


def test_an_optional_file_gives_way_to_the_users_own(out):
    guide = Contents({"README.md": b"ours", "minimal.cpp": b"ours"}, optional={"README.md", "minimal.cpp"})
    write(out / "README.md", "mine")
    assert put(out, guide) == f"kept your {out / 'README.md'}, and didn't write aotpack's"
    write(out / "minimal.cpp", "edited")
    put(out, guide)
    put(out, version(2))
    assert [(out / name).read_text() for name in guide.files] == ["mine", "edited"]


def test_objects_leave_with_the_runtimes_sources_and_the_users_files_stay(out):
    put(out, Contents(dict.fromkeys(["runtime/base/text.cpp", "runtime/os/os.cpp", "src/kernel.cpp"], b"")))
    for name in ("runtime/base/text.o", "runtime/base/text.d", "runtime/os/os.obj", "runtime/os/my.o", "src/kernel.o"):
        write(out / name, "")
    put(out, Contents({"runtime/runtime.cpp": b""}))
    left = [path.relative_to(out).as_posix() for path in sorted(out.glob("[rs]*/**/*"))]
    assert left == ["runtime/os", "runtime/os/my.o", "runtime/runtime.cpp", "src/kernel.o"]
