"""Everything that a campaign or a version holds, in words, for approvers and the audit log.

Each part has a name that is the same in every language, such as `text:de` or `pin`. Those
of a later message end in its arm and place, such as `text:de@0.1`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby

from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext_noop

from broadcasts.composing import buttons, draft_messages, posts, versions
from broadcasts.composing.message import MediaFile, Message, Place
from broadcasts.models import Attachment, Button, Campaign, Part, Topic, Version, Webhook
from broadcasts.team import audience_wording
from subscribers import keys, languages, phrases
from subscribers.audiences import Audience
from subscribers.models import Bot
from subscribers.phrases import gettext as _

Parts = dict[str, str]

_RULES = ["urgent", "paid", "service", "expires_at", "expires_after_hours"]
_OPTION = Button.Kind.OPTION
_CONTENT = ("text", "buttons", "files", "poll", "article", "explanation")
_LABELS = {
    "buttons": gettext_noop("Buttons"),
    "poll": gettext_noop("Poll"),
    "files": gettext_noop("Files"),
    "audience": gettext_noop("Audience"),
    "list": gettext_noop("List"),
    "excluded": gettext_noop("Except"),
    "first": gettext_noop("Who goes first"),
    "selection": gettext_noop("Only among"),
    "expires_after_hours": gettext_noop("Expires after (hours)"),
    "test_by": gettext_noop("Winner"),
    "when": gettext_noop("When"),
    "zone": gettext_noop("Time zone"),
}


def of_version(version: Version) -> Parts:
    message, parts = Message.of(version), Parts()
    for place, each in message.by_place.items():
        written = posts.as_written(each) if len(message.by_place) > 1 else each
        parts |= _placed(_of_frozen(written), place)
    parts |= audience_wording.in_full(version.campaign.bot, version.audience)
    parts |= _first(version.campaign.bot, version.rules.get("first", {}))
    for name in Campaign.OPTIONS:
        # A post's parts differ in these, and only its last has the button.
        sources = list(message.each()) if name == "unsubscribe_button" else [message]
        parts[name] = value(any(getattr(each, name) for each in sources))
    parts["utm_campaign"] = message.utm.get("utm_campaign", "")
    if test := version.rules.get("test"):
        parts |= _test(test["share"], test["hours"], test["by"])
    if control := version.rules.get("control"):
        goal = {"goal_event": control["event"], "goal_days": str(control["days"])}
        parts |= {"control": str(control["share"]), **goal}
    parts |= {name: value(version.rules.get(name)) for name in _RULES}
    if version.rules.get("service"):
        parts["audience"] = str(audience_wording.ANY_CHAT)
    if at := version.rules["expires_at"]:
        parts["expires_at"] = value(datetime.fromtimestamp(at, UTC))
    return {name: text for name, text in parts.items() if text}


def of_campaign(campaign: Campaign) -> Parts:
    """A draft as stored, faults and all. Its selection is left out, since that can name people."""
    parts, draft = {"name": campaign.name}, posts.stored(campaign)
    for place, written in posts.by_place(draft).items():
        parts |= _placed(_of_written(written), place)
    if len(draft) > 1:
        parts |= _test(campaign.test_share, campaign.test_hours, campaign.test_by)
    parts["utm_campaign"] = campaign.utm_campaign
    if campaign.goal_event:
        parts |= {"goal_event": campaign.goal_event, "goal_days": str(campaign.goal_days)}
    parts["control"] = value(campaign.control or None)
    audience = versions.audience_of(campaign) if campaign.pk else {}
    if audience.pop("selection", None):
        parts["selection"] = str(audience_wording.SELECTED)
    parts = audience_wording.in_full(campaign.bot, audience) | parts
    parts |= _first(campaign.bot, versions.first_of(campaign) if campaign.pk else {})
    parts |= {name: value(getattr(campaign, name)) for name in Campaign.OPTIONS + _RULES}
    return {name: text for name, text in parts.items() if text}


def _first(bot: Bot, first: Audience) -> Parts:
    return {"first": audience_wording.in_full(bot, first)["audience"]} if first else {}


def _of_frozen(message: Message) -> Parts:
    texts = {language: variant["text"] for language, variant in message.variants.items()}
    rows: dict[str, list[Button]] = defaultdict(list)
    for language, variant in message.variants.items():
        rows[language] += buttons.from_keyboard(variant["buttons"])
    if poll := message.poll:
        rows[""] += [Button(kind=_OPTION, **option) for option in poll["options"]]
        for language, labels in poll["translations"].items():
            rows.setdefault(language, []).extend(
                Button(kind=_OPTION, label=each) for each in labels
            )
    parts = _of_message(texts, rows, message.media, poll["multiple"] if poll else None)
    parts |= _further(poll.get("explanations", {}) if poll else {}, message.caption_above)
    return parts | {"article": value(message.article or None)}


def _of_written(written: posts.Written) -> Parts:
    texts = {"": written.part.text} | {each.language: each.text for each in written.translations}
    rows: dict[str, list[Button]] = defaultdict(list)
    for button in written.buttons:
        rows[button.language].append(button)
    files = map(draft_messages.file_of, written.attachments)
    parts = _of_message(texts, rows, files, written.part.multiple_answers or None)
    parts |= _further(written.explanations, written.part.caption_above)
    return parts | {"article": value(written.part.article or None)}


def _further(explanations: Mapping[str, str], caption_above: bool) -> Parts:
    parts = {_name("explanation", language): text for language, text in explanations.items()}
    return parts | {"caption_above": value(caption_above or None)}


def _of_message(
    texts: Mapping[str, str],
    rows: Mapping[str, Sequence[Button]],
    files: Iterable[MediaFile],
    multiple_answers: bool | None,
) -> Parts:
    """One message of a draft or of a version. `texts` and `rows` are by language."""
    parts, polls = Parts(), Parts()
    for language in {**texts, **rows}:
        own = rows.get(language, [])
        parts[_name("text", language)] = texts.get(language, "")
        parts[_name("buttons", language)] = _keyboard(b for b in own if b.kind != _OPTION)
        # A translation's options have the values and tags of the main ones.
        options = (b.label if language else _button(b) for b in own if b.kind == _OPTION)
        polls[_name("poll", language)] = phrases.join("\n", options)
    return parts | polls | {"multiple_answers": value(multiple_answers), "files": _files(files)}


def _placed(parts: Parts, place: Place) -> Parts:
    suffix = f"@{place.arm}.{place.part}" if any(place) else ""
    return {name + suffix: text for name, text in parts.items()}


def _test(share: int, hours: float, measure: str) -> Parts:
    by = Campaign.Measure(measure).label if measure else _("Picked by staff")
    return {"test_share": str(share), "test_hours": f"{hours:g}", "test_by": phrases.of(by)}


def of_webhook(webhook: Webhook) -> Parts:
    """A webhook's address may hold a secret, so a mark that changes with it stands for the path."""
    return {
        "url": f"{webhook}/… ({keys.keyed_hash(webhook.url)[:6]})",
        "topics": phrases.join("; ", [Topic(topic).label for topic in webhook.topics]),
        "active": value(webhook.active),
    }


def is_content(name: str) -> bool:
    return re.split("[:@]", name)[0] in _CONTENT


def is_text(name: str) -> bool:
    return re.split("[:@]", name)[0] == "text"


def label(name: str, model: type[Model] = Campaign) -> str:
    name, _at, place = name.partition("@")
    field, _colon, language = name.partition(":")
    if model is Campaign and not hasattr(Campaign, field):
        model = Part
    if field in _LABELS:
        words = _(_LABELS[field])
    elif field == "text" and place:
        words = _("Text")
    else:
        words = phrases.capfirst(getattr(model._meta.get_field(field), "verbose_name", field))
    if language:
        words = phrases.fill("%s (%s)", words, languages.name(language))
    arm, part = map(int, (place or "0.0").split("."))
    where = [posts.arm_name(arm)] if arm else []
    where += [_("Part %d") % (part + 1)] if part else []
    return phrases.join(" · ", [*where, words])


def value(stored: object) -> str:
    if isinstance(stored, bool):
        return _("Yes") if stored else _("No")
    if isinstance(stored, datetime):
        return phrases.time(timezone.localtime(stored))
    return "" if stored is None else phrases.of(stored)


def _name(kind: str, language: str) -> str:
    return f"{kind}:{language}" if language else kind


def _keyboard(own: Iterable[Button]) -> str:
    rows = groupby(sorted(own, key=lambda button: button.row), lambda button: button.row)
    return phrases.join("\n", (phrases.join(" | ", map(_button, row)) for _number, row in rows))


def _button(button: Button) -> str:
    colour = phrases.fill(" (%s)", Button.Style(button.style).label) if button.style else ""
    tag = phrases.fill(" → %s “%s”", _("Tag"), button.tag) if button.tag else ""
    kind = Button.Kind(button.kind).label
    words = phrases.fill("[%s]%s %s: %s%s", button.label, colour, kind, button.value, tag)
    return phrases.fill("%s ✓ %s", words, _("Right answer")) if button.correct else words


def _files(files: Iterable[MediaFile]) -> str:
    kinds, lines = dict(Attachment.Kind.choices), []
    for file in files:
        # With the start of the hash, or another file of the same name would look unchanged.
        words = [phrases.fill("%s (%s %s)", file["name"], kinds.get(file["kind"], ""), _mark(file))]
        words += [_("Spoiler")] if "spoiler" in file else []
        words += (
            [phrases.fill("%s %s", _("Cover"), _mark(file["cover"]))] if "cover" in file else []
        )
        lines.append(phrases.join(" · ", words))
    return phrases.join("\n", lines)


def _mark(file: MediaFile) -> str:
    return file["key"].partition(":")[2][:8]
