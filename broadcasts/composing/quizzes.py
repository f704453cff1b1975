"""The quiz: a poll with right answers, and an explanation for those who miss them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from broadcasts.botapi import limits
from broadcasts.composing import questions
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.message_kinds import Files, Poll
from broadcasts.composing.videos import Shape
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _
from subscribers.phrases import gettext_lazy

if TYPE_CHECKING:
    from broadcasts.composing.message import Call


class Quiz(Poll):
    why_uneditable = gettext_lazy("A quiz cannot be corrected, only recalled.")

    def check_contents(self, has_buttons: bool) -> None:
        if len(right_in(self._poll)) > 1 and not self._poll["multiple"]:
            raise Refusal(
                _("Mark one option as the right answer, or let people choose several options.")
            )
        for text in self._poll.get("explanations", {}).values():
            if has_liquid(text) or len(text) > limits.EXPLANATION_LENGTH or text.count("\n") > 2:
                words = _("An explanation is plain text of at most %d characters and three lines.")
                raise Refusal(words % limits.EXPLANATION_LENGTH)

    def options_in(self, variant: str) -> list[str]:
        right, labels = right_in(self._poll), super().options_in(variant)
        return [f"{label} ✓" if n in right else label for n, label in enumerate(labels)]

    def explanation_in(self, variant: str) -> str:
        return self.message.in_language(self._poll.get("explanations", {}), variant)

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        method, params = super()._send(text, files, shapes, variant)
        params |= {"type": "quiz", "correct_option_ids": right_in(self._poll)}
        if explanation := self.explanation_in(variant):
            params["explanation"] = explanation
        return method, params


def right_in(poll: questions.Poll) -> list[int]:
    """The places of the right options. Only a quiz has any."""
    return [n for n, option in enumerate(poll["options"]) if option.get("correct")]


def explained(poll: questions.Poll | None, written: Mapping[str, str]) -> questions.Poll | None:
    """`written` are by language. The editor hides those of a poll that is no quiz."""
    texts = {code: text.replace("\r\n", "\n").strip() for code, text in written.items()}
    kept = {code: text for code, text in texts.items() if text}
    return {**poll, "explanations": kept} if poll and kept and right_in(poll) else poll
