"""Takes one person out of data that another program wrote, in a shape that Telecast cannot know."""

import re
from collections.abc import Iterator

from subscribers import phones
from subscribers.mentions import BLANK, Mentions
from subscribers.models import Subscriber

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_PHONE = re.compile(r"\+?(?:[ ()-]*\d){9,15}")
# A short number or a plain word could as well be a quantity or a colour.
_TELLING_ID = re.compile(r"\d{6,}|(?=.*[\d@])(?=.*[^\d.,]).{3,}|.{12,}")


class Redactor:
    """A person's marks are their ids, username, full name, email addresses and phone numbers.

    A record is an item of a list, or else the whole data. One in which a value is a mark is about
    them, and is blanked whole. Elsewhere only the words that name them are.
    """

    def __init__(self, subscriber: Subscriber) -> None:
        self._mentions = Mentions(subscriber)
        names = [name for name in (subscriber.first_name, subscriber.last_name) if name.strip()]
        marks = [self._mentions.pattern]
        marks += [_as_word(" ".join(names))] if len(names) == 2 else []
        if subscriber.external_id and _TELLING_ID.fullmatch(subscriber.external_id):
            marks.append(_as_word(subscriber.external_id))
        for name, value in subscriber.attributes.items():
            text = str(value).strip()
            if _EMAIL.fullmatch(text):
                marks.append(_as_word(text))
            # Without a plus or such a name, many may share a long number, such as a shop's id.
            elif _PHONE.fullmatch(text) and (text.startswith("+") or phones.NAME.search(name)):
                marks.append(_as_phone(text))
        self._marks = re.compile("|".join(marks), re.IGNORECASE)
        self._words = re.compile("|".join([*marks, *map(_as_word, names)]), re.IGNORECASE)

    def record(self, value: object) -> object:
        """The result has the same shape, so that a message can still be filled in with it."""
        return self._parts(value, is_theirs=any(map(self.is_mark, _own_values(value))))

    def text(self, text: str) -> str:
        """A first name alone could be anybody's, so it goes only where it stands beside a mark."""
        return self._words.sub(BLANK, text) if self._marks.search(text) else text

    def is_mark(self, text: str) -> bool:
        text = text.strip().removeprefix("-")  # of a group's id
        return self._mentions.is_username(text) or self._marks.fullmatch(text) is not None

    def _parts(self, value: object, is_theirs: bool) -> object:
        if isinstance(value, dict):
            kept = {key: part for key, part in value.items() if not self.is_mark(key)}
            return {key: self._parts(part, is_theirs) for key, part in kept.items()}
        if isinstance(value, list):
            return [self._parts(item, True) if is_theirs else self.record(item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if is_theirs:
            return BLANK
        return self.text(value) if isinstance(value, str) else value


def _own_values(value: object) -> Iterator[str]:
    """A record's values, without those in its lists, whose items are records themselves."""
    if isinstance(value, dict):
        for part in value.values():
            yield from _own_values(part)
    elif isinstance(value, str | int):
        yield str(value)


def _as_word(text: str) -> str:
    return rf"(?<!\w){re.escape(text)}(?!\w)"


def _as_phone(number: str) -> str:
    digits = "[ ()-]*".join(filter(str.isdigit, number))
    return rf"(?<![0-9])\+?\(?{digits}(?![0-9])"
