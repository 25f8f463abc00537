import zipfile

import pytest

from tests.commands.stage.windows_binaries import copy, files_in, stage


def test_staging_again_removes_only_what_stage_wrote(tmp_path, leaf, plugin):
    (tmp_path / "notes.txt").write_text("mine")
    stage(plugin, tmp_path, "--from", leaf.parent)
    stage(leaf, tmp_path)
    assert files_in(tmp_path) == {"leaf.dll", "notes.txt"}


@pytest.mark.parametrize("staged_before", [False, True])
def test_a_users_file_is_never_overwritten(tmp_path, leaf, plugin, staged_before):
    words = [plugin, tmp_path, "--from", leaf.parent]
    if staged_before:
        stage(*words)
    (tmp_path / "leaf.dll").write_text("mine")
    assert ("was edited" if staged_before else "wasn't written by aotpack") in stage(*words, status=1)
    assert (tmp_path / "leaf.dll").read_text() == "mine"


def test_a_binary_can_be_staged_where_it_lies(tmp_path, leaf, plugin):
    own = copy(plugin, tmp_path / "plugin.dll")
    stage(own, tmp_path, "--from", leaf.parent)
    stage(own, tmp_path)
    assert files_in(tmp_path) == {"plugin.dll", "leaf.dll"}
    stage(leaf, tmp_path)
    assert own.read_bytes() == plugin.read_bytes()


def test_a_dry_run_writes_nothing(tmp_path, leaf):
    assert "would write" in stage(leaf, tmp_path / "out", "--dry-run")
    assert not any(tmp_path.iterdir())


def test_a_zip_is_reproducible_and_replaces_only_our_own(tmp_path, leaf):
    out, licence = tmp_path / "new" / "a.zip", tmp_path / "LICENCE é"
    licence.write_text("terms")
    stage(leaf, out)
    stage(leaf, licence, out)
    stage(licence, leaf, tmp_path / "b.zip")
    assert out.read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(out, "a") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "leaf.dll": leaf.read_bytes(),
            "LICENCE é": b"terms",
        }
        archive.writestr("mine.txt", "mine")
    edited = out.read_bytes()
    assert "was edited" in stage(leaf, out, status=1)
    assert out.read_bytes() == edited

    zipfile.ZipFile(out, "w").close()
    assert "wasn't written by aotpack" in stage(leaf, out, status=1)
    assert files_in(out.parent) == {"a.zip"}
