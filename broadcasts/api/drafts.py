"""A campaign as a request describes it."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import AwareDatetime, Field

from broadcasts import campaigns
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import NO_NUL, Input, Line, TagName, Tags, Text
from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import buttons, data, questions, versions
from broadcasts.models import Button, Campaign, Translation
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import languages, segments, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Tag

Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
Language = Annotated[str, Field(max_length=20, pattern=languages.PATTERN)]


class ButtonIn(Input):
    ALWAYS_HASHED = {"label", "value", "kind", "row", "language"}

    label: str = Field(min_length=1, max_length=255, pattern=NO_NUL)
    value: str = Field(min_length=1, max_length=2000, pattern=NO_NUL)
    kind: Button.Kind = Button.Kind.LINK
    row: int = Field(1, ge=1, le=100)
    language: Language | None = None
    style: Button.Style | None = None
    tag: TagName | None = Field(None, description="For an answer: the tag that it gives")


class OptionIn(Input):
    label: str = Field(min_length=1, max_length=limits.POLL_OPTION_LENGTH, pattern=NO_NUL)
    value: str = Field("", max_length=questions.VALUE_LENGTH, pattern=NO_NUL)
    tag: TagName | None = None
    translations: dict[Language, Line] = Field({}, max_length=100)


class PollIn(Input):
    """The campaign's text is its question."""

    options: list[OptionIn] = Field(min_length=2, max_length=limits.POLL_OPTIONS)
    multiple: bool = False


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
    poll: PollIn | None = None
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
    service: bool = Field(False, description="A receipt or a code: only ever sent directly")
    example_data: Json | None = Field(None, description="For previews and tests. Null keeps it.")


_KEPT_IF_ABSENT = {"name", "example_data"}
_PLAIN_FIELDS = {f.name for f in Campaign._meta.fields} & set(Draft.model_fields) - _KEPT_IF_ABSENT


def store(draft: Draft, campaign: Campaign, actor: Actor) -> Campaign:
    """Unlike the editor, it keeps no faulty draft: a program can send its request again."""
    bot, is_new = campaign.bot, not campaign.pk
    actor.require(f"broadcasts.{'add' if is_new else 'change'}_campaign", bot)
    # Everything is checked first, because on SQLite a transaction holds up every sender.
    _check_languages(draft, campaign)
    _check_texts(draft, campaign)
    texts = {languages.code(language): text for language, text in draft.translations.items()}
    translations = [Translation(campaign=campaign, language=k, text=v) for k, v in texts.items()]
    all_buttons = _buttons(draft, campaign)
    audience = _audience(draft, bot)
    if draft.service:
        with blaming("service"):
            versions.check_service(any(audience.values()) or bool(campaign.selection))
    vars(campaign).update(draft.dict(include=_PLAIN_FIELDS))
    campaign.multiple_answers = bool(draft.poll and draft.poll.multiple)
    campaign.name = draft.name or campaign.name or campaigns.name_from(draft.text)
    if draft.example_data is not None:
        with blaming("example_data"):
            campaign.example_data = data.clean(draft.example_data)
    files = [] if is_new else list(campaign.attachments.all())
    versions.compose(campaign, translations, files, all_buttons)

    with transaction.atomic():
        before = edits.begin(campaign)
        changed = [*_PLAIN_FIELDS, *_KEPT_IF_ABSENT, "multiple_answers", "updated_at"]
        campaign.save(update_fields=None if is_new else changed)
        campaign.translations.all().delete()
        Translation.objects.bulk_create(translations)
        campaign.buttons.all().delete()
        Button.objects.bulk_create(all_buttons)
        versions.make_tags(bot, all_buttons)
        for field, rows in audience.items():
            getattr(campaign, field).set(rows)
        edits.record(campaign, before, actor)
    return campaign


def _check_languages(draft: Draft, campaign: Campaign) -> None:
    """A button's language needs no check, because it must be a translation's."""
    stored = campaign.translations.values_list("language", flat=True) if campaign.pk else []
    tolerated = set(map(languages.code, stored))
    for language in draft.translations:
        if languages.code(language) not in tolerated:
            with blaming(f"translations.{language}"):
                languages.check(language)


def _check_texts(draft: Draft, campaign: Campaign) -> None:
    texts = {"text": draft.text} | {f"translations.{k}": v for k, v in draft.translations.items()}
    with blaming("translations" if draft.translations else "text"):
        versions.check_size(texts.values())
    checker = versions.TextChecker(campaign.bot)
    for field, text in texts.items():
        with blaming(field):
            checker.checked(text, limits.TEXT_LENGTH if text or not campaign.pk else None)


def _buttons(draft: Draft, campaign: Campaign) -> list[Button]:
    made = [Button(campaign=campaign, **button.dict(exclude_none=True)) for button in draft.buttons]
    for position, button in enumerate(made):
        with blaming(f"buttons.{position}"):
            if button.kind == Button.Kind.OPTION:
                raise Refusal(_("Give a poll's options in “poll”."))
            buttons.as_json(button)
    return made + (_options(draft.poll, campaign) if draft.poll else [])


def _options(poll: PollIn, campaign: Campaign) -> list[Button]:
    option_of = partial(Button, campaign=campaign, kind=Button.Kind.OPTION)
    made = []
    for given in poll.options:
        made.append(option_of(label=given.label, value=given.value, tag=given.tag or ""))
        made += [option_of(label=text, language=code) for code, text in given.translations.items()]
    return made


def _audience(draft: Draft, bot: Bot) -> dict[str, list[Tag] | list[Segment]]:
    audience: dict[str, list[Tag] | list[Segment]] = {}
    for field in ("tags", "excluded_tags"):
        with blaming(field):
            audience[field] = tags.find(bot, getattr(draft, field))
    rules = []
    for field in ("segments", "excluded_segments"):
        audience[field] = found = find_segments(bot, getattr(draft, field), field)
        rules += [segment.rule for segment in found]
        with blaming(field):
            segments.check_total(rules)
    return audience


def find_segments(bot: Bot, names: list[str], field: str) -> list[Segment]:
    found = list(bot.segments.filter(name__in=names))
    if missing := set(names) - {segment.name for segment in found}:
        raise Problem(422, f"{bot} has no segment “{min(missing)}”.", field)
    return found
