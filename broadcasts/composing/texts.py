"""Checks what staff have written, before anyone's values are filled in."""

from collections.abc import Iterable

from broadcasts.composing import (
    button_templates,
    examples,
    link_limits,
    liquid_syntax,
    lookups,
    markup,
    personalisation,
    render_budget,
    tag_conditions,
)
from broadcasts.composing.articles import normal_form
from broadcasts.composing.message import Keyboard
from broadcasts.composing.text_cache import cached_by_text
from subscribers import prepared, tags
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

MOST_CHARACTERS = 200_000
_FIELDS_NAMED = 50


def check_size(texts: Iterable[str]) -> None:
    """Checks a message's text and its translations, before any work is spent on them."""
    total = 0
    for text in texts:
        markup.check_size(text)
        total += len(text)
    if total > MOST_CHARACTERS:
        raise Refusal(
            _("The text and its translations have %(total)d characters, and may have %(most)d.")
            % {"total": total, "most": MOST_CHARACTERS}
        )


def normalise(written: str, article: bool) -> str:
    return normal_form.normalise(written) if article else markup.normalise(written)


class TextChecker:
    """Checks the texts of one message, which share an allowance for fields and conditions."""

    def __init__(self, bot: Bot) -> None:
        attributes = prepared.related(bot, "attributes")
        self._known = [*personalisation.PROFILE, *(each.name for each in attributes)]
        self._bot = bot
        self._code_size = 0

    def checked(self, written: str, limit: int | None, article: bool = False) -> str:
        """The size of an article is left for its kind to check."""
        text = normalise(written, article)
        self._check_fields(text)
        if limit and not article and (least := shortest(text)) is not None:
            personalisation.check_length(least or text, limit)
            link_limits.check_count(least)
        return text

    def check_buttons(self, rows: Keyboard) -> None:
        for template in button_templates.templates(rows):
            self._check_fields(template)
            shortest(template)  # refuses what could be filled in for nobody

    def _check_fields(self, text: str) -> None:
        self._code_size += liquid_syntax.code_size(text)
        if self._code_size > liquid_syntax.MOST_CODE:
            raise Refusal(
                _("A message's fields and conditions may have %d characters, in all its languages.")
                % liquid_syntax.MOST_CODE
            )
        if tag_conditions.WORD in personalisation.variables(text):
            words = _("A message cannot show tags. It can only test for one, like %s.")
            raise Refusal(words % tag_conditions.EXAMPLE)
        if personalisation.tests_tags(text):
            tags.find(self._bot, sorted(tag_conditions.names_in(text)))
        if unknown := personalisation.variables(text).difference(self._known):
            known = self._known[:_FIELDS_NAMED] + (["…"] if self._known[_FIELDS_NAMED:] else [])
            raise Refusal(
                _("There is no field “%(name)s”. This bot's subscribers have: %(known)s.")
                % {"name": min(unknown), "known": ", ".join(known)}
            )


@cached_by_text()
def shortest(text: str) -> str | None:
    """The text with its shortest values: if that is too long, so is everyone's message."""
    used: personalisation.Values = dict.fromkeys(personalisation.variables(text), "1")
    if names := personalisation.data_names(text):
        used[lookups.DATA] = examples.filled_with("1", examples.shape_of(names))
    try:
        return personalisation.render(text, used)
    except render_budget.TooCostly:
        if not used:
            raise
        return None  # other values may cost less, and each recipient's are tried
