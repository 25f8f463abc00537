"""Other ways of writing a spec mean the same."""

import pytest

import aotpack
from aotpack.saving import generate

CLEAN = """\
inputs:
  src: uint8[H, W]
params:
  gain: 0.001
edges: clamp
compute: |
  dst[y, x] = src[y, x + 1] * gain where x in W
"""
SAME = {
    "byte_order_mark": CLEAN.encode("utf-8-sig"),
    "utf_16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "code_page_in_comment": ("# é\n" + CLEAN).encode("cp1252"),
    "tabs": CLEAN.replace("  ", "\t").encode(),
    "non_breaking_spaces": CLEAN.replace(" ", "\u00a0").encode(),
    "capitals": CLEAN.replace("inputs", "Inputs").replace("uint8", "UInt8").replace("clamp", "CLAMP").encode(),
    "exponent_without_a_point": CLEAN.replace("0.001", "1e-3").encode(),
    "numpy_name_of_the_rule": CLEAN.replace("clamp", "edge").encode(),
    "long_forms": CLEAN.replace("uint8[H, W]", "{dtype: uint8, shape: [H, W]}")
    .replace("0.001", "{dtype: float32, default: 0.001}")
    .encode(),
    "where_on_its_own_line": CLEAN.replace(" where", "\n    where").encode(),
    "json": b"""{"inputs": {"src": "uint8[H, W]"}, "params": {"gain": 0.001}, "edges": "clamp",
                 "compute": "dst[y, x] = src[y, x + 1] * gain where x in W"}""",
}


def generated(folder, data, name="f.yaml"):
    (folder / name).write_bytes(data)
    return generate([folder / name])


@pytest.mark.parametrize("form", SAME)
def test_form_gives_the_clean_files_source(tmp_path, form):
    assert generated(tmp_path, SAME[form]) == generated(tmp_path, CLEAN.encode())


def test_yaml_booleans_stay_names(tmp_path):
    source = generated(tmp_path, b"inputs:\n  no: float32[n]\nparams: {on: 2}\ncompute: y[i] = no[i] * on\n")
    assert '{"name": "no", "shape": ["n"]}' in source
    assert '"name": "on"' in source


@pytest.mark.parametrize(("stem", "name"), [("my filter-2", "my_filter_2"), ("3x3", "f_3x3"), ("\u6a21", "f")])
def test_name_comes_from_the_files_stem(tmp_path, stem, name):
    assert f'"name": "{name}"' in generated(tmp_path, CLEAN.encode(), f"{stem}.yaml")


@pytest.mark.parametrize("value", ["(" * 5000 + "1" + ")" * 5000, "1" + " + 1" * 5000, "-" * 5000 + "1"], ids=len)
def test_very_deep_expression_is_refused(tmp_path, value):
    with pytest.raises(aotpack.SpecError, match="more than 250 operations deep"):
        generated(tmp_path, f"compute: b[] = {value}".encode())


@pytest.mark.parametrize("data", [b"", b"\x89PNG\r\n\x1a\n\0\0", b"[" * 100_000, b"- a\n- b"], ids=len)
def test_file_that_is_no_spec_is_refused(tmp_path, data):
    with pytest.raises(aotpack.SpecError):
        generated(tmp_path, data)
