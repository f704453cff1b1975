"""Copies a campaign into a version. Every route to sending passes through these checks."""

from collections.abc import Sequence

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import buttons, markup, media, personalising
from broadcasts.composing.digests import digest
from broadcasts.composing.message import MediaFile, Message, Variant
from broadcasts.models import Attachment, Button, Campaign, Rules, Translation, Version
from subscribers import attributes, languages
from subscribers.errors import Refusal
from subscribers.models import Bot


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
    parts = {"message": message.as_stored(), "audience": audience_of(campaign), "rules": rules}
    return Version(campaign=campaign, digest=digest([campaign.bot_id, parts]), **parts)


def digest_of(campaign: Campaign) -> str:
    """Empty while the campaign has a fault."""
    try:
        return draft(campaign).digest
    except Refusal:
        return ""


def store(version: Version) -> Version:
    if not version.pk:
        version = version.campaign.versions.filter(digest=version.digest).first() or version
    if not version.pk:
        version.save()
    return version


def audience_of(campaign: Campaign) -> Json:
    parts = {
        "tags": sorted(tag.pk for tag in campaign.tags.all()),
        "segments": [segment.rule for segment in campaign.segments.all()],
        "excluded_tags": sorted(tag.pk for tag in campaign.excluded_tags.all()),
        "excluded_segments": [segment.rule for segment in campaign.excluded_segments.all()],
        "selection": campaign.selection,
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
    by_language: dict[str, list[Button]] = {"": []}
    for button in all_buttons:
        by_language.setdefault(languages.code(button.language), []).append(button)
    if untranslated := sorted(by_language.keys() - texts.keys()):
        raise Refusal(_("There are buttons for “%s”, but no such translation.") % untranslated[0])
    media.check_album(
        [item.kind for item in attachments], bool(all_buttons) or campaign.unsubscribe_button
    )

    is_caption = attachments or campaign.copy_of
    limit = limits.CAPTION_LENGTH if is_caption else limits.TEXT_LENGTH
    variants: dict[str, Variant] = {}
    for language, text in texts.items():
        try:
            variants[language] = {
                "text": checked_text(campaign.bot, text, limit if check_length else None),
                "buttons": buttons.keyboard(by_language.get(language, by_language[""])),
            }
        except Refusal as problem:
            raise Refusal(f"{language}: {problem}" if language else problem) from None
    files = list(map(file_of, attachments))
    options = {name: getattr(campaign, name) for name in Campaign.OPTIONS}
    message = Message(variants, files, campaign.copy_of, **options)
    check_features(message, campaign.bot)
    return message


def file_of(item: Attachment) -> MediaFile:
    key = f"{item.kind}:{item.sha256}"
    return {"kind": item.kind, "key": key, "path": str(item.file.name), "name": item.file_name}


def checked_text(bot: Bot, written: str, limit: int | None) -> str:
    text = markup.normalise(written)
    known = [*personalising.PROFILE, *attributes.names(bot)]
    used = personalising.variables(text)
    if unknown := sorted(used - set(known)):
        raise Refusal(
            _("There is no field “%(name)s”. This bot's subscribers have: %(known)s.")
            % {"name": unknown[0], "known": ", ".join(known)}
        )
    if limit:
        # With every value as short as can be: if that is too long, so is everyone's message.
        shortest = personalising.render(text, dict.fromkeys(used, "1"))
        personalising.check_length(shortest or text, limit)
    return text


def check_features(message: Message, bot: Bot) -> None:
    if message.unsubscribe_button and not (bot.receives_updates or settings.PUBLIC_URL):
        raise Refusal(_("An unsubscribe button needs the bot's updates on, or PUBLIC_URL set."))
    if message.track_clicks and not settings.PUBLIC_URL:
        raise Refusal(_("Counting clicks needs PUBLIC_URL set."))
