"""What uses an attribute: drafts and rules, which can follow a new name, and frozen versions."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from broadcasts import registry
from broadcasts.composing import field_names, personalisation
from broadcasts.composing.message import Message
from broadcasts.models import Button, Campaign, Delivery, Part, Run, Translation, Version
from subscribers import attributes, phrases
from subscribers.models import Attribute, Bot, BulkChange, Import, Job, Segment
from subscribers.phrases import gettext as _

_MOST_NAMED = 5


class Text(NamedTuple):
    """A column of a row, in which staff wrote the attribute's field."""

    row: Model
    column: str
    owner: Campaign | Bot

    @property
    def written(self) -> str:
        return str(getattr(self.row, self.column))


def texts(attribute: Attribute) -> Iterator[Text]:
    bot, name = attribute.bot, attribute.name
    found = [Text(Bot.objects.get(pk=bot.pk), "welcome_text", bot)]
    for part in Part.objects.filter(campaign__bot=bot, text__contains=name):
        found.append(Text(part, "text", part.campaign))
    for model, column in ((Translation, "text"), (Button, "label"), (Button, "value")):
        rows = model.objects.filter(part__campaign__bot=bot, **{f"{column}__contains": name})
        found += [Text(r, column, r.part.campaign) for r in rows.select_related("part__campaign")]
    return (text for text in found if field_names.is_in(text.written, name))


def segments(attribute: Attribute) -> list[Segment]:
    rows = attribute.bot.segments.all()
    return [segment for segment in rows if conditions_on(attribute.name, segment.conditions)]


def selecting(attribute: Attribute) -> list[Campaign]:
    """The campaigns that were written to a filtered list, whose filter names it."""
    rows = Campaign.with_hidden.filter(bot=attribute.bot).exclude(selection={})
    return [campaign for campaign in rows if conditions_on(attribute.name, campaign.selection)]


def conditions_on(name: str, stored: object) -> list[dict[str, str]]:
    """The conditions on an attribute, wherever they lie in a stored rule, filter or audience."""
    if isinstance(stored, dict):
        if (stored.get("field"), stored.get("name")) == ("attribute", name):
            return [stored]
        stored = list(stored.values())
    parts = stored if isinstance(stored, list) else []
    return [condition for part in parts for condition in conditions_on(name, part)]


def rename_in(stored: object, old: str, new: str) -> None:
    for condition in conditions_on(old, stored):
        condition["name"] = new


def editable(attribute: Attribute) -> list[Model]:
    """All that would follow a new name, but for archived campaigns."""
    found: list[Model] = [text.owner for text in texts(attribute)]
    found += [*selecting(attribute), *segments(attribute)]
    found += [row for find in registry.added().attribute_users for row in find(attribute)]
    return [row for row in dict.fromkeys(found) if not getattr(row, "archived", False)]


def published(attribute: Attribute) -> list[Campaign]:
    rows = attribute.bot.campaigns.exclude(published=None).select_related("published")
    return [c for c in rows if c.published and _is_in(c.published, attribute.name)]


def is_dormant(campaign: Campaign) -> bool:
    """Whether it is sure to be published anew before it is sent again."""
    if campaign.archived:
        return True
    if campaign.schedules.exclude(next_due_at=None, paused=False).exists():
        return False
    if campaign.automation_id:
        return not campaign.steps.filter(removed=False, automation__active=True).exists()
    is_sent_otherwise = any(sends(campaign) for sends in registry.added().sends_campaign)
    is_over = campaign.schedules.exists() and not campaign.runs.rolling().exists()
    return is_over and not is_sent_otherwise


def obstacles(attribute: Attribute) -> Iterator[str]:
    """What holds the name and cannot be changed, each with what staff can do about it."""
    for campaign in published(attribute):
        if is_dormant(campaign):
            continue
        if campaign.automation:
            yield _("The automation “%s” sends it: switch that off.") % campaign.automation
        else:
            words = _("“%s” goes out with it: take it out and use the changes, or archive that.")
            yield words % campaign
    for run in _unfinished(attribute.bot):
        if _is_in(run.version, attribute.name):
            words = _("Run %(id)d of “%(name)s” has yet to send it: let that end, or cancel it.")
            yield words % {"id": run.pk, "name": run.campaign}
    for job in Import.objects.filter(bot=attribute.bot, state=Job.State.WORKING):
        yield _("“%s” is being imported: let that end.") % job
    for change in BulkChange.objects.filter(bot=attribute.bot, state__in=Job.BUSY):
        if conditions_on(attribute.name, change.selection):
            yield _("A change to many subscribers selects by it: let that end.")


def in_words(sentences: list[str]) -> str:
    sentences = list(dict.fromkeys(sentences))
    return phrases.join(" ", sentences[:_MOST_NAMED] + ["…"] * bool(sentences[_MOST_NAMED:]))


def why_unsendable(run: Run) -> str:
    """A run that has ended stands in nothing's way, so its message may outlive an attribute."""
    fields = _fields_of(run.version).difference(personalisation.PROFILE)
    if run.kind == Run.Kind.RECALL or not fields:
        return ""
    if gone := fields.difference(attributes.names(run.bot)):
        return _("Its message uses “%s”, which has been renamed or deleted.") % min(gone)
    return ""


def _unfinished(bot: Bot) -> QuerySet[Run]:
    """A rolling run stays open all day, and counts only while it has messages to send."""
    runs = bot.runs.filter(ended_at=None).exclude(kind=Run.Kind.RECALL)
    waiting = Delivery.objects.filter(run=OuterRef("pk"), state__in=Delivery.OPEN)
    idle = runs.rolling().filter(~Exists(waiting))
    return runs.filter(~Q(pk__in=idle)).select_related("version", "campaign")


def _is_in(version: Version, name: str) -> bool:
    groups = [version.audience, version.rules.get("first")]
    return name in _fields_of(version) or bool(conditions_on(name, groups))


def _fields_of(version: Version) -> set[str]:
    message = Message.of(version)
    return set().union(*map(personalisation.variables, message.templates_in(*message.variants)))
