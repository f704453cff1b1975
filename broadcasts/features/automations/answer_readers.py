"""Reads a person's message as the answer that an ask step expects, or says what would fit."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils import dates as month_names
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from broadcasts.botapi.json_types import Json
from broadcasts.models import Step
from subscribers import values
from subscribers.importing.dates import Dates
from subscribers.labels import Label

_Expect = Step.Expect
# Chinese and Japanese put no space around an address.
_BETWEEN_WORDS = re.compile(r'[\s,;:()<>"«»“”\u3000-\u9fff]+')


class Reader(NamedTuple):
    read: Callable[[Json], str]  # which gives the value to store, or nothing
    hint: Label


def _text(message: Json) -> str:
    return str(message.get("text", "")).strip()


def _plain(message: Json) -> str:
    """The text with ordinary signs and digits, whichever keyboard typed it."""
    text = unicodedata.normalize("NFKC", _text(message))
    text = text.translate(str.maketrans("−٫٬", "-.,", "\u200e\u200f"))
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text).rstrip(".。")


def _number(message: Json) -> str:
    text = _plain(message)
    return text if values.number(text) is not None else ""


def _date(message: Json) -> str:
    """A date that could have its day or its month first is not guessed."""
    dates, text = Dates(month_of=_month_of), _plain(message)
    dates.look_at(text)
    moment = dates.read(text)
    return values.day(moment.date().isoformat()) or "" if moment else ""


def _month_of(wording: str) -> int | None:
    """By Django's names, since the importer's library takes seconds to load."""
    words = set(re.findall(r"[^\W\d]+", values.folded(wording)))
    for language in (translation.get_language(), "en"):
        with translation.override(language):
            for names in (month_names.MONTHS, month_names.MONTHS_ALT, month_names.MONTHS_3):
                for number, name in names.items():
                    if values.folded(str(name)) in words:
                        return number
    return None


def _email(message: Json) -> str:
    """The one address in the message, which may have other words too."""
    text = _plain(message)
    words = (word.strip(".!?'") for word in _BETWEEN_WORDS.split(text))
    found = {word for word in words if "@" in word[1:]}
    return _address(found.pop() if len(found) == 1 else "") or _address(text)


def _address(text: str) -> str:
    name, at, host = text.rpartition("@")
    try:
        validate_email(address := name + at + host.lower())
    except ValidationError:
        return ""
    return address if "." in host else ""


def _phone(message: Json) -> str:
    contact = message.get("contact") or {}
    is_own = contact.get("user_id") == message["chat"]["id"] and "forward_origin" not in message
    digits = re.sub("[^0-9]", "", str(contact.get("phone_number", "")))
    return f"+{digits}" if is_own and digits else ""


ALL: dict[str, Reader] = {
    _Expect.TEXT: Reader(_text, _("Please answer with a short text.")),
    _Expect.NUMBER: Reader(_number, _("Please answer with a number, such as 42.")),
    _Expect.DATE: Reader(_date, _("Please answer with a date, such as 31.12.1990.")),
    _Expect.EMAIL: Reader(
        _email, _("Please answer with an email address, such as name@example.org.")
    ),
    _Expect.PHONE: Reader(_phone, _("Please use the button below to share your own phone number.")),
}
