"""Copies a campaign into a version. Every route to sending passes through these checks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    button_templates,
    buttons,
    data,
    examples,
    link_limits,
    links,
    liquid_syntax,
    lookups,
    markup,
    media,
    metering,
    personalising,
    questions,
)
from broadcasts.composing.digests import digest
from broadcasts.composing.message import Keyboard, MediaFile, Message, Variant
from broadcasts.composing.remembering import remembered
from broadcasts.models import Attachment, Button, Campaign, Rules, Translation, Version
from subscribers import attributes, languages, segments, tags
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Tag

MOST_CHARACTERS = 200_000
MOST_BUTTON_CHARACTERS = 500_000
_FIELDS_NAMED = 50


def draft(campaign: Campaign) -> Version:
    """The campaign as it stands, checked but not stored."""
    message = compose(
        campaign,
        list(campaign.translations.all()),
        list(campaign.attachments.all()),
        list(campaign.buttons.all()),
    )
    rules: Rules = {
        "urgent": campaign.urgent,
        "paid": campaign.paid,
        "expires_at": campaign.expires_at.timestamp() if campaign.expires_at else None,
        "expires_after_hours": campaign.expires_after_hours,
    }
    audience = audience_of(campaign)
    if campaign.service:
        check_service(has_audience=bool(audience))
        rules["service"] = True
    segments.check_total([*audience.get("segments", []), *audience.get("excluded_segments", [])])
    parts = {"message": message.as_stored(), "audience": audience, "rules": rules}
    return Version(campaign=campaign, digest=digest([campaign.bot_id, parts]), **parts)


def check_service(has_audience: bool) -> None:
    if has_audience:
        raise Refusal(_("A service message has no audience: remove its tags and segments."))


def digest_of(campaign: Campaign) -> str:
    """Empty while the campaign has a fault."""
    try:
        return draft(campaign).digest
    except Refusal:
        return ""


def prepare(campaign: Campaign) -> None:
    """Does the slow work on its texts, which is remembered. Call it before taking a lock."""
    digest_of(campaign)


def store(version: Version) -> Version:
    if not version.pk:
        version = version.campaign.versions.filter(digest=version.digest).first() or version
    if not version.pk:
        version.save()
    return version


def audience_of(campaign: Campaign) -> Json:
    chosen = {name: getattr(campaign, name).all() for name in Campaign.AUDIENCE}
    return audience_from(campaign.selection, **chosen)


def audience_from(
    selection: Json,
    tags: Iterable[Tag] = (),
    segments: Iterable[Segment] = (),
    excluded_tags: Iterable[Tag] = (),
    excluded_segments: Iterable[Segment] = (),
) -> Json:
    parts = {
        "tags": sorted(tag.pk for tag in tags),
        "segments": [segment.rule for segment in segments],
        "excluded_tags": sorted(tag.pk for tag in excluded_tags),
        "excluded_segments": [segment.rule for segment in excluded_segments],
        "selection": selection,
    }
    return {name: part for name, part in parts.items() if part}


def compose(
    campaign: Campaign,
    translations: Sequence[Translation],
    attachments: Sequence[Attachment],
    all_buttons: Sequence[Button],
    check_length: bool = True,
) -> Message:
    texts = {"": campaign.text} | {
        languages.code(translation.language): translation.text for translation in translations
    }
    check_size(texts.values())
    by_language: dict[str, list[Button]] = {"": []}
    for button in all_buttons:
        by_language.setdefault(languages.code(button.language), []).append(button)
    if untranslated := sorted(by_language.keys() - texts.keys()):
        words = _("There are buttons for “%s”, but no such translation.")
        raise Refusal(words % languages.name(untranslated[0]))
    _check_button_size(by_language.get(language, by_language[""]) for language in texts)
    media.check_album(
        [item.kind for item in attachments], bool(all_buttons) or campaign.unsubscribe_button
    )

    is_caption = attachments or campaign.copy_of
    limit = limits.CAPTION_LENGTH if is_caption else limits.TEXT_LENGTH
    if poll := questions.poll_of(by_language, campaign.multiple_answers):
        limit = limits.POLL_QUESTION_LENGTH
    main = questions.completed(by_language[""], [])
    variants: dict[str, Variant] = {}
    checker, keyboards = TextChecker(campaign.bot), {}
    for language, text in texts.items():
        with _naming(language):
            text = checker.checked(text, limit if check_length else None)
            own = questions.completed(by_language.get(language, []), main)
            if own or not language:
                keyboards[language] = buttons.keyboard(own)
                checker.check_buttons(keyboards[language])
            variants[language] = {"text": text, "buttons": keyboards.get(language, keyboards[""])}
    files = list(map(file_of, attachments))
    options = {name: getattr(campaign, name) for name in Campaign.OPTIONS}
    message = Message(variants, files, campaign.copy_of, poll=poll, **options)
    check_features(message, campaign.bot)
    if poll and check_length:
        _check_poll(message)
    if check_length:
        _check_links(message)
    return message


def file_of(item: Attachment) -> MediaFile:
    key = f"{item.kind}:{item.sha256}"
    return {"kind": item.kind, "key": key, "path": str(item.file.name), "name": item.file_name}


def check_size(texts: Iterable[str]) -> None:
    """Of a message's text and its translations, before any work is spent on them."""
    total = 0
    for text in texts:
        markup.check_size(text)
        total += len(text)
    if total > MOST_CHARACTERS:
        raise Refusal(
            _("The text and its translations have %(total)d characters, and may have %(most)d.")
            % {"total": total, "most": MOST_CHARACTERS}
        )


class TextChecker:
    """Checks the texts of one message, which share an allowance for fields and conditions."""

    def __init__(self, bot: Bot) -> None:
        self._known = [*personalising.PROFILE, *attributes.names(bot)]
        self._code_size = 0

    def checked(self, written: str, limit: int | None) -> str:
        text = markup.normalise(written)
        self._check_fields(text)
        if limit and (shortest := _shortest(text)) is not None:
            personalising.check_length(shortest or text, limit)
            link_limits.check_count(shortest)
        return text

    def check_buttons(self, rows: Keyboard) -> None:
        for template in button_templates.templates(rows):
            self._check_fields(template)
            _shortest(template)  # refuses what could be filled in for nobody

    def _check_fields(self, text: str) -> None:
        self._code_size += liquid_syntax.code_size(text)
        if self._code_size > liquid_syntax.MOST_CODE:
            raise Refusal(
                _("A message's fields and conditions may have %d characters, in all its languages.")
                % liquid_syntax.MOST_CODE
            )
        if unknown := personalising.variables(text).difference(self._known):
            known = self._known[:_FIELDS_NAMED] + (["…"] if self._known[_FIELDS_NAMED:] else [])
            raise Refusal(
                _("There is no field “%(name)s”. This bot's subscribers have: %(known)s.")
                % {"name": min(unknown), "known": ", ".join(known)}
            )


def checked_text(bot: Bot, written: str, limit: int | None) -> str:
    """For a text that is sent with no data."""
    text = TextChecker(bot).checked(written, limit)
    data.require_for_texts([text])
    return text


def check_features(message: Message, bot: Bot) -> None:
    if message.every_choice and not bot.receives_updates:
        raise Refusal(_("Answers and polls need the bot's updates on, or the relay."))
    if message.unsubscribe_button and not (bot.receives_updates or settings.PUBLIC_URL):
        raise Refusal(_("An unsubscribe button needs the bot's updates on, or PUBLIC_URL set."))
    if message.track_clicks and not settings.PUBLIC_URL:
        raise Refusal(_("Counting clicks needs PUBLIC_URL set."))
    if links.will_track(message) or (message.unsubscribe_button and not bot.receives_updates):
        links.check_public_url()


def _check_poll(message: Message) -> None:
    if message.media or message.copy_of:
        raise Refusal(_("A poll cannot have files. Answer buttons can go under one."))
    for language, variant in message.variants.items():
        with _naming(language):
            if not variant["text"].strip():
                raise Refusal(_("A poll needs a question: write it as the message."))
            if re.search("</[a-z]", variant["text"]):
                raise Refusal(_("A poll's question cannot have formatting or linked text."))


def make_tags(bot: Bot, all_buttons: Iterable[Button]) -> None:
    """Those that answers give, so that staff can choose them before anyone has answered."""
    tags.ensure(bot, [name for button in all_buttons for name in tags.split(button.tag)[:1]])


def _check_button_size(keyboards: Iterable[list[Button]]) -> None:
    """A translation with no buttons of its own stores a copy of the main message's."""
    size = sum(len(button.label) + len(button.value) for shown in keyboards for button in shown)
    if size > MOST_BUTTON_CHARACTERS:
        raise Refusal(
            _("A message's buttons may have %d characters, in all its languages.")
            % MOST_BUTTON_CHARACTERS
        )


def _check_links(message: Message) -> None:
    tracked = links.will_track(message)
    for language, variant in message.variants.items():
        with _naming(language):
            links.check_as_sent(_shortest(variant["text"]) or "", tracked)


@remembered()
def _shortest(text: str) -> str | None:
    """With every value as short as can be: if that is too long, so is everyone's message."""
    used: personalising.Values = dict.fromkeys(personalising.variables(text), "1")
    if names := personalising.data_names(text):
        used[lookups.DATA] = examples.filled_with("1", examples.shape_of(names))
    try:
        return personalising.render(text, used)
    except metering.TooCostly:
        if not used:
            raise
        return None  # other values may cost less, and each recipient's are tried


@contextmanager
def _naming(language: str) -> Iterator[None]:
    try:
        yield
    except Refusal as problem:
        raise Refusal(f"{languages.name(language)}: {problem}" if language else problem) from None
