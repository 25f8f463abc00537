"""C++ sources as they're saved, and users' text as it's written into C++."""

import ctypes

import pytest

from aotpack import Error
from aotpack.text.cpp import cpp_source
from aotpack.text.quoting import c_string, comment_text
from aotpack.text.reading import read_text
from tests.support.tools import run, tool

CLEAN = '#include "lib/a.h"\nconst char* s = "é"; // note\nchar c = \'x\';\nint n = 1\'000;\n'
SAME = {
    "byte_order_mark": CLEAN.encode("utf-8-sig"),
    "utf_16_from_powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf_16_big_endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf_32": CLEAN.encode("utf-32"),
    "backslashes_in_an_include": CLEAN.replace("lib/", "lib\\").encode(),
    "non_breaking_spaces": CLEAN.replace(" = ", "\u00a0=\u00a0").encode(),
    "curly_quotes": CLEAN.replace('"lib/a.h"', "\u201clib/a.h\u201d")
    .replace('"é"', "\u201cé\u201d")
    .replace("'x'", "\u2018x\u2019")
    .encode(),
}
AWKWARD = ['say "hi"', "*/ #error x /*", "/*/", "a\\", "a\\ ", "a??/", "one\n#error two", "\r\x0c\u2028", "é1", "%s {}"]


@pytest.mark.parametrize("form", SAME)
def test_form_gives_the_clean_source(form):
    assert cpp_source(SAME[form], "f.cpp") == CLEAN.encode()


@pytest.mark.parametrize(
    "source",
    [
        'puts("\u201cquoted\u201d\u00a0it\u2019s");'.encode(),
        'auto s = u8R"x(\u201ca)"\u00a0\n)x"; /* \u201c */ // \u2018\n'.encode(),
    ],
)
def test_strings_and_comments_keep_their_bytes(source):
    assert cpp_source(source, "f.cpp") == source


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CLEAN.encode("cp1252"), "f.cpp:2: this is not UTF-8 text"),
        ("// \u8868\nint kept;\n".encode("shift_jis"), "f.cpp:1: this is not UTF-8 text"),
        (CLEAN.encode("utf-8-sig") + b"\xe9", "f.cpp:5: this is not UTF-8 text"),
        ("int a;".encode("utf-16-be"), "f.cpp:1: .*zero byte\n.*UTF-16 with no byte-order mark"),
        (CLEAN.encode() + "int more;".encode("utf-16-le"), "f.cpp:5: .*zero byte\n.*PowerShell"),
    ],
)
def test_an_encoding_that_could_only_be_guessed_is_refused(source, cause):
    with pytest.raises(Error, match=cause):
        cpp_source(source, "f.cpp")


def test_a_comment_may_be_in_any_code_page():
    assert (
        cpp_source("/* \u00a9 Ren\u00e9 */ int a; // \u00e9\n".encode("cp1252"), "f.cpp")
        == b"/* ? Ren? */ int a; // ?\n"
    )


def test_a_source_past_64_mib_is_refused(tmp_path):
    with (tmp_path / "f.cpp").open("wb") as file:
        file.truncate((64 << 20) + 1)
    with pytest.raises(Error, match="larger than the limit, 67,108,864 bytes"):
        read_text(tmp_path / "f.cpp")


def test_text_stays_text_in_strings_and_comments(tmp_path):
    lines = (f"// {comment_text(text)}\n{c_string(text)}, /* {comment_text(text)} */\n" for text in AWKWARD)
    (tmp_path / "f.c").write_text(f"const char* texts[] = {{\n{''.join(lines)}}};\n", encoding="ascii")
    run(tool("gcc"), "-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", "f.c", "-o", "f.so", cwd=tmp_path)
    texts = (ctypes.c_char_p * len(AWKWARD)).in_dll(ctypes.CDLL(tmp_path / "f.so"), "texts")
    assert [text.decode() for text in texts] == AWKWARD
