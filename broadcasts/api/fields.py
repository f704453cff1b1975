"""The types that several requests share."""

from typing import Annotated, Any

from django.db.models import QuerySet
from ninja import Header, Path, Schema
from pydantic import AfterValidator, ConfigDict, Field

from broadcasts.api.errors import Errors
from subscribers import zones
from subscribers.models import Bot, Tag

NO_NUL = r"^[^\x00]*$"


def _zone(text: str) -> str:
    if text and not zones.find(text):
        raise ValueError("give a time zone such as Europe/Berlin")
    return zones.find(text) or ""


Line = Annotated[str, Field(max_length=255, pattern=NO_NUL)]
Text = Annotated[str, Field(max_length=40_000, pattern=NO_NUL)]
Zone = Annotated[Line, AfterValidator(_zone)]
TagName = Annotated[
    str, Field(min_length=1, max_length=Tag.NAME_LENGTH, pattern=rf"^[^\x00{Tag.SEPARATORS}]+$")
]
Tags = Annotated[list[TagName], Field(max_length=100)]
BotName = Annotated[str, Path(pattern=r"^@?\w{1,64}$", description="The bot's username")]
IdempotencyKey = Annotated[
    str, Header(alias="Idempotency-Key", min_length=1, max_length=200, pattern=r"^[ -~]+$")
]


class Input(Schema):
    """A misspelt field is refused: ignoring “tag” for “tags” would send to everyone."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class Cursor(Schema):
    after: int = Field(0, ge=0, lt=2**63, description="The `next` of the previous page")
    limit: int = Field(100, ge=1, le=1000)

    def page(self, rows: QuerySet[Any]) -> dict[str, Any]:
        found = list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1])
        items = found[: self.limit]
        return {"items": items, "next": items[-1].pk if found[self.limit :] else None}


def answers(schema: Any, *statuses: int) -> dict[Any, Any]:
    refusals = frozenset({400, 401, 403, 404, 409, 413, 422, 429})
    return {**dict.fromkeys(statuses or [200], schema), refusals: Errors}


def run_key(bot: Bot, given: str) -> str:
    """Per bot and not per API key, so that a key replaced between two tries repeats nothing."""
    return f"api:{bot.pk}:{given}"
