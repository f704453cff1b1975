"""Renames the elements that feedparser would misread, which it then hands over as plain values.

It takes a `<title>`, a `<link>` or a date for the item's own, however deep in the item it lies.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

_TAG = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
    r"""|<(?P<closes>/?)(?P<name>[\w:.-]++)(?:"[^"<]*"|'[^'<]*'|[^<>])*+>""",
    re.DOTALL,
)
_ITEMS = {"item", "entry"}
_HOLDERS = {"rss", "rdf", "channel", "feed", *_ITEMS}
_IDS = {"guid", "id"}
_OWN_VALUES = {
    *("title", "link", "url", "description", "summary", "content", "encoded", "enclosure"),
    *("pubdate", "published", "updated", "date", "author", "creator", "category", *_IDS),
}
_NEVER_OWN = {"image", "media:title", "media:description"}


@dataclass
class _Element:
    start: re.Match[str]
    parent: "_Element | None"
    end: re.Match[str] | None = None  # an empty element has none, and nor has a forgotten one
    owner: "_Element | None" = None  # the nearest around it that has an end
    is_in_item: bool = False
    is_renamed: bool = False

    @property
    def name(self) -> str:
        return self.start["name"].lower()

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]


def set_apart(document: str) -> str:
    """`<media:title>` becomes `<x_media_title>`, and an id is repeated as `<x_raw>`."""
    changes = sorted(change for each in _elements(document) for change in _changes(each, document))
    pieces, done = [], 0
    for (start, end), replacement in changes:
        pieces += [document[done:start], replacement]
        done = end
    return "".join(pieces) + document[done:]


def _elements(document: str) -> list[_Element]:
    """Finds elements by their tags alone, since many feeds are not well-formed."""
    found: list[_Element] = []
    around: list[_Element] = []
    open_names: Counter[str] = Counter()
    for tag in _TAG.finditer(document):
        if not (name := (tag["name"] or "").lower()):
            continue
        if not tag["closes"]:
            found.append(_Element(tag, around[-1] if around else None))
            if not tag[0].endswith("/>"):
                around.append(found[-1])
                open_names[name] += 1
        elif open_names[name]:
            while (last := around.pop()).name != name:
                open_names[last.name] -= 1
            open_names[name] -= 1
            last.end = tag
    for element in found:
        if parent := element.parent:
            element.owner = parent if parent.end else parent.owner
        if owner := element.owner:
            element.is_in_item = owner.is_in_item or owner.local_name in _ITEMS
            element.is_renamed = _would_mislead(element, owner)
    return found


def _would_mislead(element: _Element, owner: _Element) -> bool:
    if element.name in _NEVER_OWN or (element.is_in_item and element.local_name in _ITEMS):
        return True
    is_nested = owner.is_renamed or owner.local_name not in _HOLDERS
    return is_nested and element.local_name in _OWN_VALUES and element.name != "media:content"


def _changes(element: _Element, document: str) -> Iterator[tuple[tuple[int, int], str]]:
    start, end = element.start, element.end
    if element.is_renamed:
        name = "x_" + element.name.replace(":", "_")
        if element.name == "url" and element.owner:  # an image's, and not an author's
            name = f"x_{element.owner.local_name}_url"
        yield start.span(), f"<{name}>" if end else f"<{name}/>"
        if end:
            yield end.span(), f"</{name}>"
    elif end and element.local_name in _IDS:
        yield end.span(), f"{end[0]}<x_raw>{document[start.end() : end.start()]}</x_raw>"
