"""Data that stands in for a program's, while staff write and try a message."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import data
from broadcasts.composing.message import Message
from broadcasts.composing.needs import EACH, Name
from broadcasts.models import Campaign

# An object's parts by name, a list's item under EACH, and nothing in a text or a number.
Shape = dict[str, "Shape"]


def shape_of(names: Iterable[Name]) -> Shape:
    return _shape([name[: data.MOST_DEPTH] for name in names])


def filled_with(text: str, shape: Shape) -> object:
    """Has `text` under every name, and one item in every list."""
    if EACH in shape:
        return [filled_with(text, shape[EACH])]
    return {name: filled_with(text, part) for name, part in shape.items()} or text


def if_needed(message: Message, campaign: Campaign) -> Json:
    """A message that can go without data is shown without it, as a broadcast would send it."""
    return campaign.example_data if data.is_needed(message) else {}


def what_to_add(message: Message, variant: str, example: Json) -> str:
    missing = data.listed(data.missing(message, variant, example))
    return missing and _("For the preview and tests, fill in %s under “Example data”.") % missing


def _shape(names: list[Name]) -> Shape:
    under: dict[str, list[Name]] = {}
    for name in filter(None, names):
        under.setdefault(name[0], []).append(name[1:])
    return {key: _part(rests) for key, rests in under.items()}


def _part(rests: list[Name]) -> Shape:
    keys = {rest[0] for rest in rests if rest}
    if EACH in keys:
        items = [rest[1:] for rest in rests if rest and rest[0] in (EACH, "first", "last")]
        return {EACH: _part(items)}
    is_text_and_its_length = () in rests and keys == {"size"}
    return {} if is_text_and_its_length else _shape(rests)
