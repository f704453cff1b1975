"""A message's markup, made safe to show on a page."""

import html
import re
from collections.abc import Mapping

import nh3
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from broadcasts.composing.articles import tags

_FORMATS = {"b", "i", "u", "s", "a", "code", "tg-spoiler", "span", *tags.INLINE}
_TAGS = _FORMATS | (tags.BLOCKS - tags.FILES) | {"img"}
_ATTRIBUTES = {
    "a": {"href"},
    "blockquote": {"expandable"},
    "details": {"open"},
    "ol": {"start", "type"},
    "img": {"src", "alt"},
    "span": {"data-file"},
    **dict.fromkeys(tags.CELLS, {"colspan", "rowspan"}),
}
_OWN_BLOCKS = "|".join(tags.BLOCKS - {"blockquote", "pre"})
# The page shows line breaks, and these blocks make their own.
_BREAK_AT_BLOCK = re.compile(
    rf"\n(?=<(?:{_OWN_BLOCKS})\b)|(</(?:{_OWN_BLOCKS})>|<(?:hr|img)[^<>]*>)\n"
)


def of(text: str, pictures: Mapping[str, str] | None = None) -> str:
    """`pictures` has the addresses of the message's own, by name. The page loads no others."""
    own = pictures or {}

    def shown(file: re.Match[str]) -> str:
        source = html.unescape(file["source"])
        if source in own:
            inner = format_html('<img src="{}" alt="{}">', own[source], source)
        elif tags.is_remote(source):
            inner = format_html('<a href="{}">🖼 {}</a>', source, source)
        else:
            inner = format_html("📎 {}", source)
        return format_html('<span data-file="{}">{}</span>', source, inner)

    def allowed(tag: str, name: str, value: str) -> str | None:
        return None if name == "src" and value not in own.values() else value

    text = tags.FILE.sub(shown, _BREAK_AT_BLOCK.sub(lambda found: found[1] or "", text))
    return mark_safe(nh3.clean(text, tags=_TAGS, attributes=_ATTRIBUTES, attribute_filter=allowed))
