"""Checks and stores a campaign that a request describes."""

from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts import campaigns
from broadcasts.api.draft_shapes import AbTestIn, ArmIn, Draft, PartIn, PollIn
from broadcasts.api.draft_shapes import ButtonIn as ButtonIn  # released under this module
from broadcasts.api.draft_shapes import Language as Language  # released under this module
from broadcasts.api.draft_shapes import Moment as Moment  # released under this module
from broadcasts.api.errors import Problem, blaming
from broadcasts.botapi import limits
from broadcasts.composing import buttons, data, posts, versions
from broadcasts.composing.message import Place
from broadcasts.models import Button, Campaign, Part, Translation
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers import languages, segments, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Tag

_Given = Draft | PartIn


_KEPT_IF_ABSENT = {"name", "example_data", "utm_campaign"}
_PLAIN_FIELDS = {f.name for f in Campaign._meta.fields} & set(Draft.model_fields) - _KEPT_IF_ABSENT
_DERIVED_FIELDS = [
    "multiple_answers",
    "updated_at",
    "test_share",
    "test_hours",
    "test_by",
    "goal_event",
    "goal_days",
]


def store(draft: Draft, campaign: Campaign, actor: Actor) -> Campaign:
    """Unlike the editor, it keeps no faulty draft: a program can send its request again."""
    bot, is_new = campaign.bot, not campaign.pk
    actor.require(f"broadcasts.{'add' if is_new else 'change'}_campaign", bot)
    # Everything is checked first, because on SQLite a transaction holds up every sender.
    given = _given(draft)
    _check_languages(given, campaign)
    _check_texts(given, campaign)
    written = _written(given, campaign)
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
    _set_aims(draft, campaign)
    message = versions.compose_all(campaign, written)
    if message.arms:
        with blaming("test"):
            versions.test_of(campaign, message)

    with transaction.atomic():
        before = edits.begin(campaign)
        changed = [*_PLAIN_FIELDS, *_KEPT_IF_ABSENT, *_DERIVED_FIELDS]
        campaign.save(update_fields=None if is_new else changed)
        _store_rows(list(posts.by_place(written).values()), campaign)
        for field, rows in audience.items():
            getattr(campaign, field).set(rows)
        edits.record(campaign, before, actor)
    return campaign


def _set_aims(draft: Draft, campaign: Campaign) -> None:
    if draft.test and not draft.arms:
        raise Problem(422, "A test needs arms to compare.", "arms")
    test = draft.test or AbTestIn()
    campaign.test_share, campaign.test_hours = test.share, test.hours
    campaign.test_by = test.by.value if test.by else ""
    if draft.goal:
        draft.goal.give_to(campaign)
    if draft.utm_campaign is not None:
        campaign.utm_campaign = draft.utm_campaign


def _given(draft: Draft) -> list[dict[str, _Given]]:
    """For each arm, its messages by the start of their fields' names."""
    firsts: dict[str, Draft | ArmIn] = {"": draft}
    firsts |= {f"arms.{n}.": arm for n, arm in enumerate(draft.arms)}
    return [
        {path: first, **{f"{path}parts.{n}.": part for n, part in enumerate(first.parts)}}
        for path, first in firsts.items()
    ]


def _written(given: list[dict[str, _Given]], campaign: Campaign) -> posts.Draft:
    """Each message keeps the files of the stored one in its place."""
    stored, draft = posts.by_place(posts.stored(campaign)), posts.Draft()
    for arm, post in enumerate(given):
        draft.append([])
        for position, (path, each) in enumerate(post.items()):
            written = stored.get(Place(arm, position)) or posts.Written(Part(campaign=campaign))
            if part := written.part:
                part.arm, part.position, part.text = arm, position, each.text
                part.multiple_answers = bool(each.poll and each.poll.multiple)
            texts = {languages.code(language): text for language, text in each.translations.items()}
            written.translations = [Translation(language=k, text=v) for k, v in texts.items()]
            written.buttons = _buttons(each, path, campaign)
            draft[arm].append(written)
    return draft


def _store_rows(messages: list[posts.Written], campaign: Campaign) -> None:
    campaign.translations.all().delete()
    campaign.buttons.all().delete()
    for written in messages:
        if written.part:
            written.part.campaign = campaign
            written.part.save()
        for row in written.rows:
            row.campaign, row.part = campaign, written.part
    campaign.parts.exclude(pk__in=[each.part.pk for each in messages if each.part]).delete()
    Translation.objects.bulk_create(row for each in messages for row in each.translations)
    all_buttons = Button.objects.bulk_create(row for each in messages for row in each.buttons)
    versions.make_tags(campaign.bot, all_buttons)


def _check_languages(given: list[dict[str, _Given]], campaign: Campaign) -> None:
    """A button's language needs no check, because it must be a translation's."""
    stored = campaign.translations.values_list("language", flat=True) if campaign.pk else []
    tolerated = set(map(languages.code, stored))
    for path, each in (pair for post in given for pair in post.items()):
        for language in each.translations:
            if languages.code(language) not in tolerated:
                with blaming(f"{path}translations.{language}"):
                    languages.check(language)


def _check_texts(given: list[dict[str, _Given]], campaign: Campaign) -> None:
    texts = {}
    for path, each in (pair for post in given for pair in post.items()):
        texts[f"{path}text"] = each.text
        texts |= {f"{path}translations.{k}": v for k, v in each.translations.items()}
    with blaming("translations" if given[0][""].translations else "text"):
        versions.check_size(texts.values())
    checker = versions.TextChecker(campaign.bot)
    for field, text in texts.items():
        with blaming(field):
            checker.checked(text, limits.TEXT_LENGTH if text or not campaign.pk else None)


def _buttons(given: _Given, path: str, campaign: Campaign) -> list[Button]:
    made = [Button(campaign=campaign, **button.dict(exclude_none=True)) for button in given.buttons]
    for position, button in enumerate(made):
        with blaming(f"{path}buttons.{position}"):
            if button.kind == Button.Kind.OPTION:
                raise Refusal(_("Give a poll's options in “poll”."))
            buttons.as_json(button)
    return made + (_options(given.poll, campaign) if given.poll else [])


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
