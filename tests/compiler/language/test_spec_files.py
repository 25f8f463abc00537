"""Other ways of writing a spec mean the same."""

import json
import math
import re

import pytest
import yaml

import aotpack
from aotpack.compiler.translating import generate, read_function

CLEAN = """\
inputs:
  src: uint8[H, W]
params:
  gain: 0.001
edges: clamp
compute: |
  dst[y, x] = src[y, x + 1] * gain where x in W
"""
FROM_A_PAGE = CLEAN.replace("  src: uint8[H, W]", "\u00a0 {\u2018src\u2019: \u201cuint8[H, W]\u201d}")
SAME = {
    "byte_order_mark": CLEAN.encode("utf-8-sig"),
    "utf_16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "tabs": CLEAN.replace("  ", "\t").encode(),
    "non_breaking_spaces": CLEAN.replace(" ", "\u00a0").encode(),
    "capitals": CLEAN.replace("inputs", "Inputs").replace("uint8", "UInt8").replace("clamp", "CLAMP").encode(),
    "exponent_without_a_point": CLEAN.replace("0.001", "1e-3").encode(),
    "numpy_name_of_the_rule": CLEAN.replace("clamp", "edge").encode(),
    "long_forms": CLEAN.replace("uint8[H, W]", "{dtype: uint8, shape: [H, W]}")
    .replace("0.001", "{dtype: float32, default: 0.001}")
    .encode(),
    "utf_16_big_endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf_32": CLEAN.encode("utf-32"),
    "carriage_returns_alone": CLEAN.replace("\n", "\r").encode(),
    "dos_end_of_file": CLEAN.encode() + b"\x1a",
    "tab_after_each_colon": CLEAN.replace(": ", ":\t").encode(),
    "zero_width_spaces": CLEAN.replace("src", "\u200bsrc").encode(),
    "curly_quotes": FROM_A_PAGE.encode(),
    "document_markers": f"---\n{CLEAN}...\n".encode(),
    "aliases": CLEAN.replace("  gain:", "  &g gain:").encode() + b"$schema: *g\n",
    "json_from_powershell": json.dumps({"$schema": "s.json", **yaml.safe_load(CLEAN)}, indent="\t").encode("utf-16"),
    "json_on_one_line": json.dumps(yaml.safe_load(CLEAN), separators=(",", ":")).encode(),
    "where_on_its_own_line": CLEAN.replace(" where", "\n    where").encode(),
    "json": b"""{"inputs": {"src": "uint8[H, W]"}, "params": {"gain": 0.001}, "edges": "clamp",
                 "compute": "dst[y, x] = src[y, x + 1] * gain where x in W"}""",
}
# What can't be read with certainty, and the cause that its message names.
REFUSED = {
    "code_page_in_a_name": (CLEAN.replace("gain", "ga\u00efn").encode("cp1252"), "f.yaml:4: .*not UTF-8"),
    "code_page_in_a_description": (f"{CLEAN}video: {{description: caf\u00e9}}".encode("cp1252"), ":8: .*not UTF-8"),
    "utf_16_cut_short": (CLEAN.encode("utf-16")[:-1], "not UTF-16"),
    "code_page_in_a_comment": (("# é\n" + CLEAN).encode("cp1252"), "f.yaml:1: .*not UTF-8"),
    "utf_16_without_a_mark": (CLEAN.encode("utf-16-le"), "UTF-16 with no byte-order mark"),
    "control_character": (f"{CLEAN}name: \x81".encode(), r"8:7: .*U\+0081 can't be in a spec"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
    "utf_16_added_to_utf_8": (CLEAN.encode() + "name: f\n".encode("utf-16-le"), "PowerShell's >>"),
    "tabs_among_spaces": (CLEAN.replace("params", "\tb: uint8[]\nparams").encode(), "a tab counts as 4 spaces"),
    "markdown_fence": (f"```yaml\n{CLEAN}```\n".encode(), "remove the lines with ```"),
    "two_documents": (f"{CLEAN}---\n{CLEAN}".encode(), "a file holds one spec"),
    "comment_in_json": (b'{\n  // mine\n  "compute": "b[] = 1"\n}', "a comment starts with #"),
    "decimal_comma": (CLEAN.replace("0.001", "0,5").encode(), "a decimal point and no commas"),
    "thousands_in_a_list": (f"{CLEAN}constants: {{k: [1,000]}}".encode(), "no commas inside a number"),
    "octal_or_decimal": (CLEAN.replace("0.001", "010").encode(), "'010' starts with 0"),
    "yes_as_a_value": (CLEAN.replace("0.001", "yes").encode(), "a bool is True or False"),
    "key_repeated_in_capitals": (f"{CLEAN}EDGES: wrap".encode(), "'edges' is given twice"),
    "key_repeated_in_json": (b'{"compute": "b[] = 1", "compute": "b[] = 2"}', "'compute' is given twice"),
    "fault_under_a_key_in_capitals": (f"{CLEAN}video: {{Clips: {{a: {{RGB: scr}}}}}}".encode(), "8:26: .*no input"),
    "merge_key": (f"{CLEAN}sizes: {{<<: {{H: 1}}}}".encode(), "no merge keys"),
    "backslash_in_quotes": (f'{CLEAN}video: {{description: "C:\\Users"}}'.encode(), "use single quotes"),
    "escape_past_unicode": (f'{CLEAN}name: "\\UFFFFFFFF"'.encode(), "out of range"),
    "terminal_codes": (f'{CLEAN}name: "\\e[31m"'.encode(), r"'\?\[31m' can't be a name"),
}


def generated(folder, data, name="f.yaml"):
    (folder / name).write_bytes(data)
    return generate([folder / name])


@pytest.mark.parametrize("form", SAME)
def test_form_gives_the_clean_files_source(tmp_path, form):
    assert generated(tmp_path, SAME[form]) == generated(tmp_path, CLEAN.encode())


@pytest.mark.parametrize("form", REFUSED)
def test_doubtful_form_gets_a_message_with_the_cause(tmp_path, form):
    data, cause = REFUSED[form]
    with pytest.raises(aotpack.Error, match=cause):
        generated(tmp_path, data)


@pytest.mark.parametrize(
    ("written", "meant"),
    [("1e3", 1000), ("1_000", 1000), ("0x10", 16), ("-.5", -0.5), ("+.INF", math.inf), ("-Infinity", -math.inf)],
)
def test_numbers_have_their_usual_spellings(tmp_path, written, meant):
    (tmp_path / "f.yaml").write_text(CLEAN.replace("0.001", written))
    assert list(read_function(tmp_path / "f.yaml").variants[0].defaults.values()) == [meant]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("\u201cSmart\u201d sharpening, it\u2019s called", "\u201cSmart\u201d sharpening, it\u2019s called"),
        ('"Says: \u201chi\u201d, twice"', "Says: \u201chi\u201d, twice"),
        ("\u201cSays: hi\u201d", "Says: hi"),
        (json.dumps("\U0001f600"), "\U0001f600"),
    ],
)
def test_a_description_keeps_its_own_quotes(tmp_path, written, meant):
    (tmp_path / "f.yaml").write_text(f"{CLEAN}video:\n  description: {written}\n", encoding="utf-8")
    assert read_function(tmp_path / "f.yaml").video.description == meant


def test_the_video_sections_words_may_be_in_any_case(tmp_path):
    video = "video: {description: A, clips: {a: {gray: src}}, params: {gain: peak}}"
    capitals = re.sub("description|clips|gray|params|peak", lambda word: word[0].title(), video)
    assert generated(tmp_path, (CLEAN + capitals).encode()) == generated(tmp_path, (CLEAN + video).encode())


def test_a_type_converts_in_any_case_and_any_quotes(tmp_path):
    (tmp_path / "f.yaml").write_text("compute: a[] = Int16(1); b[] = a[].cast(\u2018UINT8\u2019)", encoding="utf-8")
    assert [str(equation.target.dtype) for equation in read_function(tmp_path / "f.yaml").variants[0].equations] == [
        "int16",
        "uint8",
    ]


def test_a_long_line_is_shown_around_the_fault(tmp_path):
    with pytest.raises(aotpack.SpecError) as raised:
        generated(tmp_path, f"compute: b[] = {'1 + ' * 100}oops{' + 1' * 100}".encode())
    _, line, carets, _ = str(raised.value).splitlines()
    assert len(line) <= 120
    assert line[carets.index("^") : len(carets)] == "oops"


def test_yaml_booleans_stay_names(tmp_path):
    source = generated(tmp_path, b"inputs:\n  no: float32[n]\nparams: {on: 2}\ncompute: y[i] = no[i] * on\n")
    assert '{"name": "no", "shape": ["n"]}' in source
    assert '"name": "on"' in source


@pytest.mark.parametrize(("stem", "name"), [("my filter-2", "my_filter_2"), ("3x3", "f_3x3"), ("\u6a21", "f")])
def test_name_comes_from_the_files_stem(tmp_path, stem, name):
    assert f'"name": "{name}"' in generated(tmp_path, CLEAN.encode(), f"{stem}.yaml")


@pytest.mark.parametrize("data", [b"", b"[" * 100_000, b"- a\n- b"], ids=len)
def test_file_that_is_no_spec_is_refused(tmp_path, data):
    with pytest.raises(aotpack.SpecError):
        generated(tmp_path, data)
