"""Turns a feed's document into plain values. None of its markup gets any further."""

import html
import io
import re
from calendar import timegm
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from xml.sax import SAXException

import feedparser
import nh3
from django.utils.translation import gettext as _
from feedparser import FeedParserDict

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing.feed_data import Item
from subscribers.errors import Refusal

MOST_ENTRIES = 2000
TITLE_LENGTH = 300
SUMMARY_LENGTH = 1000

_LINK_LENGTH = 2000
_MOST_CATEGORIES = 10
_MOST_MARKUP_READ = 50_000
_BETWEEN_WORDS = re.compile(r"(?=</?(?:p|br|div|li|t[dh]|h[1-6]|blockquote|figcaption)\b)", re.I)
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
    # Without the NULs, UTF-16 reads like ASCII.
    _refuse_entities(letters := body.replace(b"\0", b""))
    try:
        # As a stream, since it would take bytes for the name of a file.
        parsed = feedparser.parse(
            io.BytesIO(body),
            response_headers=headers,
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception:  # it lets out whatever its helpers raise on odd input
        parsed = FeedParserDict()
    if not parsed.get("version"):
        raise Refusal(_("That address does not give an RSS or Atom feed."))
    # It forgives much, but half an item would be taken for a new one.
    is_closed = re.search(rb"</(\w+:)?(rss|feed|rdf)\s*>", letters, re.IGNORECASE)
    if isinstance(parsed.get("bozo_exception"), SAXException) and not is_closed:
        raise Refusal(_("The feed breaks off before its end."))
    if len(parsed.entries) > MOST_ENTRIES:
        raise Refusal(_("A feed may list at most %d items.") % MOST_ENTRIES)
    site = _first_link([parsed.feed.get("link")])
    about = {"title": _text(parsed.feed.get("title_detail"), TITLE_LENGTH), "link": site}
    entries = [_entry(entry, site) for entry in parsed.entries]
    return Document(about, [entry for entry in entries if entry.item["title"]])


def _refuse_entities(letters: bytes) -> None:
    """A few declarations can make a small document grow to gigabytes."""
    first_element = re.search(rb"<\w", letters)
    if b"<!ENTITY" in letters[: first_element.start() if first_element else None]:
        raise Refusal(_("The feed declares entities of its own, which Telecast does not read."))


def _entry(entry: FeedParserDict, site: str) -> Entry:
    texts = [entry.get("summary_detail"), *entry.get("content", [])]
    summary = next(filter(None, (_text(text, SUMMARY_LENGTH) for text in texts)), "")
    files = [file.get("href") for file in entry.get("enclosures", [])]
    link = _first_link([entry.get("link"), *files])
    title = _text(entry.get("title_detail"), TITLE_LENGTH) or _line(summary, 100) or link
    tags = [_line(tag.get("term") or "", 100) for tag in entry.get("tags", [])[:_MOST_CATEGORIES]]
    item = Item(
        title=title,
        link=link or site,
        summary=summary,
        author=_line(entry.get("author_detail", {}).get("name") or "", 100),
        date=_date(entry),
        categories=list(filter(None, tags)),
    )
    return Entry(entry.get("id") or "", item)


def _text(detail: FeedParserDict | None, length: int) -> str:
    if not detail:
        return ""
    text = detail.get("value", "")[:_MOST_MARKUP_READ]
    if "html" in detail.get("type", ""):
        spaced = _BETWEEN_WORDS.sub(" ", _GAPS.sub(" ", text))
        text = html.unescape(nh3.clean(spaced, tags=set()))
    return _line(text, length)


def _line(text: str, length: int) -> str:
    text = _GAPS.sub(" ", text).strip()
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def _first_link(addresses: list[str | None]) -> str:
    for given in filter(None, addresses):
        address = _GAPS.sub("%20", given.strip())
        is_web = address.lower().startswith(("http://", "https://"))
        if is_web and len(address) <= _LINK_LENGTH and limits.is_link(address):
            return address
    return ""


def _date(entry: FeedParserDict) -> str:
    for name in ("published_parsed", "updated_parsed"):
        if name in entry and (parts := entry[name]):
            with suppress(ValueError, OverflowError):
                return datetime.fromtimestamp(timegm(parts), UTC).isoformat()
    return ""
