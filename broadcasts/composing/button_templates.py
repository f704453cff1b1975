"""Fields in a button's label, address and text to copy.

A version stores them as they were written. Each is filled in as a small message of its own, so it
has the same language, limits and escaping as the text.
"""

import html
import re
from collections.abc import Iterator

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import link_limits, liquid_syntax, markup, personalisation, render_budget
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.text_cache import cached_by_text
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

LABEL_LENGTH = 64

_Rows = list[list[Json]]
# The kinds whose value Telegram takes inside an object, and its key there.
_INNER = {"web_app": "url", "copy_text": "text"}
_KINDS = ("url", "callback_data", "answer", *_INNER)


def action(kind: str, value: str) -> Json:
    return {kind: {_INNER[kind]: value} if kind in _INNER else value}


def action_of(button: Json) -> tuple[str, str]:
    kind = next(kind for kind in _KINDS if kind in button)
    return kind, button[kind][_INNER[kind]] if kind in _INNER else button[kind]


def check_value(kind: str, value: str) -> None:
    """Checks the value of a button as it is sent."""
    if kind == "answer":
        return  # its value never leaves Telecast
    if kind == "callback_data":
        if len(value.encode()) > limits.CALLBACK_DATA_BYTES:
            raise Refusal(_("Callback data holds at most %d bytes.") % limits.CALLBACK_DATA_BYTES)
    elif kind == "copy_text":
        if not 0 < len(value) <= limits.COPY_TEXT_LENGTH:
            words = _("The text to copy must have from 1 to %d characters.")
            raise Refusal(words % limits.COPY_TEXT_LENGTH)
    elif not limits.is_link(value):
        raise Refusal(_("“%s” is not a full address, such as https://example.org.") % value[:200])
    if kind == "web_app" and not value.startswith("https://"):
        raise Refusal(_("A Mini App's address must begin with https://."))


def templates(rows: _Rows) -> Iterator[str]:
    """Each personalised part of these buttons, as normalised HTML."""
    for row in rows:
        for button in row:
            kind, value = action_of(button)
            if has_liquid(button["text"]):
                yield _words(button["text"])
            if has_liquid(value):
                yield _words(value) if kind == "copy_text" else _link(value)


def filled(
    rows: _Rows, values: personalisation.Values, meter: render_budget.Meter | None = None
) -> _Rows:
    return [[_filled(button, values, meter) for button in row] for row in rows]


def without_unusable(written: _Rows, rows: _Rows) -> tuple[_Rows, _Rows]:
    """Both sets of rows, without the buttons whose filled-in address Telegram could not open."""
    kept_written, kept = [], []
    for written_row, row in zip(written, rows, strict=True):
        if places := [n for n, button in enumerate(row) if not _leads_nowhere(button)]:
            kept_written.append([written_row[n] for n in places])
            kept.append([row[n] for n in places])
    return kept_written, kept


def check(written: _Rows, rows: _Rows) -> None:
    """Refuses buttons that filling in has left without a label, or with a bad value."""
    for written_row, row in zip(written, rows, strict=True):
        for before, button in zip(written_row, row, strict=True):
            if button is before:
                continue
            try:
                if not button["text"]:
                    raise Refusal(_("Its label is empty."))
                check_value(*action_of(button))
            except Refusal as problem:
                raise _about(before["text"], problem) from None


def _leads_nowhere(button: Json) -> bool:
    kind, value = action_of(button)
    if kind == "web_app" and not value.startswith("https://"):
        return True
    return kind in ("url", "web_app") and not link_limits.is_link(value)


def _filled(
    button: Json, values: personalisation.Values, meter: render_budget.Meter | None
) -> Json:
    kind, value = action_of(button)
    if has_liquid(button["text"]):
        label = html.unescape(personalisation.render(_words(button["text"]), values, meter))
        label = re.sub(r"[ \t\r\n]+", " ", label).strip()
        is_long = len(label) > LABEL_LENGTH
        button = button | {"text": label[: LABEL_LENGTH - 1] + "…" if is_long else label}
    if not has_liquid(value):
        return button
    if kind == "copy_text":
        value = personalisation.render(_words(value), values, meter)
    else:
        value = personalisation.render(_link(value), values, meter)
        value = value.removeprefix('<a href="').removesuffix('">')
    return button | action(kind, html.unescape(value))


@cached_by_text()
def _words(written: str) -> str:
    parts = _parts(written)
    parts[::2] = map(markup.escape, parts[::2])
    return "".join(parts)


@cached_by_text()
def _link(written: str) -> str:
    parts = _parts(written)
    try:
        if any(map(liquid_syntax.role, parts[1::2])):
            raise Refusal(_("an address can hold fields, but no conditions or loops"))
        return markup.personal_link_tag(written)
    except Refusal as problem:
        raise _about(written, phrases.fill("%s.", problem)) from None


def _parts(written: str) -> list[str]:
    """Texts and pieces of Liquid by turns."""
    parts = re.split(f"({liquid_syntax.PIECE})", written)
    try:
        if any(map(has_liquid, parts[::2])):
            raise Refusal(_("this field or condition is not closed"))
        parts[1::2] = map(liquid_syntax.tidy, parts[1::2])
    except Refusal as problem:
        raise _about(written, phrases.fill("%s.", problem)) from None
    return parts


def _about(written: str, problem: object) -> Refusal:
    words = _("The button with “%(words)s”: %(problem)s")
    return Refusal(words % {"words": written[:LABEL_LENGTH], "problem": problem})
