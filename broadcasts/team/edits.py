"""What follows from an edit on any route: the audit entry, its authors, and void approvals.

Call `begin` before the row is changed and `record` after it, in one transaction.
"""

from collections.abc import Container, Iterable
from typing import cast

from django.db.models import Model, Q, QuerySet

from broadcasts.models import AuditEntry, Campaign, Webhook
from broadcasts.team import approvals, audience_wording, authors, changes, descriptions
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from broadcasts.team.descriptions import Parts
from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Subscriber
from subscribers.phrases import gettext as _

_Action = AuditEntry.Action


def begin(row: Model) -> Parts:
    """Locks the row, and describes it as it is stored. A new row has no parts."""
    if not row.pk:
        return {}
    locked = type(row)._base_manager.select_for_update(no_key=True).filter(pk=row.pk)
    if not (stored := locked.first()):
        raise Refusal(_("It has been deleted."))
    return _describe(stored)


def record(row: Model, before: Parts, actor: Actor) -> None:
    stored = type(row)._base_manager.get(pk=row.pk)
    _record(stored, before, _describe(stored), actor)


def record_between(old: Subscriber, new: Subscriber, actor: Actor) -> None:
    """For a caller who has read the row before and after its change."""
    fields = Subscriber._meta.fields
    same = {f.name for f in fields if f.value_from_object(old) == f.value_from_object(new)}
    _record(new, _describe(old, same), _describe(new, same), actor)


def _record(stored: Model, before: Parts, after: Parts, actor: Actor) -> None:
    changed = changes.between(before, after, type(stored))
    if not before:
        actor.audit(_Action.ADD, _bot_of(stored), stored, changes.listed(after, type(stored)))
    elif changed and isinstance(stored, Subscriber):
        # The log outlives an erasure, so it keeps neither their name nor the values.
        fields = phrases.join(", ", [change.label for change in changed])
        subject = phrases.fill("%s #%s", stored._meta.verbose_name, stored.pk)
        actor.audit(_Action.EDIT, stored.bot, subject, fields)
    elif changed:
        action = _Action.BOT if isinstance(stored, Bot) else _Action.EDIT
        actor.audit(action, _bot_of(stored), stored, changes.in_words(changed))

    if isinstance(stored, Campaign):
        if not before:  # nobody has written what every new campaign has
            changed = changes.between(_describe(Campaign(bot=stored.bot)), after, Campaign)
        _follow(stored, changed, actor)
    elif isinstance(stored, Segment) and changed:
        _follow_segment(stored, changed, actor)


def record_copy(original: Campaign, copy: Campaign, actor: Actor) -> None:
    """The words are still those of whoever wrote the original."""
    authors.copy(original, copy)
    actor.audit(_Action.ADD, copy.bot, copy, _("Copy of %s") % original)


def record_archiving(campaign: Campaign, archived: bool, actor: Actor) -> None:
    old, new = descriptions.value(not archived), descriptions.value(archived)
    change = Change(descriptions.label("archived"), old, new)
    actor.audit(_Action.EDIT, campaign.bot, campaign, str(change))


def record_deletion(row: Model, actor: Actor) -> None:
    """Call it just before the row is deleted."""
    actor.audit(_Action.DELETE, _bot_of(row), row, changes.listed(begin(row), type(row)))


def campaigns_using(segment: Segment) -> QuerySet[Campaign]:
    users = Campaign.objects.filter(
        Q(segments=segment) | Q(excluded_segments=segment) | Q(first_segments=segment)
    )
    return Campaign.objects.filter(pk__in=users.values("pk")).order_by("pk")


def _follow(campaign: Campaign, changed: Iterable[Change], actor: Actor) -> None:
    authors.note(campaign, changed, actor)
    approvals.void_outdated(campaign, actor)


def _follow_segment(segment: Segment, changed: list[Change], actor: Actor) -> None:
    """A segment's rule is part of the audience of each campaign that uses it."""
    is_renamed_only = all(change.name == "name" for change in changed)
    audience = [] if is_renamed_only else [Change("", "", segment.name, "audience")]
    for campaign in campaigns_using(segment).select_for_update(no_key=True):
        _follow(campaign, audience, actor)


def _bot_of(row: Model) -> Bot | None:
    return row if isinstance(row, Bot) else cast(Bot | None, getattr(row, "bot", None))


def _describe(row: Model, left_out: Container[str] = ()) -> Parts:
    if isinstance(row, Campaign):
        return descriptions.of_campaign(row)
    if isinstance(row, Segment):
        return {"name": row.name, "conditions": audience_wording.rule(row.bot, row.rule)}
    if isinstance(row, Webhook):
        return descriptions.of_webhook(row)
    parts = {
        field.name: descriptions.value(getattr(row, field.name))
        for field in row._meta.fields
        if field.editable and not field.primary_key and not field.is_relation
        if field.name not in left_out
    }
    if isinstance(row, Subscriber):
        parts["attributes"] = str(sorted(row.attributes.items()))
        return parts | {"tags": ", ".join(row.tag_list)}
    for relation in row._meta.many_to_many:
        parts[relation.name] = ", ".join(map(str, getattr(row, relation.name).all()))
    return parts
