"""Everything that a campaign or a version holds, in words, for approvers and the audit log.

Each part has a name that is the same in every language, such as `text:de` or `pin`. Those
of a later message end in its arm and place, such as `text:de@0.1`.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from django.db.models import Model
from django.utils import formats, timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import buttons, posts, questions, versions
from broadcasts.composing.message import MediaFile, Message, Place
from broadcasts.models import Attachment, Button, Campaign, Part, Topic, Version, Webhook
from subscribers import keys, languages, segments
from subscribers.audiences import Audience, SegmentRule, Selection
from subscribers.models import Bot, ChatType, Status

Parts = dict[str, str]

_RULES = ["urgent", "paid", "service", "expires_at", "expires_after_hours"]
_CONTENT = ("text", "buttons", "files", "poll")


def of_version(version: Version) -> Parts:
    message, parts = Message.of(version), Parts()
    for place, each in message.by_place.items():
        written = posts.as_written(each) if len(message.by_place) > 1 else each
        parts |= _placed(_of_message(written), place)
    parts |= _audience(version.campaign.bot, version.audience)
    for name in Campaign.OPTIONS:
        # A post's parts differ in these, and only its last has the button.
        sources = list(message.each()) if name == "unsubscribe_button" else [message]
        parts[name] = value(any(getattr(each, name) for each in sources))
    parts["utm_campaign"] = message.utm.get("utm_campaign", "")
    if test := version.rules.get("test"):
        parts |= _test(test["share"], test["hours"], test["by"])
    parts |= {name: value(version.rules.get(name)) for name in _RULES}
    if version.rules.get("service"):
        parts["audience"] = _("Any chat that a program names, even one that has unsubscribed")
    if at := version.rules["expires_at"]:
        parts["expires_at"] = value(datetime.fromtimestamp(at, UTC))
    return {name: text for name, text in parts.items() if text}


def of_campaign(campaign: Campaign) -> Parts:
    """As it is stored, faults and all. Its selection is left out, since that can name people."""
    parts, draft = {"name": campaign.name}, posts.stored(campaign)
    for place, written in posts.by_place(draft).items():
        parts |= _placed(_of_written(written), place)
    if len(draft) > 1:
        parts |= _test(campaign.test_share, campaign.test_hours, campaign.test_by)
    parts["utm_campaign"] = campaign.utm_campaign
    if campaign.goal_event:
        parts |= {"goal_event": campaign.goal_event, "goal_days": str(campaign.goal_days)}
    audience = versions.audience_of(campaign) if campaign.pk else {}
    if audience.pop("selection", None):
        parts["selection"] = _("Selected subscribers")
    parts = _audience(campaign.bot, audience) | parts
    parts |= {name: value(getattr(campaign, name)) for name in Campaign.OPTIONS + _RULES}
    return {name: text for name, text in parts.items() if text}


def _of_message(message: Message) -> Parts:
    parts = {}
    for language, variant in message.variants.items():
        parts[_name("text", language)] = variant["text"]
        rows = (" | ".join(map(_stored_button, row)) for row in variant["buttons"])
        parts[_name("buttons", language)] = "\n".join(rows)
    if poll := message.poll:
        options = (Button(kind=Button.Kind.OPTION, **option) for option in poll["options"])
        parts["poll"] = "\n".join(map(_button, options))
        for language in poll["translations"]:
            parts[_name("poll", language)] = "\n".join(questions.labels_in(poll, language))
        parts["multiple_answers"] = value(poll["multiple"])
    return parts | {"files": _files(message.media)}


def _of_written(written: posts.Written) -> Parts:
    parts = {"text": written.part.text}
    for translation in written.translations:
        parts[_name("text", translation.language)] = translation.text
    for button in written.buttons:
        name = _name("buttons", button.language)
        line = f"{button.row}. {_button(button)}"
        parts[name] = f"{parts[name]}\n{line}" if name in parts else line
    parts["files"] = _files(map(versions.file_of, written.attachments))
    parts["multiple_answers"] = value(written.part.multiple_answers or None)
    return parts


def _placed(parts: Parts, place: Place) -> Parts:
    suffix = f"@{place.arm}.{place.part}" if any(place) else ""
    return {name + suffix: text for name, text in parts.items()}


def _test(share: int, hours: float, measure: str) -> Parts:
    by = Campaign.Measure(measure).label if measure else _("Picked by staff")
    return {"test_share": str(share), "test_hours": f"{hours:g}", "test_by": str(by)}


def of_webhook(webhook: Webhook) -> Parts:
    """Its address may hold a secret, so a mark that changes with it stands for the path."""
    return {
        "url": f"{webhook}/… ({keys.keyed_hash(webhook.url)[:6]})",
        "topics": "; ".join(str(Topic(topic).label) for topic in webhook.topics),
        "active": value(webhook.active),
    }


def is_content(name: str) -> bool:
    return re.split("[:@]", name)[0] in _CONTENT


def is_text(name: str) -> bool:
    return re.split("[:@]", name)[0] == "text"


def label(name: str, model: type[Model] = Campaign) -> str:
    name, _at, place = name.partition("@")
    if place:
        arm, part = map(int, place.split("."))
        where = [posts.arm_name(arm)] if arm else []
        where += [_("Part %d") % (part + 1)] if part else []
        return " · ".join([*where, label(name, model).replace(label("text"), _("Text"))])
    field, _colon, language = name.partition(":")
    if model is Campaign and not hasattr(Campaign, field):
        model = Part
    words = {
        "buttons": _("Buttons"),
        "poll": _("Poll"),
        "files": _("Files"),
        "audience": _("Audience"),
        "excluded": _("Except"),
        "selection": _("Only among"),
        "expires_after_hours": _("Expires after (hours)"),
        "test_by": _("Winner"),
        "when": _("When"),
        "zone": _("Time zone"),
    }.get(field) or str(capfirst(getattr(model._meta.get_field(field), "verbose_name", field)))
    return f"{words} ({languages.name(language)})" if language else words


def value(stored: object) -> str:
    if isinstance(stored, bool):
        return _("Yes") if stored else _("No")
    if isinstance(stored, datetime):
        return formats.date_format(timezone.localtime(stored), "DATETIME_FORMAT")
    return "" if stored is None else str(stored)


def rule(bot: Bot, segment: SegmentRule) -> str:
    """A segment's conditions, as its form words them."""
    fields = {condition["field"] for condition in segment["conditions"]}
    options = {name: dict(segments.FIELDS[name].options(bot)) for name in fields}
    conditions = []
    for condition in segment["conditions"]:
        field, given = segments.FIELDS[condition["field"]], condition.get("value", "")
        words = [condition.get("name") or field.label, field.operators[condition["operator"]].label]
        if condition["field"] == "language":
            given = languages.name(given)
        if given:
            words.append(f"“{options[condition['field']].get(given, given)}”")
        conditions.append(" ".join(map(str, words)))
    joint = _("and") if segment["match"] == "all" else _("or")
    return f" {joint} ".join(conditions)


def _name(kind: str, language: str) -> str:
    return f"{kind}:{language}" if language else kind


def _button(button: Button) -> str:
    colour = f" ({Button.Style(button.style).label})" if button.style else ""
    tag = f" → {_('Tag')} “{button.tag}”" if button.tag else ""
    return f"[{button.label}]{colour} {Button.Kind(button.kind).label}: {button.value}{tag}"


def _stored_button(stored: Json) -> str:
    return _button(buttons.from_json(stored))


def _files(files: Iterable[MediaFile]) -> str:
    # With the start of the hash, or another file of the same name would look unchanged.
    kinds = dict(Attachment.Kind.choices)
    return "\n".join(
        f"{file['name']} ({kinds.get(file['kind'], '')} {file['key'].partition(':')[2][:8]})"
        for file in files
    )


def _audience(bot: Bot, audience: Audience) -> Parts:
    def lines(tag_ids: list[int], rules: list[SegmentRule]) -> str:
        found = [f"{_('Tag')} “{tag}”" for tag in bot.tags.filter(pk__in=tag_ids)]
        found += [f"{_('Segment')} “{each['name']}”: {rule(bot, each)}" for each in rules]
        return "\n".join(found)

    included = lines(audience.get("tags", []), audience.get("segments", []))
    return {
        "audience": included or _("All active subscribers"),
        "selection": _selection(bot, audience.get("selection", {})),
        "excluded": lines(audience.get("excluded_tags", []), audience.get("excluded_segments", [])),
    }


def _selection(bot: Bot, selection: Selection) -> str:
    labels = {"search": _("Search"), "source": _("Source"), "link": _("Sign-up link")}
    lines = []
    for name, given in selection.items():
        if name == "ids":
            lines.append(_("Subscribers selected: %s.") % f"{len(selection['ids']):,}")
        elif name == "tag":
            lines.append(f"{_('Tag')} “{bot.tags.filter(pk=selection['tag']).first() or given}”")
        elif name == "segment":
            segment = selection["segment"]
            lines.append(f"{_('Segment')} “{segment['name']}”: {rule(bot, segment)}")
        elif name == "status":
            lines.append(f"{_('Status')}: {Status(selection['status']).label}")
        elif name == "chat_type":
            lines.append(f"{_('Chat type')}: {ChatType(selection['chat_type']).label}")
        elif name == "language":
            lines.append(f"{_('Language')}: {languages.name(selection['language'])}")
        elif name != "bot":
            lines.append(f"{labels.get(name, name)}: {given}")
    return "\n".join(lines)
