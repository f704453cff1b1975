"""Data that stands in for a program's, while staff write and try a message."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from django.core.cache import cache
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import data, data_truncation, digests, feed_data, lookups
from broadcasts.composing.message import Message
from broadcasts.composing.required_data import EACH, Name, is_item
from broadcasts.models import Campaign, Feed, Hook, Version
from subscribers.errors import Refusal

# An object's parts by name, a list's item under EACH, and nothing in a text or a number.
Shape = dict[str, "Shape"]
_TRIED_FEED_SECONDS = 24 * 3600


def shape_of(names: Iterable[Name]) -> Shape:
    return _shape([name[: data.MOST_DEPTH] for name in names])


def filled_with(text: str, shape: Shape) -> object:
    """Data that has `text` under every name, and one item in every list."""
    if EACH in shape:
        return [filled_with(text, shape[EACH])]
    return {name: filled_with(text, part) for name, part in shape.items()} or text


def keep_tried_feed(address: str, feed: Feed) -> None:
    """The editor's preview follows each key, so it must not read the feed itself."""
    cache.set(_key_of(address), (feed.about, feed.newest), _TRIED_FEED_SECONDS)


def tried_feed(form: Mapping[str, object]) -> Feed | None:
    """The feed whose address is typed on a campaign's page, once it has been read."""
    address = str(form.get("feed_address", "")).strip()
    about, newest = cache.get(_key_of(address), ({}, [])) if address else ({}, [])
    return Feed(about=about, newest=newest) if newest and form.get("when") == "later" else None


def _key_of(address: str) -> str:
    return f"tried-feed:{digests.digest(address)}"


def real(message: Message, campaign: Campaign, tried: Feed | None = None) -> Json:
    """A campaign's list headings, newest feed items or last hook body, which beat made-up data."""
    if tried:
        return feed_data.of_newest(tried, message)
    if not campaign.pk:
        return {}
    if listed := campaign.recipient_list:
        return dict(listed.placeholders)
    if feed := campaign.feeds.exclude(newest=[]).order_by("pk").last():
        return feed_data.of_newest(feed, message)
    hooks = Hook.objects.filter(campaign=campaign)
    return hooks.values_list("last_body", flat=True).first() or {}


def of_feed(feed: Feed, version: Version) -> Json:
    message = Message.of(version)
    return data_truncation.to_fit(message, feed_data.of_newest(feed, message))


def of(message: Message, campaign: Campaign, tried: Feed | None = None) -> Json:
    """The data of its previews and tests."""
    if given := real(message, campaign, tried):
        with suppress(Refusal):  # the preview names the fault
            return data_truncation.to_fit(message, given)
    return given or campaign.example_data


def if_needed(message: Message, campaign: Campaign) -> Json:
    """A message that can go without data is shown without it, as a broadcast would send it."""
    return of(message, campaign) if data.is_needed(message) else {}


def what_is_lacking(message: Message, variant: str, given: Json) -> str:
    """Says what is missing from real data, which staff cannot add to."""
    missing = data.listed(data.missing(message, variant, given))
    return missing and _("The message needs %s, which the data lacks.") % missing


def what_to_add(message: Message, variant: str, example: Json) -> str:
    missing = data.listed(data.missing(message, variant, example))
    return missing and _("For the preview and tests, fill in %s under “Example data”.") % missing


def as_fields(given: Json) -> str:
    """A text that prints everything in this data, for staff to copy from."""
    return "\n".join(_fields(given, "data", 0))


def _fields(value: object, path: str, loops: int) -> Iterator[str]:
    indent = "  " * loops
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _fields(part, lookups.written([name], path), loops)
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        item = f"item{loops + 1}" if loops else "item"
        yield f"{indent}{{% for {item} in {path} %}}"
        yield from _fields(value[0], item, loops + 1)
        yield f"{indent}{{% endfor %}}"
    else:
        yield f"{indent}{{{{ {path} }}}}"


def _shape(names: list[Name]) -> Shape:
    under: dict[str, list[Name]] = {}
    for name in filter(None, names):
        under.setdefault(str(name[0]), []).append(name[1:])
    return {key: _part(rests) for key, rests in under.items()}


def _part(rests: list[Name]) -> Shape:
    keys = {rest[0] for rest in rests if rest}
    if any(key == EACH or isinstance(key, int) for key in keys):
        items = [rest[1:] for rest in rests if rest and is_item(rest[0])]
        return {EACH: _part(items)}
    is_text_and_its_length = () in rests and keys == {"size"}
    return {} if is_text_and_its_length else _shape(rests)
