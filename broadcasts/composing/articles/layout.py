"""Writes a filled-in article as Telegram reads it, and refuses one that is over its limits."""

import re
from dataclasses import dataclass, field

from broadcasts.botapi import limits
from broadcasts.composing import markup
from broadcasts.composing.articles import tags
from broadcasts.composing.text_cache import cached_by_text
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

# A format is opened again in each paragraph that it spans, so the result can outgrow its source.
_MOST_CHARACTERS = 4 * markup.MOST_BYTES
_TOKEN = re.compile(
    rf'(?P<file>{tags.FILE.pattern})|(?P<anchor><a name="[^"<>]*"></a>)'
    r"|<(?P<closes>/?)(?P<tag>[\w-]+)[^<>]*>|[^<]+"
)
_WITH_PARAGRAPHS = {tags.TOP, "blockquote", "details"}
_UNCOUNTED = {*tags.CELLS, "caption", "figcaption", "summary", "cite"}  # parts of another block


@cached_by_text()
def of(filled: str) -> str:
    """An empty line parts paragraphs, and a single break is a <br>. Files keep their sources."""
    page = _Page()
    for token in _TOKEN.finditer(filled):
        page.add(token)
    page.end_text()
    return "".join(page.pieces)


@dataclass
class _Page:
    pieces: list[str] = field(default_factory=list)
    open_blocks: list[str] = field(default_factory=lambda: [tags.TOP])
    formats: list[tuple[str, str]] = field(default_factory=list)  # their opening and closing tags
    begun: int = 0  # how many of those are open in `pieces`
    has_text: bool = False  # since the last block began or ended
    breaks: int = 0
    size: int = 0
    blocks: int = 0
    files: int = 0
    columns: int = 0

    @property
    def _in_paragraph(self) -> bool:
        return self.has_text and self.open_blocks[-1] in _WITH_PARAGRAPHS

    def add(self, token: re.Match[str]) -> None:
        name = token["tag"]
        if token["file"] or name == "hr":
            self._add_leaf(token[0], is_file=bool(token["file"]))
        elif token["anchor"]:
            self._add_words(token[0], levels=1)
        elif not name:
            self._add_text(token[0])
        elif name in tags.BLOCKS:
            self.end_text()
            (self._close_block if token["closes"] else self._open_block)(name, token[0])
        elif not token["closes"]:
            self.formats.append((token[0], f"</{name}>"))
        else:
            self._close_formats(len(self.formats) - 1)
            self.formats.pop()

    def end_text(self) -> None:
        self._close_formats(0)
        if self._in_paragraph:
            self._write("</p>")
        self.has_text, self.breaks = False, 0

    def _add_text(self, text: str) -> None:
        if self.open_blocks[-1] == "pre":
            self._add_words(text)
            return
        for number, line in enumerate(text.split("\n")):
            self.breaks += bool(number)
            if line.strip(" \t") or (line and self.has_text and not self.breaks):
                self._add_words(line)

    def _add_words(self, words: str, levels: int = 0) -> None:
        if self._in_paragraph and self.breaks > 1:
            self.end_text()
        if self.has_text:
            self._write("<br>" * self.breaks)
        elif self.open_blocks[-1] in _WITH_PARAGRAPHS:
            self._count_block()
            self._write("<p>")
        self.has_text, self.breaks = True, 0
        self._check_depth(self._in_paragraph + len(self.formats) + levels)
        self._write("".join(opening for opening, _closing in self.formats[self.begun :]) + words)
        self.begun = len(self.formats)

    def _close_formats(self, kept: int) -> None:
        while self.begun > kept:
            self.begun -= 1
            self._write(self.formats[self.begun][1])

    def _add_leaf(self, tag: str, is_file: bool) -> None:
        self.end_text()
        self._count_block()
        self._check_depth(1)
        self.files += is_file
        if self.files > limits.ARTICLE_FILES:
            raise Refusal(too_many_files())
        self._write(tag)

    def _open_block(self, name: str, tag: str) -> None:
        self._check_depth(1)
        if name not in _UNCOUNTED:
            self._count_block()
        if name == "tr":
            self.columns = 0
        elif name in tags.CELLS:
            self.columns += int(span[1]) if (span := re.search(r'colspan="(\d+)', tag)) else 1
            if self.columns > limits.ARTICLE_COLUMNS:
                raise Refusal(_("A table may have %d columns.") % limits.ARTICLE_COLUMNS)
        self.open_blocks.append(tag[1:-1] if name == "blockquote" else name)
        self._write(tag)

    def _close_block(self, name: str, tag: str) -> None:
        """A block with nothing in it is left out, as after a loop over an empty list."""
        self.open_blocks.pop()
        if name in tags.CELLS or not re.fullmatch(rf"<{name}( [^<>]*)?>", self.pieces[-1]):
            self._write(tag)
        else:
            self.pieces.pop()
            self.blocks -= name not in _UNCOUNTED

    def _count_block(self) -> None:
        self.blocks += 1
        if self.blocks > limits.ARTICLE_BLOCKS:
            words = _("An article may have %d paragraphs, list items, table rows and other blocks.")
            raise Refusal(words % limits.ARTICLE_BLOCKS)

    def _check_depth(self, more: int) -> None:
        if len(self.open_blocks) - 1 + more > limits.ARTICLE_LEVELS:
            words = _("An article's blocks and formatting may be nested %d deep.")
            raise Refusal(words % limits.ARTICLE_LEVELS)

    def _write(self, piece: str) -> None:
        self.size += len(piece)
        if self.size > _MOST_CHARACTERS:
            raise Refusal(_("It has more formatting and links than Telegram allows."))
        self.pieces.append(piece)


def too_many_files() -> str:
    return _("An article holds at most %d files.") % limits.ARTICLE_FILES
