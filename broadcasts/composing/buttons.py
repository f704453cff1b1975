"""Telegram's rules for inline keyboards."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import button_templates, personalisation, questions
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.models import Button
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def as_json(button: Button) -> Json:
    label, kind, value = button.label, button.kind, button.value.strip()
    questions.check(button)
    if len(label) > button_templates.LABEL_LENGTH and not has_liquid(label):
        raise Refusal(_("A label may have %d characters.") % button_templates.LABEL_LENGTH)
    if not has_liquid(value):
        button_templates.check_value(kind, value)
    elif kind == Button.Kind.CALLBACK:
        raise Refusal(_("Callback data cannot be personalised."))
    elif kind == Button.Kind.MINI_APP and not value.startswith(("https://", "{{")):
        raise Refusal(_("A Mini App's address must begin with https://."))
    made = {"text": label} | button_templates.action(kind, value)
    for template in button_templates.templates([[made]]):
        personalisation.variables(template)  # refuses what Liquid does not understand
    if tag := questions.tag_of(button):
        made["tag"] = tag
    # Left out unless it is chosen, so that the digests of earlier versions stay as they are.
    return made | {"style": button.style} if button.style else made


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
    kind, value = button_templates.action_of(stored)
    style, tag = stored.get("style", ""), stored.get("tag", "")
    return Button(label=stored["text"], kind=kind, value=value, style=style, tag=tag, row=row)
