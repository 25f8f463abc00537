"""The manual, as Markdown's parser reads it."""

import functools
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.support.devices import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]

_SUFFIXES = {"yaml": "yaml", "json": "json", "toml": "toml", "python": "py", "c": "c", "cpp": "cpp|cu|hip"}


@dataclass(frozen=True)
class Block:
    language: str  # empty for an indented block
    text: str
    file: str | None  # the last one of its language that the paragraph above it names
    place: str


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page):
    found, above = [], ""
    for token in tokens(page):
        if token.type == "inline":
            above = token.content
        elif token.type in ("fence", "code_block"):
            names = re.findall(rf"`([\w/]+\.(?:{_SUFFIXES[token.info]}))`", above) if token.info in _SUFFIXES else []
            found.append(Block(token.info, token.content, names[-1] if names else None, f"{page}:{token.map[0] + 1}"))
            above = ""
    return found


def block(page, start):
    """The text of the page's one block that starts so."""
    (text,) = (each.text for each in blocks(page) if each.text.startswith(start))
    return text
