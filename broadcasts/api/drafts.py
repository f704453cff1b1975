"""A campaign as a request describes it."""

from datetime import UTC, datetime
from typing import Annotated

from django.db import transaction
from pydantic import AwareDatetime, Field

from broadcasts import campaigns
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, Input, Line, Tags, Text
from broadcasts.botapi import limits
from broadcasts.composing import buttons, versions
from broadcasts.models import Button, Campaign
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers import languages, tags
from subscribers.models import Bot

Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
Language = Annotated[str, Field(max_length=20, pattern=languages.PATTERN)]


class ButtonIn(Input):
    ALWAYS_HASHED = {"label", "value", "kind", "row", "language"}

    label: str = Field(min_length=1, max_length=64, pattern=NO_NUL)
    value: str = Field(min_length=1, max_length=2000, pattern=NO_NUL)
    kind: Button.Kind = Button.Kind.LINK
    row: int = Field(1, ge=1, le=100)
    language: Language | None = None


class Draft(Input):
    ALWAYS_HASHED = {
        "text",
        "name",
        "translations",
        "buttons",
        "tags",
        "excluded_tags",
        "segments",
        "excluded_segments",
        "silent",
        "protected",
        "link_preview",
        "pin",
        "unsubscribe_button",
        "track_clicks",
        "urgent",
        "paid",
        "expires_at",
    }

    text: Text = Field(description="Telegram's HTML, with Liquid fields", examples=["Hello"])
    name: str = Field("", max_length=200, pattern=NO_NUL)
    translations: dict[Language, Text] = Field({}, max_length=100)
    buttons: list[ButtonIn] = Field([], max_length=500)
    tags: Tags = []
    excluded_tags: Tags = []
    segments: list[Line] = Field([], max_length=100)
    excluded_segments: list[Line] = Field([], max_length=100)
    silent: bool = False
    protected: bool = False
    link_preview: bool = True
    pin: bool = False
    unsubscribe_button: bool = False
    track_clicks: bool = False
    urgent: bool = False
    paid: bool = False
    expires_at: Moment | None = None


_PLAIN_FIELDS = {field.name for field in Campaign._meta.fields} & set(Draft.model_fields) - {"name"}


@transaction.atomic
def store(draft: Draft, campaign: Campaign, actor: Actor) -> Campaign:
    """Unlike the editor, it keeps no faulty draft: a program can send its request again."""
    bot = campaign.bot
    actor.require(f"broadcasts.{'change' if campaign.pk else 'add'}_campaign", bot)
    texts = {"text": draft.text} | {f"translations.{k}": v for k, v in draft.translations.items()}
    for field, text in texts.items():
        with blaming(field):
            versions.checked_text(
                bot, text, limits.TEXT_LENGTH if text or not campaign.pk else None
            )
    vars(campaign).update(draft.dict(include=_PLAIN_FIELDS))
    campaign.name = draft.name or campaign.name or campaigns.name_from(draft.text)
    campaign.save(update_fields=[*_PLAIN_FIELDS, "name", "updated_at"] if campaign.pk else None)

    campaign.translations.all().delete()
    for language, text in {languages.code(k): v for k, v in draft.translations.items()}.items():
        campaign.translations.create(language=language, text=text)
    campaign.buttons.all().delete()
    for position, button in enumerate(draft.buttons):
        with blaming(f"buttons.{position}"):
            buttons.as_json(campaign.buttons.create(**button.dict(exclude_none=True)))
    for field in ("tags", "excluded_tags"):
        with blaming(field):
            getattr(campaign, field).set(tags.find(bot, getattr(draft, field)))
    for field in ("segments", "excluded_segments"):
        getattr(campaign, field).set(_segments(bot, getattr(draft, field), field))
    versions.draft(campaign)
    approvals.void_outdated(campaign)
    return campaign


def _segments(bot: Bot, names: list[str], field: str) -> list[int]:
    found = dict(bot.segments.filter(name__in=names).values_list("pk", "name"))
    if missing := set(names) - set(found.values()):
        raise Problem(422, f"{bot} has no segment “{min(missing)}”.", field)
    return list(found)
