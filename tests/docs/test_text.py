"""The manual's links, and the names and messages that it quotes."""

import ast
import inspect
import re

import click
import pytest

import aotpack
from aotpack import commands
from aotpack.toolchains import embedded
from tests.docs.pages import PAGES, block, tokens
from tests.support.devices import ROOT
from tests.test_layers import MAY_IMPORT


def links(page):
    spans = (child for token in tokens(page) for child in token.children or ())
    targets = (span.attrs.get("href") or span.attrs["src"] for span in spans if span.type in ("link_open", "image"))
    return [target for target in targets if not target.startswith("https://")]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    headings = (found[position + 1].content for position, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = (ROOT / page).parent / file if file else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target.resolve()))


@pytest.mark.parametrize("page", [*PAGES, "CONTRIBUTING.md", "CHANGELOG.md", "examples/calling/README.md"])
def test_links_lead_to_files_and_headings(page):
    assert [link for link in links(page) if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - set(links("README.md")) == {"README.md"}


def test_the_licence_texts_are_where_the_manual_says():
    paths = re.findall(r"`(lib/[\w/]+)`", (ROOT / "docs/third-party.md").read_text(encoding="utf-8"))
    assert len(paths) > 5
    assert [path for path in paths if not (embedded.library_folder().parent / path).exists()] == []


def test_every_command_and_option_is_in_the_manual():
    manual = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    context = click.Context(commands.main)
    for name in commands.main.list_commands(context):
        assert f"[`{name}`]" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
        for option in commands.main.get_command(context, name).params:
            if isinstance(option, click.Option):
                assert any(re.search(rf"[` ]{word}[` =]", manual) for word in option.opts), (name, option.opts)


@pytest.mark.parametrize("name", ["build", "load"])
def test_the_python_signatures_are_the_functions_own(name):
    names = {}
    exec(f"def {block('docs/python.md', f'aotpack.{name}(').removeprefix('aotpack.').rstrip()}: pass", names)
    shown, real = (inspect.signature(each).parameters.values() for each in (names[name], getattr(aotpack, name)))
    assert list(shown) == [parameter.replace(annotation=parameter.empty) for parameter in real]


def test_the_architecture_lists_the_packages_in_their_order():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("| `aotpack/` |")[2].split("\n\n")[0]
    listed = re.findall(r"^\| `(?:compiler/)?(\w+)`", table, re.M)
    assert listed == [package for package in MAY_IMPORT if any(ROOT.glob(f"aotpack/**/{package}/__init__.py"))]


def test_the_messages_under_troubleshooting_are_in_the_source():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in ROOT.glob("aotpack/**/*.py"))
    texts = [str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    runtime = [*ROOT.glob("runtime/**/*.cpp"), *ROOT.glob("runtime/**/*.h")]
    source = "\n".join([*texts, *(path.read_text(encoding="utf-8") for path in runtime)])
    cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"), re.M)
    parts = [part.strip() for cell in cells for message in cell.split("`")[1::2] for part in message.split("…")]
    assert len(parts) > 30
    assert [part for part in parts if part not in source] == []
