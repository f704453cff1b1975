"""The buttons that go with an ask step's question: Skip, and Telegram's own for a phone number."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing.message import Keyboard, Message
from broadcasts.models import Step
from subscribers import languages

SKIP_DATA = "telecast:skip:"
REMOVAL = {"remove_keyboard": True}


class Asking(NamedTuple):
    step_id: int
    expect: str

    @property
    def wants_phone(self) -> bool:
        return self.expect == Step.Expect.PHONE

    def part_in(self, post: list[Message]) -> int | None:
        """The last part that can carry the buttons. A message has one kind of keyboard only."""
        able = (
            number
            for number, each in enumerate(post)
            if each.kind.takes_buttons and not (self.wants_phone and _has_buttons(each))
        )
        return max(able, default=None)

    def with_skip(self, language: str, buttons: Keyboard) -> Keyboard:
        """`buttons` are the message's own. For a phone number, Skip is on the keyboard."""
        if self.wants_phone:
            return buttons
        with languages.speaking(language):
            return [
                [{"text": skip_label(), "callback_data": f"{SKIP_DATA}{self.step_id}"}],
                *buttons,
            ]

    def markup(self, language: str) -> Json:
        """For a message with no buttons of its own."""
        if not self.wants_phone:
            return {"inline_keyboard": self.with_skip(language, [])}
        with languages.speaking(language):
            share = {"text": _("Share my phone number"), "request_contact": True}
            rows = [[share], [{"text": skip_label()}]]
        return {"keyboard": rows, "resize_keyboard": True, "one_time_keyboard": True}


def skip_label() -> str:
    return _("Skip")


def _has_buttons(message: Message) -> bool:
    return message.unsubscribe_button or any(each["buttons"] for each in message.variants.values())
