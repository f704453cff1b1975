"""Reads RSS and Atom."""

import io
import re
from xml.sax import SAXException

import feedparser
from feedparser import FeedParserDict

from broadcasts.features.feeds import xml_elements
from broadcasts.features.feeds.listings import Listing, Post, Text
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_PICTURE_FILE = re.compile(r"\.(jpe?g|png|gif|webp)([?#]|$)", re.IGNORECASE)


def read(text: str, address: str) -> Listing | None:
    """The listing of a feed, or None for a document of another kind."""
    _refuse_entities(text)
    headers = {"content-type": "application/xml; charset=utf-8", "content-location": address}
    try:
        # As a stream, since it would take bytes for the name of a file.
        parsed = feedparser.parse(
            io.BytesIO(xml_elements.set_apart(text).encode()),
            response_headers=headers,
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception:  # it lets out whatever its helpers raise on odd input
        return None
    if not parsed.get("version"):
        return None
    # It forgives much, but half an item would be taken for a new one.
    is_closed = re.search(r"</(\w+:)?(rss|feed|rdf)\s*>", text, re.IGNORECASE)
    if isinstance(parsed.get("bozo_exception"), SAXException) and not is_closed:
        raise Refusal(_("The feed breaks off before its end."))
    feed, posts = parsed.feed, list(map(_post, parsed.entries))
    title = _text(feed.get("title_detail"))
    return Listing(title, _page(feed), _plain(feed, "language"), posts)


def _refuse_entities(text: str) -> None:
    """A few declarations can make a small document grow to gigabytes."""
    first_element = re.search(r"<\w", text, re.ASCII)
    if "<!ENTITY" in text[: first_element.start() if first_element else None]:
        raise Refusal(_("The feed declares entities of its own, which Telecast does not read."))


def _post(entry: FeedParserDict) -> Post:
    texts = map(_text, [entry.get("summary_detail"), *entry.get("content", [])])
    files = entry.get("enclosures", [])
    return Post(
        id=_plain(entry, "id"),
        titles=[_text(entry.get("title_detail")), Text(_plain(entry, "x_media_title"))],
        texts=[*texts, Text(_plain(entry, "x_media_description"), is_html=True)],
        links=[_page(entry), *(_plain(file, "href") for file in files)],
        images=[
            *(_plain(file, "url") for file in entry.get("media_content", []) if _is_picture(file)),
            *(_plain(file, "href") for file in files if _is_picture(file)),
            *(_plain(file, "url") for file in entry.get("media_thumbnail", [])),
            _plain(entry.get("image", {}), "href"),
            _plain(entry, "x_image_url"),
            _plain(entry, "x_image"),
        ],
        dates=[_plain(entry, "published"), _plain(entry, "updated")],
        author=_plain(entry.get("author_detail", {}), "name"),
        categories=[_plain(tag, "term") for tag in entry.get("tags", [])],
    )


def _page(holder: FeedParserDict) -> str:
    """An item's page. For want of a link, feedparser makes one of the id, address or not."""
    link = _plain(holder, "link")
    is_given = any(each.get("href") == link for each in holder.get("links", []))
    return link if is_given or re.match("https?://", _plain(holder, "x_raw"), re.I) else ""


def _is_picture(file: FeedParserDict) -> bool:
    if kind := _plain(file, "medium") or _plain(file, "type"):
        return kind.startswith("image")
    return bool(_PICTURE_FILE.search(_plain(file, "url") or _plain(file, "href")))


def _text(detail: FeedParserDict | None) -> Text:
    return Text(_plain(detail or {}, "value"), "html" in _plain(detail or {}, "type"))


def _plain(holder: object, name: str) -> str:
    """An element's text, without feedparser's aliases. An unknown one may be any kind of value."""
    value = dict.get(holder, name) if isinstance(holder, dict) else None
    return value if isinstance(value, str) else ""
