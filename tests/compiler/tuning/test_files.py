import re

import numpy as np
import pytest

import aotpack
from aotpack.compiler.translating import generate, translate
from aotpack.targets import select_targets
from tests.compiler.tuning.sample import SPEC, cli, write_spec, write_tuning
from tests.support import filters


@pytest.fixture
def spec(tmp_path):
    return write_spec(tmp_path)


@pytest.mark.slow
def test_each_gpu_takes_its_own_plan_and_others_the_default(spec, tmp_path):
    files = [write_tuning(spec, "gfx90a", {"b.threads": 128}), write_tuning(spec, "gfx1100", {"b.threads": 512})]
    # Each plan is made to add its own number, so that the result tells which one ran.
    marks = {"triple_gfx90a_": 2, "triple_gfx1100_": 3}
    kernels = re.split(r'(?=extern "C")', translate([spec], files).text)
    for index, kernel in enumerate(kernels):
        for prefix, mark in marks.items():
            if f"void {prefix}" in kernel:
                body, end, rest = kernel.partition("\n}\n")
                body, count = re.subn(r"(, 3\), |\* 3 \+ )1\b", rf"\g<1>{mark}", body)
                assert count > 0, body
                kernels[index] = body + end + rest
    (tmp_path / "kernel.cpp").write_text("".join(kernels))
    targets = {"gfx1031": 1, "gfx90a:xnack-": 2, "gfx1100": 3}
    package = aotpack.build(tmp_path / "kernel.cpp", tmp_path / "out", gfx=list(targets), os="linux", sim=True)
    a = np.arange(3001, dtype=np.int32)
    for target, mark in targets.items():
        np.testing.assert_array_equal(aotpack.load(package, f"sim:{target}").triple(a), a * 3 + mark)


def test_build_launches_blocks_of_the_tuned_size(spec, tmp_path):
    tuning = write_tuning(spec, "sm_90", {"b.threads": 512})
    package = aotpack.build(spec, tmp_path / "out", gfx="nvidia", os="linux", tuning=tuning)
    assert re.search(r"AP_BLOCK\(512\) void triple_sm_90_b_", (package.folder / package.sources[0]).read_text())


def test_a_file_outlives_changes_of_layout_comments_and_typical_sizes(spec):
    tuning = write_tuning(spec, "gfx1031", {"b.threads": 128})
    spec.write_text('# New.\nsizes: {N: 7}\ncompute: |\n  b[i]=a[i]*3+1  # odd\ninputs: {a: "int32[N]"}\n')
    assert "plan_gfx1031" in translate([spec], [tuning]).text


def test_a_file_tunes_only_its_own_choice_of_types(tmp_path):
    spec = write_spec(tmp_path, "types: {T: [int16, int32]}\n" + SPEC.replace("int32", "T"))
    text = translate([spec], [write_tuning(spec, "gfx1031", {"b.threads": 128}, variant=1)]).text
    assert "triple_int32_gfx1031_b" in text
    assert "triple_int16_gfx1031_b" not in text


def test_settings_and_fields_that_are_not_known_are_passed_over(spec, tmp_path):
    settings = {"b.gone": 4, "b.pack_bytes": 3, "b.shape": [1, 2], "b.threads": 128}
    tuning = write_tuning(spec, "gfx1031", settings, added_later={"x": 1})
    output = cli("save", spec, "-o", tmp_path / "kernel.cpp", "--tuning", tuning)
    assert "triple on gfx1031 takes b.threads=128\n" in output
    assert "has b.gone=4 b.pack_bytes=3 b.shape=[1, 2], which this aotpack doesn't offer" in output


def test_a_setting_of_the_first_release_is_migrated_or_named(tmp_path):
    statement = f"b[y, x] +=! a[y + i, x + j] * (i * j + 1) {filters.PICTURE}, i in 9, j in 9"
    spec = write_spec(tmp_path, filters.spec("float32[H, W]", statement, edges="clamp"), "blur")
    for height in (1, 2):
        old = write_tuning(spec, "gfx1031", {"b.points_per_thread": height, "b.rows_per_thread": 4})
        migrated = translate([spec], [old], select_targets("gfx1031"))
        assert f"and {height} x " in migrated.kernels[-2]
        assert any("has b.rows_per_thread=4, which this aotpack doesn't offer" in note for note in migrated.notes)


def test_default_settings_add_no_code(spec):
    assert translate([spec], [write_tuning(spec, "gfx1031", {})]).text == generate([spec])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"function": "blur"}, "is for blur, not for triple"),
        ({"types": "T=uint8"}, "is for triple with T=uint8, not for triple"),
        ({"digest": "0"}, "is for another version of triple"),
        ({"target": "gfx1100"}, "is for gfx1100, and this build is for gfx1031\n  leave it out, or add --gfx gfx1100"),
        ({"target": "sm_90"}, "add --gfx nvidia"),
        ({"target": 'x"); exit(1'}, "its 'target' must be a GPU's"),
        ({"digest": None}, "its 'digest' must be a string"),
        ({"settings": [1]}, "its 'settings' must be an object"),
        ({"aotpack_tuning": 2}, "has tuning format 2, and this aotpack reads format 1"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(spec, tmp_path, changes, message):
    tuning = write_tuning(spec, **{"target": "gfx1031", "settings": {}, **changes})
    assert message in cli("build", spec, tmp_path / "out", "--gfx", "gfx1031", "--tuning", tuning, status=1)
    assert not (tmp_path / "out").exists()


def test_a_file_is_refused_once_the_statements_change(spec):
    tuning = write_tuning(spec, "gfx1031", {})
    spec.write_text(SPEC.replace("* 3", "* 4"))
    with pytest.raises(aotpack.Error, match="another version"):
        translate([spec], [tuning])


@pytest.mark.parametrize(
    "content", [b"", b'{"aotpack_tuning": 1, "fun', b"[]", b"\xff\xfe\x00", b"[" * 100_000], ids=len
)
def test_other_files_are_refused(spec, tmp_path, content):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(aotpack.Error, match="is not a tuning file"):
        translate([spec], [tmp_path / "bad.json"])


def test_two_files_for_one_target_are_refused(spec, tmp_path):
    first = write_tuning(spec, "gfx1031", {}).rename(tmp_path / "first.json")
    with pytest.raises(aotpack.Error, match="are both for triple on gfx1031"):
        translate([spec], [first, write_tuning(spec, "gfx1031", {"b.threads": 64})])


def test_a_saved_source_cannot_be_tuned(spec, tmp_path):
    (tmp_path / "kernel.cpp").write_text(generate([spec]))
    with pytest.raises(aotpack.Error, match="needs a spec"):
        aotpack.build(tmp_path / "kernel.cpp", tmp_path / "out", tuning=write_tuning(spec, "gfx1031", {}))
