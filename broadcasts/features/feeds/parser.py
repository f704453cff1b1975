"""Turns a feed's document into plain values. Only an item's content keeps some markup."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from w3lib import encoding

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing.feed_data import Item
from broadcasts.features.feeds import dates, html_text, json_format, xml_format
from broadcasts.features.feeds.listings import Post, Text
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

MOST_ENTRIES = 2000
TITLE_LENGTH = 300
SUMMARY_LENGTH = 1000
CONTENT_LENGTH = 32_000  # as much as a run's data can hold

_LINK_LENGTH = 2000
_MOST_CATEGORIES = 10
_MOST_BROKEN = 0.02  # of its characters
_GAPS = re.compile(r"[\s\0-\x1f\ud800-\udfff]+")


@dataclass(frozen=True)
class Entry:
    id: str
    item: Item


@dataclass(frozen=True)
class Document:
    about: Json
    entries: list[Entry]  # in the feed's own order


def parse(body: bytes, headers: Mapping[str, str]) -> Document:
    """`headers` give its encoding, and in Content-Location the address that its links are under."""
    text, address = _decoded(body, headers), headers.get("content-location", "")
    if not text:
        raise Refusal(_("The server's answer is empty."))
    listing = json_format.read(text) if text.startswith("{") else xml_format.read(text, address)
    if not listing:
        raise Refusal(_("That address does not give an RSS, Atom or JSON feed."))
    if text.count("\N{REPLACEMENT CHARACTER}") > _MOST_BROKEN * len(text):
        raise Refusal(_("The feed is not written in the character encoding that it names."))
    if len(listing.posts) > MOST_ENTRIES:
        raise Refusal(_("A feed may list at most %d items.") % MOST_ENTRIES)
    site = _first_link([listing.link], address)
    about = {"title": _first_text([listing.title], TITLE_LENGTH), "link": site}
    entries = [_entry(post, address, site, listing.language) for post in listing.posts]
    return Document(about, [entry for entry in entries if entry.item["title"]])


def _decoded(body: bytes, headers: Mapping[str, str]) -> str:
    """The document's own word comes first, since servers name one encoding for all their files."""
    declared = encoding.html_body_declared_encoding(body)
    name = declared or encoding.http_content_type_encoding(headers.get("content-type")) or "utf-8"
    return encoding.html_to_unicode(f"text/xml; charset={name}", body)[1].lstrip()


def _entry(post: Post, address: str, site: str, language: str) -> Entry:
    summary, link = _first_text(post.texts, SUMMARY_LENGTH), _first_link(post.links, address)
    categories = (_line(name, 100) for name in post.categories[:_MOST_CATEGORIES])
    item = Item(
        title=_first_text(post.titles, TITLE_LENGTH) or _line(summary, 100) or link,
        link=link or site,
        summary=summary,
        content=_content(post, link or address),
        author=_line(post.author, 100),
        date=next(filter(None, (dates.read(date, language) for date in post.dates)), ""),
        categories=list(filter(None, categories)),
        image=_first_link(post.images, address)
        or _first_link(_inline_images(post), link or address),
    )
    return Entry(post.id, item)


def _content(post: Post, base: str) -> str:
    """The fullest of its texts, and HTML rather than the same words without it."""
    found = [
        html_text.whole(
            text.value if text.is_html else html.escape(text.value).replace("\n", "<br>"),
            lambda address: _first_link([address], base),
        )
        for text in post.texts
        if text.value
    ]
    fullest = max(found, key=len, default="")
    return fullest if len(fullest) <= CONTENT_LENGTH else fullest[: CONTENT_LENGTH - 1] + "…"


def _inline_images(post: Post) -> Iterator[str]:
    for text in post.texts:
        if text.is_html:
            yield from html_text.pictures(text.value)


def _first_text(texts: list[Text], length: int) -> str:
    plain = (html_text.words(text.value) if text.is_html else text.value for text in texts)
    return next(filter(None, (_line(text, length) for text in plain)), "")


def _line(text: str, length: int) -> str:
    text = _GAPS.sub(" ", text).strip()
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def _first_link(addresses: Iterable[str], base: str) -> str:
    for given in filter(None, map(str.strip, addresses)):
        with suppress(ValueError):
            address = _GAPS.sub("%20", given if "://" in given[:8] else urljoin(base, given))
            is_web = address.lower().startswith(("http://", "https://"))
            if is_web and len(address) <= _LINK_LENGTH and limits.is_link(address):
                return address
    return ""
