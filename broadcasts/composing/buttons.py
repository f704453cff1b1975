"""Telegram's rules for inline keyboards."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.models import Button
from subscribers.errors import Refusal


def as_json(button: Button) -> Json:
    kind, value = button.kind, button.value.strip()
    if any(mark in button.label + value for mark in ("{{", "{%")):
        raise Refusal(_("Buttons cannot be personalised."))
    if kind == Button.Kind.CALLBACK:
        if len(value.encode()) > limits.CALLBACK_DATA_BYTES:
            raise Refusal(_("Callback data holds at most %d bytes.") % limits.CALLBACK_DATA_BYTES)
    elif not limits.is_link(value):
        raise Refusal(_("“%s” is not a full address, such as https://example.org.") % value)
    if kind == Button.Kind.MINI_APP and not value.startswith("https://"):
        raise Refusal(_("A Mini App's address must begin with https://."))
    return {"text": button.label, kind: {"url": value} if kind == Button.Kind.MINI_APP else value}


def keyboard(buttons: Iterable[Button]) -> list[list[Json]]:
    in_order = sorted(buttons, key=lambda button: button.row)
    rows = [list(map(as_json, row)) for _n, row in groupby(in_order, lambda button: button.row)]
    if len(in_order) > limits.BUTTONS or any(len(row) > limits.BUTTONS_PER_ROW for row in rows):
        raise Refusal(
            _("A message holds at most %(all)d buttons, and a row %(row)d.")
            % {"all": limits.BUTTONS, "row": limits.BUTTONS_PER_ROW}
        )
    return rows


def from_keyboard(rows: list[list[Json]]) -> Iterator[Button]:
    for number, row in enumerate(rows, start=1):
        for stored in row:
            yield from_json(stored, number)


def from_json(stored: Json, row: int = 1) -> Button:
    kind = next(kind for kind in Button.Kind.values if kind in stored)
    value = stored[kind]["url"] if kind == Button.Kind.MINI_APP else stored[kind]
    return Button(label=stored["text"], kind=kind, value=value, row=row)
