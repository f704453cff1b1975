"""How a call names one person: by chat id, by external id, or by both."""

import re
from typing import Annotated, Literal

from django.db.models import QuerySet
from ninja import Path
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from broadcasts.api.access import find
from broadcasts.api.errors import Problem
from broadcasts.api.fields import Cursor, Input
from subscribers import external_ids
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber


def _as_text(given: object) -> object:
    """Most programs' ids are numbers."""
    return str(given) if type(given) is int else given


def _chat_or_dash(text: str) -> int | str:
    if text != "-" and not (re.fullmatch(r"[-+]?[0-9]{1,16}", text) and abs(int(text)) < 2**53):
        raise ValueError("Give a chat id, or a dash and the parameter external_id.")
    return text if text == "-" else int(text)


def _clean(text: str) -> str:
    try:
        return external_ids.clean(text)
    except Refusal as problem:
        raise ValueError(str(problem)) from None


ChatId = Annotated[int, Field(gt=-(2**53), lt=2**53)]
# In a path, an external id could not hold a slash.
ChatInPath = Annotated[
    int | Literal["-"],
    PlainValidator(_chat_or_dash, int | Literal["-"]),
    Path(description="Or `-`, if `external_id` names the person"),
]
UncheckedId = Annotated[str, BeforeValidator(_as_text)]
ExternalId = Annotated[UncheckedId, AfterValidator(_clean)]

NOBODY_NAMED = "Give chat_id or external_id."


class Named(Input):
    chat_id: ChatId | None = Field(None, examples=[5012345671])
    external_id: ExternalId | None = Field(None, description="In place of `chat_id`, or beside it")


class PersonCursor(Cursor):
    chat_id: ChatId | None = None
    external_id: ExternalId | None = None

    def people(self, bot: Bot) -> QuerySet[Subscriber] | None:
        """Whom a list is narrowed to, if it is."""
        if self.chat_id is None and self.external_id is None:
            return None
        chat_id = external_ids.resolve(bot.pk, self.chat_id, self.external_id)
        return bot.subscribers.filter(chat_id=chat_id or 0)


def chat_of(bot: Bot, chat_id: int | str | None, external_id: str | None) -> int:
    """The chat need not be on the list."""
    given = chat_id if isinstance(chat_id, int) else None
    if given is None and external_id is None:
        raise Problem(422, NOBODY_NAMED, "chat_id")
    if (found := external_ids.resolve(bot.pk, given, external_id)) is None:
        raise Problem(404, str(external_ids.NOT_CONNECTED), "external_id")
    return found


def find_person(bot: Bot, chat_id: int | str | None, external_id: str | None = None) -> Subscriber:
    return find(bot.subscribers.all(), "chat_id", chat_id=chat_of(bot, chat_id, external_id))
