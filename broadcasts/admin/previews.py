"""A message as one subscriber would see it, and an audience in words."""

from dataclasses import dataclass, field, replace
from typing import Any

import nh3
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from broadcasts.composing import link_limits, markup, personalising
from broadcasts.composing.message import Message
from broadcasts.models import Campaign, Version
from broadcasts.runtime.admin_urls import address
from subscribers import languages, selection
from subscribers.errors import Refusal
from subscribers.models import Subscriber, Tag

_SHOWN_TAGS = {"b", "i", "u", "s", "a", "code", "pre", "blockquote", "tg-spoiler"}


@dataclass
class Preview:
    subscriber: Subscriber | None = None
    language: str = ""
    html: str = ""
    length: int = 0
    limit: int = 0
    buttons: list[list[str]] = field(default_factory=list)
    files: list[dict[str, Any]] = field(default_factory=list)
    is_copy: bool = False
    problem: str = ""


def of(
    message: Message, campaign: Campaign, subscriber: Subscriber | None, variant: str | None = None
) -> Preview:
    reader = subscriber or Subscriber(chat_id=0)
    variant = message.variant_for(reader.language if variant is None else variant)
    content = message.variants[variant]
    preview = Preview(subscriber, variant, limit=message.length_limit)
    preview.is_copy = bool(message.copy_of)
    preview.buttons = [[button["text"] for button in row] for row in content["buttons"]]
    if message.unsubscribe_button:
        with languages.speaking(reader.language):
            preview.buttons.append([_("Unsubscribe")])
    preview.files = [
        item | {"address": address(campaign, "photo", key=item["key"])}
        for item in (message.media if campaign.pk else [])
    ]
    try:
        text = personalising.render(content["text"], personalising.values_of(reader))
        cleaned = nh3.clean(text, tags=_SHOWN_TAGS, attributes={"a": {"href"}})
        preview.html, preview.length = mark_safe(cleaned), len(markup.plain_text(text))
        personalising.check_length(text, preview.limit)
        link_limits.check_addresses(text)
    except Refusal as problem:
        preview.problem = str(problem)
    return preview


def of_version(version: Version, personalised: bool = True) -> list[Preview]:
    """One for each language, filled in for the first recipient or else with the defaults."""
    message, campaign = Message.of(version), version.campaign
    recipients = selection.recipients(campaign.bot_id, version.audience)
    reader = recipients.order_by("pk").first() if personalised else None
    shown = [of(message, campaign, reader, variant) for variant in message.variants]
    return shown if personalised else [replace(preview, problem="") for preview in shown]


def audience_in_words(audience: selection.Audience) -> str:
    def names(prefix: str) -> str:
        tags = Tag.objects.filter(pk__in=audience.get(f"{prefix}tags", []))
        rules = audience.get(f"{prefix}segments", [])
        return ", ".join([*map(str, tags), *(rule["name"] for rule in rules)])

    words = _("Selected subscribers") if audience.get("selection") else _("All active subscribers")
    if included := names(""):
        words = f"{words}: {included}" if audience.get("selection") else included
    if excluded := names("excluded_"):
        words = _("%(included)s, except %(excluded)s") % {"included": words, "excluded": excluded}
    return words
