"""What a message asks: its answer buttons are one question, and its poll is another.

A choice is known by its value, which is the same in every language and outlasts a correction.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, NotRequired, TypedDict

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing.digests import digest
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.models import Button
from subscribers import languages, tags
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

BUTTONS, POLL = "buttons", "poll"
CALLBACK = "telecast:answer:"
VALUE_LENGTH = 100

_Rows = list[list[Json]]
_CALLBACK = re.compile(CALLBACK + r"([0-9]{1,18}):([0-9a-f]{12})")


class Option(TypedDict):
    label: str
    value: str
    tag: str
    correct: NotRequired[bool]  # only in a quiz


class Poll(TypedDict):
    """A poll's question is the message's text."""

    options: list[Option]
    translations: dict[str, list[str]]  # the labels, by language
    multiple: bool
    explanations: NotRequired[dict[str, str]]  # of a quiz, by language


class Choice(NamedTuple):
    question: str
    label: str
    value: str
    tag: str
    correct: bool | None = None  # unless it is in a quiz

    @property
    def is_vote(self) -> bool:
        return self.question.startswith(POLL)

    @property
    def part(self) -> int:
        return int(self.question.partition(".")[2] or 1) - 1

    @property
    def key(self) -> str:
        return key_of(self.question, self.value)


def key_of(question: str, value: str) -> str:
    return digest([question, value])[:12]


def named(kind: str, part: int) -> str:
    """Each message of a post has questions of its own: `poll`, `poll.2`, and so on."""
    return f"{kind}.{part + 1}" if part else kind


def choices(rows: _Rows, poll: Poll | None, part: int = 0) -> list[Choice]:
    found = [Choice(named(POLL, part), **option) for option in poll["options"]] if poll else []
    buttons = (button for row in rows for button in row if "answer" in button)
    question = named(BUTTONS, part)
    return found + [Choice(question, b["text"], b["answer"], b.get("tag", "")) for b in buttons]


def is_right(chosen: Iterable[Choice], offered: Iterable[Choice]) -> bool | None:
    """Whether they are exactly the right ones among one question's choices. None outside a quiz."""
    right = {choice for choice in offered if choice.correct}
    return set(chosen) == right if right else None


def addressed(rows: _Rows, delivery_id: int, part: int = 0) -> _Rows:
    """Each answer button names its delivery, so that a tap finds the ledger's row at once."""

    def as_sent(button: Json) -> Json:
        if "answer" not in button:
            return button
        data = f"{CALLBACK}{delivery_id}:{key_of(named(BUTTONS, part), button['answer'])}"
        return {k: v for k, v in button.items() if k in ("text", "style")} | {"callback_data": data}

    return [list(map(as_sent, row)) for row in rows]


def read_callback(data: str) -> tuple[int, str] | None:
    """The delivery's id, which is 0 in a test, and the choice's key."""
    return (int(found[1]), found[2]) if (found := _CALLBACK.fullmatch(data)) else None


def check(button: Button) -> None:
    value = button.value.strip()
    if button.kind not in Button.ASKING:
        if button.tag:
            raise Refusal(_("Only an answer or a poll option can give a tag."))
    elif has_liquid(value) or len(value) > VALUE_LENGTH:
        words = _("An answer's value must be plain text of at most %d characters.")
        raise Refusal(words % VALUE_LENGTH)
    elif has_liquid(button.tag) or len(tags.split(button.tag)) > 1:
        raise Refusal(_("An answer gives one tag, and its name must be plain text."))


def completed(own: Sequence[Button], main: Sequence[Button]) -> list[Button]:
    """Gives answer buttons the values and tags that were left empty, and leaves options out.

    A translation's come from `main`, which is complete. Otherwise the label is the value.
    """
    made = sorted((copy(b) for b in own if b.kind != Button.Kind.OPTION), key=lambda b: b.row)
    answers = [button for button in made if button.kind == Button.Kind.ANSWER]
    originals = [button for button in main if button.kind == Button.Kind.ANSWER]
    tag_by_value = {button.value: button.tag for button in originals}
    for position, button in enumerate(answers):
        usual = originals[position].value if position < len(originals) else button.label
        button.value = button.value.strip() or usual.strip()
        button.tag = button.tag or tag_by_value.get(button.value, "")
    _check_distinct(button.value for button in answers)
    return made


def poll_of(by_language: Mapping[str, Sequence[Button]], multiple: bool) -> Poll | None:
    options = {
        language: found
        for language, buttons in by_language.items()
        if (found := [button for button in buttons if button.kind == Button.Kind.OPTION])
    }
    if not options:
        return None
    main = options.pop("", [])
    if not 2 <= len(main) <= limits.POLL_OPTIONS:
        raise Refusal(_("A poll needs from 2 to %d options.") % limits.POLL_OPTIONS)
    for language, translated in options.items():
        if len(translated) != len(main):
            words = _("The poll has %(main)d options, so it needs as many in %(language)s.")
            raise Refusal(words % {"main": len(main), "language": languages.name(language)})
    stored: list[Option] = [
        {"label": label, "value": button.value.strip() or label, "tag": tag_of(button)}
        for button, label in zip(main, _labels(main), strict=True)
    ]
    _check_distinct(option["value"] for option in stored)
    if any(button.correct for button in main):
        for option, button in zip(stored, main, strict=True):
            option["correct"] = button.correct
    translations = {language: _labels(translated) for language, translated in options.items()}
    return {"options": stored, "translations": translations, "multiple": multiple}


def labels_in(poll: Poll, language: str) -> list[str]:
    return poll["translations"].get(language) or [option["label"] for option in poll["options"]]


def tag_of(button: Button) -> str:
    return "".join(tags.split(button.tag))


def _labels(options: Sequence[Button]) -> list[str]:
    labels = [option.label.strip() for option in options]
    for option, label in zip(options, labels, strict=True):
        check(option)
        if has_liquid(label) or not 0 < len(label) <= limits.POLL_OPTION_LENGTH:
            words = _("A poll's option must be plain text of at most %d characters.")
            raise Refusal(words % limits.POLL_OPTION_LENGTH)
    return labels


def _check_distinct(values: Iterable[str]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise Refusal(_("Two answers have the value “%s”: change one.") % value)
        seen.add(value)
