"""Reads JSON Feed 1 and 1.1. A value of the wrong type spoils only itself."""

import json

from broadcasts.features.feeds.listings import Listing, Post, Text
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def read(text: str) -> Listing | None:
    """The listing of a JSON Feed, or None for JSON of another kind."""
    try:
        feed = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Refusal(_("The feed is not valid JSON: %s.") % error) from None
    if "jsonfeed.org/version/" not in _text(feed, "version") or "items" not in feed:
        return None
    posts = [_post(item, _author(feed)) for item in _list(feed, "items")]
    title, site = Text(_text(feed, "title")), _text(feed, "home_page_url")
    return Listing(title, site, _text(feed, "language"), posts)


def _post(item: object, feeds_author: str) -> Post:
    def texts(*names: str) -> list[str]:
        return [_text(item, name) for name in names]

    own_id, files = _text(item, "id"), _list(item, "attachments")
    id_as_link = own_id if own_id.startswith(("http://", "https://")) else ""
    pictures = [file for file in files if _text(file, "mime_type").startswith("image/")]
    return Post(
        id=own_id,
        titles=[Text(_text(item, "title"))],
        texts=[
            *map(Text, texts("summary", "content_text")),
            Text(_text(item, "content_html"), is_html=True),
        ],
        links=[*texts("url", "external_url"), id_as_link, *(_text(file, "url") for file in files)],
        images=[*texts("image", "banner_image"), *(_text(file, "url") for file in pictures)],
        dates=texts("date_published", "date_modified"),
        author=_author(item) or feeds_author,
        categories=[tag for tag in _list(item, "tags") if isinstance(tag, str)],
    )


def _author(holder: object) -> str:
    names = (_text(each, "name") for each in [*_list(holder, "authors"), _part(holder, "author")])
    return next(filter(None, names), "")


def _part(holder: object, name: str) -> object:
    return holder.get(name) if isinstance(holder, dict) else None


def _text(holder: object, name: str) -> str:
    value = _part(holder, name)
    return str(value) if type(value) in (str, int, float) else ""


def _list(holder: object, name: str) -> list[object]:
    value = _part(holder, name)
    return value if isinstance(value, list) else []
