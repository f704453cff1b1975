"""Reads the manual, for the tests and drills that hold it to what it says."""

import re
from functools import cache

from markdown_it import MarkdownIt

from tests.harness.processes import ROOT

PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")]
)


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _under_headings(page):
    tokens, heading = _tokens(page), None
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[position + 1]
        yield heading.content, token


def blocks(page, language=None, under=None):
    """Its fenced examples: all of them, or those in one language or under one heading."""
    return [
        token.content
        for heading, token in _under_headings(page)
        if token.type == "fence" and language in (None, token.info) and under in (None, heading)
    ]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def links(page):
    return [
        target for each in _inline(page) if (target := each.attrGet("href") or each.attrGet("src"))
    ]


def anchors(page):
    """As GitHub makes them."""
    headings = {heading for heading, _token in _under_headings(page)}
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_spans(page):
    return [each.content for each in _inline(page) if each.type == "code_inline"]


def italics(page):
    found, words = [], []
    for each in _inline(page):
        if each.type == "em_open":
            words = []
        elif each.type == "em_close":
            found.append(" ".join(words))
        else:
            words += each.content.split()
    return found
