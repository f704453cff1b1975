"""What an item is known again by. Generators drop and change ids, and authors edit and move posts.

So an item has several marks, and is the same item as long as one of them is left.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from broadcasts.composing import digests
from broadcasts.composing.feed_data import Item
from broadcasts.features.feeds.parser import Document, Entry

_Mark = tuple[str, ...]


@dataclass(eq=False)
class Marked:
    item: Item
    marks: set[str]


def of(document: Document) -> list[Marked]:
    """Each item once, in the feed's order."""
    site = _bare(document.about["link"])
    entries = list(_without_repeats(document.entries, site))
    # What several items share, such as one link for all episodes, tells none of them apart.
    uses = Counter(mark for entry in entries for mark in {*_strong(entry, site), *_weak(entry)})
    marked = []
    for entry in entries:
        strong = {mark for mark in _strong(entry, site) if uses[mark] == 1}
        found = strong | {mark for mark in _weak(entry) if uses[mark] == 1}
        kept = {mark for mark in found if _counts(mark, {kind for kind, *_values in strong})}
        # Sites move and resize pictures, so those say nothing.
        own = {k: v for k, v in entry.item.items() if k not in ("image", "content")}
        whole = digests.digest([entry.id, own])
        marked.append(Marked(entry.item, {whole, *map(digests.digest, kept)}))
    return marked


def _strong(entry: Entry, site: str) -> Iterator[_Mark]:
    for kind, value in (("id", _bare(entry.id)), ("link", _bare(entry.item["link"]))):
        if value and value != site:
            yield kind, value


def _weak(entry: Entry) -> Iterator[_Mark]:
    title, summary, date = entry.item["title"], entry.item["summary"], entry.item["date"]
    yield "title and more", title, date or summary
    if summary and date:
        yield "summary and date", summary, date
    for value in filter(None, (title, summary, date)):
        yield "alone", value


def _counts(mark: _Mark, strong_kinds: set[str]) -> bool:
    """A new post can have an old title or text, so those alone count only for want of better."""
    if mark[0] == "alone":
        return not strong_kinds
    return mark[0] != "summary and date" or "link" not in strong_kinds


def _without_repeats(entries: list[Entry], site: str) -> Iterator[Entry]:
    """A feed may list an item twice, or with each of its revisions."""
    seen: set[_Mark] = set()
    for entry in entries:
        own_id, link = _bare(entry.id), _bare(entry.item["link"])
        title, summary, date = entry.item["title"], entry.item["summary"], entry.item["date"]
        keys: set[_Mark] = {(link, title, date, summary)}
        if own_id and site not in (own_id, link):
            keys.add((own_id, link))
        if seen.isdisjoint(keys):
            yield entry
        seen |= keys


def _bare(address: str) -> str:
    """The address without the parts that change while it leads to the same page."""
    address = re.sub(r"^https?://(www\.)?", "", address.strip())
    return re.sub(r"[?&]utm_\w+=[^&#]*", "", address).rstrip("/")
