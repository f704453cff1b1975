"""Checks and stores a campaign that a request describes."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.api import draft_channels, stored_drafts
from broadcasts.api.draft_shapes import AbTestIn, ArmIn, Draft, DraftChanges, FileIn, PartIn, PollIn
from broadcasts.api.errors import Problem, blaming, validated
from broadcasts.botapi import limits
from broadcasts.campaigns import campaigns
from broadcasts.composing import buttons, data, draft_messages, media, posts, versions
from broadcasts.composing.message import Message, Place
from broadcasts.composing.texts import TextChecker, check_size, shortest
from broadcasts.models import Attachment, Button, Campaign, Part, Translation
from broadcasts.team import approvals, edits
from broadcasts.team.actors import Actor
from subscribers import languages, segments, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Tag
from subscribers.rows import assign

_Given = Draft | PartIn

_KEPT_IF_ABSENT = {"name", "example_data", "utm_campaign", "expires_after_hours", "control"}
_KEPT_IF_ABSENT |= {"only_channels"}
_PLAIN_FIELDS = stored_drafts.PLAIN_FIELDS - _KEPT_IF_ABSENT
# What null stands for in a change. In a whole draft, it keeps the stored value.
_EMPTY = {"goal": {"event": ""}, "utm_campaign": "", "example_data": {}, "files": [], "control": 0}
_SAVED = {field.name for field in Campaign._meta.concrete_fields} - {"id", *Campaign.STATE}


def store(draft: Draft, campaign: Campaign, actor: Actor) -> Campaign:
    """Unlike the editor, it keeps no faulty draft: a program can send its request again."""
    bot, is_new = campaign.bot, not campaign.pk
    actor.require(f"broadcasts.{'add' if is_new else 'change'}_campaign", bot)
    # Everything is checked first, because on SQLite a transaction holds up every sender.
    given, stored = _given(draft), posts.by_place(posts.stored(campaign))
    _check_languages(given, stored.values())
    _check_texts(given, campaign)
    known_files = {row.pk for each in stored.values() for row in each.attachments}
    written = _written(given, stored)
    audience = _audience(draft, bot)
    _set_selection(draft, campaign)
    chats = draft_channels.assign(draft, campaign)
    if draft.service:
        with blaming("service"):
            versions.check_service(
                any(map(audience.get, Campaign.AUDIENCE))
                or bool(campaign.selection)
                or campaign.goes_to_list
                or campaign.only_channels
                or bool(chats)
            )
    assign(campaign, draft.dict(include=_PLAIN_FIELDS))
    if "expires_after_hours" in draft.model_fields_set:
        campaign.expires_after_hours = draft.expires_after_hours
    campaign.name = draft.name or campaign.name or campaigns.name_from(draft.text, draft.article)
    if draft.example_data is not None:
        with blaming("example_data"):
            campaign.example_data = data.clean(draft.example_data)
    _set_aims(draft, campaign)
    message = draft_messages.compose_all(campaign, written)
    if message.arms:
        with blaming("test"):
            versions.test_of(campaign, message)
    with blaming("control"):
        versions.check_control(
            campaign.control, campaign.goal_event, campaign.service, campaign.goes_to_list
        )

    with transaction.atomic():
        before = edits.begin(campaign)
        campaign.save(update_fields=None if is_new else _SAVED)
        _store_rows(list(posts.by_place(written).values()), campaign, known_files)
        for field, rows in audience.items():
            getattr(campaign, field).set(rows)
        campaign.channels.set(chats)
        edits.record(campaign, before, actor)
    return campaign


def change(changes: DraftChanges, campaign: Campaign, actor: Actor) -> Campaign:
    """Reads the other fields under the lock, so that it undoes no edit of the same moment."""
    _check_texts(_given(_changed(campaign, changes)), campaign)  # slow, and remembered
    with transaction.atomic():
        campaign = approvals.lock(campaign)
        return store(_changed(campaign, changes), campaign, actor)


def _changed(campaign: Campaign, changes: DraftChanges) -> Draft:
    fields = stored_drafts.read(campaign)
    if "arms" in changes.model_fields_set and not changes.arms:
        fields["test"] = None
    for name, value in changes.model_dump(mode="json", exclude_unset=True).items():
        if value is None:
            value = _EMPTY.get(name)
        elif name in ("test", "goal", "poll"):
            value = (fields[name] or {}) | value
        fields[name] = value
    return validated(Draft, fields)


def _set_selection(draft: Draft, campaign: Campaign) -> None:
    if draft.selection and not campaign.selection:
        raise Problem(422, "People can be selected only in the admin.", "selection")
    if draft.selection is False:
        campaign.selection = {}


def _set_aims(draft: Draft, campaign: Campaign) -> None:
    if draft.test and not draft.arms:
        raise Problem(422, "A test needs arms to compare.", "arms")
    if draft.arms:
        test = draft.test or AbTestIn()
        campaign.test_share, campaign.test_hours = test.share, test.hours
        campaign.test_by = test.by.value if test.by else ""
    if draft.goal:
        draft.goal.give_to(campaign)
    if draft.control is not None:
        campaign.control = draft.control
    if draft.utm_campaign is not None:
        campaign.utm_campaign = draft.utm_campaign


def _given(draft: Draft) -> list[dict[str, _Given]]:
    """Each arm's messages, by the start of their fields' names."""
    firsts: dict[str, Draft | ArmIn] = {"": draft}
    firsts |= {f"arms.{n}.": arm for n, arm in enumerate(draft.arms)}
    return [
        {path: first, **{f"{path}parts.{n}.": part for n, part in enumerate(first.parts)}}
        for path, first in firsts.items()
    ]


def _written(given: list[dict[str, _Given]], stored: dict[Place, posts.Written]) -> posts.Draft:
    """Rows that already say the same stay, so that nobody becomes the writer of unchanged ones."""
    draft = posts.Draft()
    uploads = [row for written in stored.values() for row in written.attachments]
    for arm, post in enumerate(given):
        draft.append([])
        for position, (path, each) in enumerate(post.items()):
            written = stored.get(Place(arm, position)) or posts.Written(Part())
            old, part = stored_drafts.message(written), written.part
            part.arm, part.position, part.text = arm, position, each.text
            part.article = each.article
            texts = {languages.code(language): text for language, text in each.translations.items()}
            written.translations = [Translation(language=k, text=v) for k, v in texts.items()]
            part.caption_above = each.caption_above
            with blaming(f"{path}poll"):
                _explain(written, each.poll)
            if each.dict(include={"buttons", "poll"}) != old.dict(include={"buttons", "poll"}):
                written.buttons = _buttons(each, path)
                part.multiple_answers = bool(each.poll and each.poll.multiple)
            if each.files is not None and each.dict()["files"] != old.dict()["files"]:
                written.attachments = _attachments(each.files, path, uploads)
            draft[arm].append(written)
    return draft


def _explain(written: posts.Written, poll: PollIn | None) -> None:
    given = poll.explanation_translations if poll else {}
    translated = {languages.code(language): text for language, text in given.items()}
    written.part.explanation = poll.explanation if poll else ""
    for row in written.translations:
        row.explanation = translated.pop(row.language, "")
    if translated:
        words = _("There is an explanation for “%s”, but no such translation.")
        raise Refusal(words % languages.name(min(translated)))
    is_quiz = poll and any(option.correct for option in poll.options)
    if any(written.explanations.values()) and not is_quiz:
        raise Refusal(_("Only a quiz has an explanation: mark an option as “correct”."))


def _attachments(files: list[FileIn], path: str, uploads: list[Attachment]) -> list[Attachment]:
    made = []
    for position, wanted in enumerate(files):
        with blaming(f"{path}files.{position}"):
            made.append(_attachment(wanted, uploads))
        made[-1].position = position
    return made


def _attachment(wanted: FileIn, uploads: list[Attachment]) -> Attachment:
    same = [r for r in uploads if (r.file_name, r.sha256) == (wanted.file_name, wanted.sha256)]
    covers = {row.cover_sha256 or None: row.cover for row in uploads}
    if not same or wanted.kind not in media.FILE_KINDS or wanted.cover not in (None, *covers):
        raise Refusal(_("The campaign has no such file: upload it to its /files."))
    made = Attachment(file=same[0].file.name, **wanted.dict(exclude={"cover"}))
    media.FILE_KINDS[made.kind].check_effects(made.spoiler, bool(wanted.cover))
    if wanted.cover:
        made.cover, made.cover_sha256 = covers[wanted.cover].name, wanted.cover
    if all(row.kind != made.kind for row in same):
        with made.file.open() as file:
            media.check_file(file, made.kind)
    return made


def _store_rows(messages: list[posts.Written], campaign: Campaign, known_files: set[int]) -> None:
    """A file that is not among the known ones was uploaded meanwhile, and stays."""
    Translation.objects.filter(part__campaign=campaign).delete()
    Button.objects.filter(part__campaign=campaign).delete()
    listed = [row for each in messages for row in each.attachments]
    Attachment.objects.filter(pk__in=known_files - {row.pk for row in listed}).delete()
    for written in messages:
        written.part.campaign = campaign
        written.part.save()
        for row in written.rows:
            row.part = written.part
    campaign.parts.exclude(pk__in=[each.part.pk for each in messages]).delete()
    Attachment.objects.bulk_create(row for row in listed if not row.pk)
    Translation.objects.bulk_create(row for each in messages for row in each.translations)
    all_buttons = Button.objects.bulk_create(row for each in messages for row in each.buttons)
    versions.make_tags(campaign.bot, all_buttons)


def _check_languages(given: list[dict[str, _Given]], stored: Iterable[posts.Written]) -> None:
    """A button's language needs no check, because it must be a translation's."""
    tolerated = {languages.code(row.language) for each in stored for row in each.translations}
    for path, each in (pair for post in given for pair in post.items()):
        for language in each.translations:
            if languages.code(language) not in tolerated:
                with blaming(f"{path}translations.{language}"):
                    languages.check(language)


def _check_texts(given: list[dict[str, _Given]], campaign: Campaign) -> None:
    texts = {}
    for path, each in (pair for post in given for pair in post.items()):
        texts[f"{path}text"] = each.text, each.article
        texts |= {
            f"{path}translations.{k}": (v, each.article) for k, v in each.translations.items()
        }
    with blaming("translations" if given[0][""].translations else "text"):
        check_size(text for text, _article in texts.values())
    checker = TextChecker(campaign.bot)
    for field, (text, article) in texts.items():
        with blaming(field):
            limit = limits.TEXT_LENGTH if text or not campaign.pk else None
            checked = checker.checked(text, limit, article)
            if article:
                Message({}, article=True).kind.check_shortest(shortest(checked) or "")


def _buttons(given: _Given, path: str) -> list[Button]:
    made = [Button(**button.dict(exclude_none=True)) for button in given.buttons]
    for position, button in enumerate(made):
        with blaming(f"{path}buttons.{position}"):
            if button.kind == Button.Kind.OPTION:
                raise Refusal(_("Give a poll's options in “poll”."))
            if not button.value and button.kind != Button.Kind.ANSWER:
                raise Refusal(_("Only an answer can do without a value."))
            buttons.as_json(button)
    return made + (_options(given.poll) if given.poll else [])


def _options(poll: PollIn) -> list[Button]:
    option_of = partial(Button, kind=Button.Kind.OPTION)
    made = []
    for given in poll.options:
        tag = given.tag or ""
        made.append(option_of(label=given.label, value=given.value, tag=tag, correct=given.correct))
        made += [option_of(label=text, language=code) for code, text in given.translations.items()]
    return sorted(made, key=lambda option: option.language)


def _audience(draft: Draft, bot: Bot) -> dict[str, list[Tag] | list[Segment]]:
    audience: dict[str, list[Tag] | list[Segment]] = {}
    for field in ("tags", "excluded_tags", "first_tags"):
        with blaming(field):
            audience[field] = tags.find(bot, getattr(draft, field))
    rules = []
    for field in ("segments", "excluded_segments", "first_segments"):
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
