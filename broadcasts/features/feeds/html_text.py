"""The words and the pictures of a feed's HTML."""

import html
import re
from collections.abc import Callable

import nh3

from broadcasts.composing.articles import foreign_html

_MOST_READ = 50_000
_MOST_OF_WHOLE = 200_000
_UNSTORABLE = re.compile(r"[\0-\x1f\ud800-\udfff]")
_BETWEEN_WORDS = re.compile(r"(?=</?(?:p|br|div|li|t[dh]|h[1-6]|blockquote|figcaption)\b)", re.I)
# What is inside these is no part of the text, and most of them would give their markup as words.
_UNSHOWN = {
    *("script", "style", "template", "title", "textarea", "xmp", "plaintext", "svg"),
    *("iframe", "object", "video", "audio", "noscript", "noembed", "noframes"),
}
# HTML takes <iframe/> for a start, and all that follows for its content.
_SELF_CLOSED = re.compile(rf"<(?:{'|'.join(sorted(_UNSHOWN))})\b[^<>]*/>", re.IGNORECASE)
_IMAGE = re.compile(r"<img [^>]*>")
_ANY_IMAGE = re.compile(r"<img\s[^<>]*>", re.IGNORECASE)
_DECORATION = re.compile(r' (?:width|height)="\d\d?(?:px)?"|class="[^"]*(?:emoji|smiley)')


def words(markup: str) -> str:
    return html.unescape(_cleaned(_BETWEEN_WORDS.sub(" ", markup[:_MOST_READ]), {}))


def pictures(markup: str) -> list[str]:
    """The pictures' addresses, without emoji, icons and the pixels that count readers."""
    cleaned = _cleaned(markup[:_MOST_READ], {"img": {"src", "width", "height", "class"}})
    tags = (tag for tag in _IMAGE.findall(cleaned) if not _DECORATION.search(tag))
    return [html.unescape(source) for tag in tags for source in re.findall(' src="([^"]*)"', tag)]


def whole(markup: str, address_of: Callable[[str], str]) -> str:
    """As much of its HTML as an article can show. `address_of` completes a relative address."""
    storable = re.sub(r"[\0\ud800-\udfff]", " ", markup[:_MOST_OF_WHOLE])
    return nh3.clean(
        _ANY_IMAGE.sub(_without_decoration, _SELF_CLOSED.sub(" ", storable)),
        tags=foreign_html.TAGS,
        attributes=foreign_html.ATTRIBUTES,
        clean_content_tags=_UNSHOWN,
        link_rel=None,
        url_relative=lambda address: address_of(address) or None,
    ).strip()


def _without_decoration(image: re.Match[str]) -> str:
    return "" if _DECORATION.search(image[0]) else image[0]


def _cleaned(markup: str, kept: dict[str, set[str]]) -> str:
    markup = _SELF_CLOSED.sub(" ", _UNSTORABLE.sub(" ", markup))
    return nh3.clean(markup, tags=set(kept), attributes=kept, clean_content_tags=_UNSHOWN)
