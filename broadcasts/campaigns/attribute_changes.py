"""Adds, renames and deletes attributes, for the admin and the API alike.

Renaming copies everyone's value to the new name, then switches all that uses it in one
transaction, and then clears the old name. So whichever name is in force has all the values.
"""

import time
from collections.abc import Callable
from datetime import datetime

from django.db import transaction

from broadcasts import registry
from broadcasts.campaigns import attribute_uses
from broadcasts.composing import field_names
from broadcasts.models import AuditEntry, Campaign
from broadcasts.runtime import queues
from broadcasts.team import approvals, edits
from broadcasts.team.actors import Actor
from subscribers import attribute_values, attributes, batches, leases, name_limits, phrases
from subscribers.errors import Refusal
from subscribers.models import Attribute, AttributeChange, Bot, Route
from subscribers.phrases import gettext as _

LEASE_SECONDS = 30
_SECONDS_IN_REQUEST = 0.5  # in which a small list is done


@transaction.atomic
def add(bot: Bot, written: str, actor: Actor) -> Attribute:
    actor.require("subscribers.add_attribute", bot)
    name_limits.lock(bot)
    attributes.register(bot, [name := _free_name(bot, written)])
    edits.record(attribute := bot.attributes.get(name=name), {}, actor)
    return attribute


def rename(attribute: Attribute, written: str, actor: Actor) -> None:
    actor.require("subscribers.change_attribute", attribute.bot)
    with transaction.atomic():
        _lock(attribute)
        Attribute.objects.filter(pk=attribute.pk).update(problem="")
        if attributes.name_for(written) in (attribute.name, attributes.new_name_of(attribute)):
            return
        _require_at_rest(attribute)
        name = _free_name(attribute.bot, written)
        _check_renaming(attribute, name)
        change = _begin(attribute.bot, name, actor, source=attribute)
        detail = _("Renaming it to “%s”") % name
        actor.audit(AuditEntry.Action.EDIT, attribute.bot, attribute, detail)
    _start(change)
    attribute.refresh_from_db()


def check_deletable(attribute: Attribute) -> None:
    _require_at_rest(attribute)
    users = [_("“%s” uses it: change that first.") % u for u in attribute_uses.editable(attribute)]
    if sentences := users or list(attribute_uses.obstacles(attribute)):
        raise Refusal(attribute_uses.in_words(sentences))


def delete(attribute: Attribute, actor: Actor) -> None:
    actor.require("subscribers.delete_attribute", attribute.bot)
    with transaction.atomic():
        _lock(attribute)
        check_deletable(attribute)
        edits.record_deletion(attribute, actor)
        _retire(attribute, "")
        change = _begin(attribute.bot, attribute.name, actor)
        attribute.delete()
    _start(change)


def work_on(change_id: int, should_stop: Callable[[], bool]) -> None:
    row = AttributeChange.objects.filter(pk=change_id)
    with leases.leased(row, LEASE_SECONDS) as lease:
        while lease and not should_stop() and (change := row.first()):
            people = change.bot.subscribers.all()
            if ids := next(batches.of_ids(people, after=change.cursor), None):
                with lease.step() as change:
                    attribute_values.apply(change, ids)
                    row.update(cursor=ids[-1])
                batches.let_others_write()
            elif change.source:
                with lease.step() as change:
                    _switch(change)
            else:
                lease.held.delete()


def wake_overlooked(now: datetime) -> None:
    leases.end_lapsed(AttributeChange.objects.all())
    for pk in AttributeChange.objects.filter(lease_token=None).values_list("pk", flat=True):
        queues.publish(queues.ATTRIBUTE_CHANGE, change_id=pk)


def _lock(attribute: Attribute) -> None:
    name_limits.lock(attribute.bot)
    if not Attribute.objects.filter(pk=attribute.pk).exists():
        raise Refusal(_("It has been deleted."))
    attribute.refresh_from_db()


def _free_name(bot: Bot, written: str) -> str:
    name = attributes.checked_name(written)
    if bot.attributes.filter(name=name).exists():
        raise Refusal(_("This bot already has an attribute named “%s”.") % name)
    attributes.require_free(bot, [name])
    return name


def _require_at_rest(attribute: Attribute) -> None:
    if name := attributes.new_name_of(attribute):
        raise Refusal(_("It is being renamed to “%s”. Try again in a few minutes.") % name)


def _check_renaming(attribute: Attribute, name: str) -> None:
    sentences = list(attribute_uses.obstacles(attribute))
    for text in attribute_uses.texts(attribute):
        if not field_names.can_rename(text.written, attribute.name, name):
            words = _("In “%(owner)s”, “%(name)s” would mean something else: choose another name.")
            sentences.append(words % {"owner": text.owner, "name": name})
    if sentences:
        raise Refusal(attribute_uses.in_words(sentences))


def _begin(bot: Bot, name: str, actor: Actor, source: Attribute | None = None) -> AttributeChange:
    return bot.attribute_changes.create(
        name=name, source=source, started_by=actor.person, route=actor.route
    )


def _start(change: AttributeChange) -> None:
    deadline = time.monotonic() + _SECONDS_IN_REQUEST
    work_on(change.pk, lambda: time.monotonic() > deadline)
    if AttributeChange.objects.filter(pk=change.pk).exists():
        queues.publish(queues.ATTRIBUTE_CHANGE, change_id=change.pk)


def _switch(change: AttributeChange) -> None:
    """Ends the copying. What is then cleared is the old name, or the new one if it cannot be."""
    attribute, actor = change.source, Actor.as_recorded(Route(change.route), change.started_by)
    assert attribute
    name_limits.lock(change.bot)
    try:
        _check_renaming(attribute, change.name)
    except Refusal as problem:
        words = _("It could not be renamed to “%s”.") % change.name
        attribute.problem = phrases.fill("%s %s", words, problem)
        attribute.save(update_fields=["problem"])
        actor.audit(AuditEntry.Action.EDIT, change.bot, attribute, attribute.problem)
    else:
        change.name, new = attribute.name, change.name
        _carry_along(attribute, new, actor)
    change.source, change.cursor = None, 0
    change.save(update_fields=["name", "source", "cursor"])


def _carry_along(attribute: Attribute, new: str, actor: Actor) -> None:
    """The drafts say what they said, so their writers stay. An approval is for the very text."""
    old = attribute.name
    owners = {text.owner for text in attribute_uses.texts(attribute)}
    ids = {owner.pk for owner in owners if isinstance(owner, Campaign)}
    ids.update(campaign.pk for campaign in attribute_uses.selecting(attribute))
    for segment in attribute_uses.segments(attribute):
        attribute_uses.rename_in(segment.conditions, old, new)
        segment.save(update_fields=["conditions"])
        ids.update(edits.campaigns_using(segment).values_list("pk", flat=True))
    changed = Campaign.with_hidden.filter(pk__in=ids).order_by("pk")
    for campaign in changed.select_for_update(no_key=True):
        attribute_uses.rename_in(campaign.selection, old, new)
        campaign.save(update_fields=["selection"])
        for author in campaign.authors.exclude(words=""):
            author.words = field_names.renamed(author.words, old, new)
            author.save(update_fields=["words"])
    for text in list(attribute_uses.texts(attribute)):  # read again, now that they are locked
        setattr(text.row, text.column, field_names.renamed(text.written, old, new))
        text.row.save(update_fields=[text.column])
    _retire(attribute, new)
    attribute.name = new
    attribute.save(update_fields=["name"])
    for campaign in changed.all():
        approvals.void_outdated(campaign, actor)


def _retire(attribute: Attribute, new: str) -> None:
    """Nothing may go out later under the old name. `new` is empty if it is deleted."""
    dormant = [campaign.pk for campaign in attribute_uses.published(attribute)]
    Campaign.objects.filter(pk__in=dormant).update(published=None)
    for listener in registry.added().attribute_listeners:
        listener(attribute, new)
