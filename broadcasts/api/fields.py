"""The types that several requests share."""

from datetime import UTC, datetime
from typing import Annotated, ClassVar

from django.db.models import Model, QuerySet
from ninja import Header, Path, Schema
from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field

from broadcasts.api.errors import Errors
from broadcasts.botapi.json_types import Json
from broadcasts.composing import digests
from subscribers import zones
from subscribers.models import Bot
from subscribers.schema_types import TagName

NO_NUL = r"^[^\x00]*$"


def _zone(text: str) -> str:
    if text and not zones.find(text):
        raise ValueError("give a time zone such as Europe/Berlin")
    return zones.find(text) or ""


def _add_example(schema: Json) -> None:
    """Without an example the API's page invents every value, such as an expiry that has passed."""
    fields = schema.get("properties", {}).items()
    schema["examples"] = [{name: f["examples"][0] for name, f in fields if f.get("examples")}]


Since = Annotated[
    AwareDatetime, Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
Line = Annotated[str, Field(max_length=255, pattern=NO_NUL)]
Text = Annotated[str, Field(max_length=40_000, pattern=NO_NUL)]
Zone = Annotated[Line, AfterValidator(_zone)]
Tags = Annotated[list[TagName], Field(max_length=100)]
BotName = Annotated[str, Path(max_length=65, pattern=r"^@?\w+$", description="The bot's username")]
IdempotencyKey = Annotated[
    str, Header(alias="Idempotency-Key", min_length=1, max_length=200, pattern=r"^[ -~]+$")
]


class Input(Schema):
    """A misspelt field is refused: ignoring “tag” for “tags” would send to everyone."""

    # The example on the API's page is made of the fields that have `examples`.
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, json_schema_extra=_add_example
    )

    # What the first release hashed even at its default. Never add to it: see `composing.digests`.
    ALWAYS_HASHED: ClassVar[set[str]] = set()

    def as_hashed(self) -> Json:
        """The request as it is compared with an earlier one under the same key."""
        fields = self.dict()
        for name, value in self:
            if isinstance(value, Input):
                fields[name] = value.as_hashed()
            elif isinstance(value, list):
                fields[name] = [v.as_hashed() if isinstance(v, Input) else v for v in value]
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        return digests.without_new_defaults(fields, defaults, self.ALWAYS_HASHED)


class Cursor(Schema):
    after: int = Field(0, ge=0, lt=2**63, description="The `next` of the previous page")
    limit: int = Field(100, ge=1, le=1000)

    def given(self, **lookups: str) -> dict[str, object]:
        """Takes each filter's lookup, and returns the arguments of `filter` for those in use."""
        values = {lookup: getattr(self, name) for name, lookup in lookups.items()}
        return {lookup: value for lookup, value in values.items() if value is not None}

    def page(self, rows: QuerySet[Model]) -> Json:
        found = list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1])
        items = found[: self.limit]
        return {"items": items, "next": items[-1].pk if found[self.limit :] else None}


def responses(schema: object, *statuses: int) -> dict[int, object]:
    """ninja builds a class for each status, so `reference` adds the other refusals."""
    return {**dict.fromkeys(statuses or [200], schema), 400: Errors}


def run_key(bot: Bot, given: str) -> str:
    """A run's key is per bot, so that an API key replaced between two tries repeats nothing."""
    return f"api:{bot.pk}:{given}"
