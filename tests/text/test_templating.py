"""Compiled templates are cached, and never stale."""

from aotpack.text.templating import Templates


def test_an_edit_counts_and_an_unchanged_template_is_not_compiled_again(tmp_path, monkeypatch):
    def rendered():
        return Templates(str(tmp_path)).render("greeting", name="a/b.cpp")

    (tmp_path / "greeting.j2").write_text("{{ name | c_string }}\n")
    assert rendered() == b'"a/b.cpp"\n'
    (tmp_path / "greeting.j2").write_text("{{ name | with_suffix('.o') }}\n")
    assert rendered() == b"a/b.o\n"
    monkeypatch.delattr("jinja2.Environment.compile")
    assert rendered() == b"a/b.o\n"
