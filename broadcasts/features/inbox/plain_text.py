"""Puts what a message holds into plain text, with the address behind each link."""

from collections.abc import Iterable, Iterator
from textwrap import indent

from broadcasts.botapi.json_types import Json
from broadcasts.features.inbox import message_files
from broadcasts.features.inbox.json_values import as_list, as_number, as_object, as_text, given

_FOR_MACHINES = ("file_id", "file_unique_id", "thumbnail", "entities")  # as a name's ending


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def with_addresses(text: str, entities: object) -> str:
    units, pieces, done = text.encode("utf-16-le"), [], 0  # in which Telegram counts
    for end, url in sorted(_links(entities)):
        pieces += [units[done * 2 : end * 2], f" ({url})".encode("utf-16-le")]
        done = end
    return b"".join([*pieces, units[done * 2 :]]).decode("utf-16-le", errors="replace")


def of_blocks(blocks: object) -> str:
    """The text of a rich message."""
    return lines(*(_block(as_object(block)) for block in as_list(blocks)))


def values(fields: object, *names: str) -> str:
    """The fields' values on one line."""
    return " ".join(filter(None, (outline(as_object(fields).get(name)) for name in names)))


def place(location: object) -> str:
    return values(location, "latitude", "longitude")


def outline(value: object) -> str:
    """Anything, as indented lines of `name: value`."""
    if isinstance(value, list):
        return lines(*map(outline, value))
    if isinstance(value, dict):
        return lines(*(_field(as_text(name), each) for name, each in given(value).items()))
    return "" if value is None else as_text(str(value))


def _field(name: str, value: object) -> str:
    if name.endswith(_FOR_MACHINES):
        return ""
    if isinstance(value, dict | list):
        return lines(f"{name}:", indent(outline(value), "  "))
    return f"{name}: {outline(value)}"


def _links(entities: object) -> Iterator[tuple[int, str]]:
    """Each link's end, and its address."""
    for entity in map(as_object, as_list(entities)):
        if url := as_text(entity.get("url")):
            yield sum(as_number(entity.get(name)) or 0 for name in ("offset", "length")), url


def _block(block: Json) -> str:
    """A block is read by its fields and not its type, so a new type of a familiar shape works."""
    file = message_files.held_by(block)
    text = lines(
        f"[{file.name}]" if file else "",
        place(block.get("location")),
        _inline(block.get("summary")),
        _inline(block),
        of_blocks(block.get("blocks")),
        _inline(block.get("caption")),
        *(_item(as_object(item)) for item in as_list(block.get("items"))),
        *(_row(as_list(cells)) for cells in as_list(block.get("cells"))),
        _row(as_list(block.get("buttons"))),
        *(_credit(as_object(each)) for each in (block, block.get("caption"))),
    )
    is_bare = block.get("type") in ("paragraph", "divider", "anchor")
    return text or ("" if is_bare else outline(block))


def _item(item: Json) -> str:
    box = ("☑" if item.get("is_checked") else "☐") if item.get("has_checkbox") else ""
    label = "".join(f"{mark} " for mark in (as_text(item.get("label")), box) if mark)
    return label + of_blocks(item.get("blocks")).replace("\n", "\n" + " " * len(label))


def _row(cells: Iterable[object]) -> str:
    return " | ".join(map(_inline, cells))


def _credit(fields: Json) -> str:
    name = _inline(fields.get("credit"))
    return name and f"— {name}"


def _inline(text: object) -> str:
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return as_text(text)
    words = _inline([text.get(key) for key in ("text", "button", "alternative_text", "expression")])
    address = values(text, "url", "email_address", "phone_number")
    return f"{words} ({address})" if address and address != words else words
