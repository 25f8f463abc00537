"""Values and files as other programs print and save them."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("dtype", "written", "meant"),
    [("bool", "True", True), ("bool", "FALSE", False), ("float32", "-Infinity", -np.inf), ("float32", "NaN", np.nan)],
)
def test_a_value_may_be_in_any_letter_case(main, tmp_path, dtype, written, meant):
    main("--function", "copy", "--type", f"T={dtype}", "--in", f"src={written}", "--out", "dst=d.npy", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "d.npy").ravel()[0], meant)


def test_an_archive_of_arrays_is_named_as_one(main, tmp_path):
    np.savez(tmp_path / "a.npz", a=np.zeros(2))
    assert "a.npz is an archive" in main("--in", "a=a.npz", status=1, cwd=tmp_path).stderr
