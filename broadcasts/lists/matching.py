"""Finds the subscribers whom a list's cells name."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator

from broadcasts.models import RecipientList
from subscribers import batches, phones, values
from subscribers.errors import Refusal
from subscribers.importing import cells
from subscribers.models import Subscriber
from subscribers.phrases import gettext as _

_Match = RecipientList.Match
_IN_ATTRIBUTE = (_Match.ATTRIBUTE, _Match.PHONE)
_SAMPLE = 200


def check(listed: RecipientList) -> None:
    """Refuses a way of matching that could give a row to the wrong person."""
    if not listed.match:
        raise Refusal(_("Choose which column of the list names the people."))
    if listed.match in _IN_ATTRIBUTE and not listed.attribute:
        raise Refusal(_("The attribute that the list is matched with has been deleted."))
    if listed.attribute and listed.attribute.has_typed_answers:
        words = _(
            "People have typed “%s” themselves, and anyone can type another's. "
            "Match the list with something else."
        )
        raise Refusal(words % listed.attribute.name)


def key_of(listed: RecipientList, text: str) -> str:
    """What all ways of writing one value have in common. It is empty if the text names nobody."""
    if listed.match == _Match.CHAT_ID:
        try:
            return str(cells.chat_id(text))
        except Refusal:
            return ""
    if listed.match == _Match.PHONE:
        return phones.ending(text)
    if listed.match == _Match.USERNAME:
        return cells.BEFORE_A_USERNAME.sub("", text.lower())
    if listed.match == _Match.EXTERNAL_ID:
        return unicodedata.normalize("NFC", text)
    return values.folded(" ".join(text.split()))


def erasure_key(listed: RecipientList, text: str) -> str:
    """What erasure remembers of a person whom this text names. Of a chat, that is its id."""
    key = key_of(listed, text)
    if not key or listed.match == _Match.CHAT_ID:
        return key
    return f"{listed.match}:{listed.attribute_id or ''}:{key}"


def is_same(listed: RecipientList, cell: str, own: str) -> bool:
    """For two texts with the same key."""
    return listed.match != _Match.PHONE or phones.same(cell, own)


def value_of(listed: RecipientList, person: Subscriber) -> str:
    if listed.match in _IN_ATTRIBUTE:
        return str(person.attributes.get(listed.attribute.name, "")) if listed.attribute else ""
    return str(getattr(person, listed.match) or "") if listed.match else ""


def people(listed: RecipientList, texts: Collection[str]) -> dict[str, list[int]]:
    """The ids of the subscribers whom each text names, whatever their status."""
    keys = {text: key_of(listed, text) for text in texts}
    wanted, found = set(keys.values()) - {""}, defaultdict(list)
    for pk, value in _candidates(listed, wanted):
        if (key := key_of(listed, value)) in wanted:
            found[key].append((pk, value))
    return {
        text: [pk for pk, value in found.get(key, ()) if is_same(listed, text, value)]
        for text, key in keys.items()
    }


def column_of_external_ids(listed: RecipientList) -> str:
    """The column that holds the most, if any does. Amounts can too, so staff must confirm it."""
    sample = list(listed.rows.order_by("line").values_list("data", flat=True)[:_SAMPLE])
    everyone = Subscriber.objects.filter(bot=listed.campaign.bot_id)
    counts = {
        name: everyone.filter(external_id__in={r[name] for r in sample if name in r}).count()
        for name in listed.headings
    }
    return max(filter(counts.get, counts), key=counts.__getitem__, default="")


def _candidates(listed: RecipientList, keys: set[str]) -> Iterator[tuple[int, str]]:
    """Ids have an index. Other values are all read, since they are compared as no database can."""
    everyone = Subscriber.objects.filter(bot=listed.campaign.bot_id)
    if listed.match in (_Match.CHAT_ID, _Match.EXTERNAL_ID):
        ordered, size = sorted(keys), batches.size()
        for start in range(0, len(ordered), size):
            some = everyone.filter(**{f"{listed.match}__in": ordered[start : start + size]})
            yield from ((pk, str(value)) for pk, value in some.values_list("pk", listed.match))
    elif listed.match == _Match.USERNAME:
        yield from everyone.exclude(username="").values_list("pk", "username").iterator()
    elif listed.attribute:
        name = listed.attribute.name
        having = everyone.filter(attributes__has_key=name)
        for pk, attributes in having.values_list("pk", "attributes").iterator():
            yield pk, str(attributes[name])
