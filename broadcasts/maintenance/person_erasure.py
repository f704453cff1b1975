"""Erases a person from every table. A test searches them all, so it also guards new ones."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Model, QuerySet, TextField
from django.db.models.functions import Cast

from broadcasts import registry
from broadcasts.models import (
    AuditEntry,
    Campaign,
    Delivery,
    DirectMessage,
    FormKey,
    Reply,
    Run,
    Update,
    Version,
)
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.reporting import clicks
from broadcasts.sending import chat_limits, pace
from broadcasts.team.actors import Actor
from subscribers import erasure, external_ids, selection
from subscribers.mentions import Mentions
from subscribers.models import Bot, BulkChange, Subscriber
from subscribers.phrases import gettext as _
from subscribers.redaction import Redactor

# A search that finds more is for some common letters, and says nothing of one person.
_MOST_FOUND = 1000


# A table, and its column for data that another program or staff have written.
_Column = tuple[QuerySet[Model], str]


def erase(subscriber: Subscriber, actor: Actor) -> None:
    """A person's deliveries stay, without them, so that every report still adds up."""
    actor.require("subscribers.erase_subscriber", subscriber.bot)
    # Searched for first, because the bot sends nothing while the erasure holds its lock.
    _erase(subscriber, list(_data_about(subscriber)), actor)


@transaction.atomic
def _erase(subscriber: Subscriber, data: list[_Column], actor: Actor) -> None:
    bot, chat_id = subscriber.bot, subscriber.chat_id
    pace_row = pace.lock(bot.pk)
    chat_limits.forget(pace_row, chat_id)
    pace_row.save()
    _redact(subscriber, data)
    # Before their own row is locked, because a bulk change locks itself first and them second.
    _forget_searches(subscriber)
    # Waits for a chunk that is being planned with them, and keeps them out of the next.
    if not (locked := Subscriber.objects.select_for_update().filter(pk=subscriber.pk).first()):
        return  # another call has erased them meanwhile
    subscriber.external_id = locked.external_id
    # While their deliveries still name them.
    for step in registry.added().erasure_steps:
        step(subscriber, actor.route)
    _forget_deliveries(subscriber)
    if subscriber.external_id:
        forget_id(bot, subscriber.external_id)
    clicks.anonymise(subscriber.clicks.all())
    Reply.objects.filter(bot=bot, chat_id=chat_id).delete()
    unhandled = Update.objects.filter(bot=bot, handled_at=None)
    theirs = unhandled.annotate(text=Cast("payload", TextField()))
    theirs.filter(text__regex=rf'"id": ?{chat_id}[,}}]').update(payload=None)
    bot.staff_chats.filter(chat_id=chat_id).delete()
    bot.staff_chats.filter(code_sent_to=chat_id).update(code="", code_sent_to=None)
    actor.audit(AuditEntry.Action.ERASE, bot, f"#{subscriber.pk}")
    erasure.erase(subscriber)


@transaction.atomic
def erase_unconnected(bot: Bot, external_id: str, actor: Actor) -> bool:
    """Erases someone who is known only by an external id. Returns whether anything named it."""
    actor.require("subscribers.erase_subscriber", bot)
    if external_ids.chat_ids(bot.pk, [external_id]) or not forget_id(bot, external_id):
        return False
    actor.audit(AuditEntry.Action.ERASE, bot, _("External id"))
    return True


@transaction.atomic
def forget_id(bot: Bot, external_id: str) -> bool:
    """Removes what names an external id, whichever chat it has. Returns whether there was any."""
    found = [step(bot, external_id) for step in registry.added().id_erasure_steps]
    links = bot.connect_links.filter(external_id=external_id).delete()[0]
    losses = external_ids.losses(bot.pk, external_id).update(detail="")
    messages = DirectMessage.objects.filter(bot=bot, external_id=external_id)
    return messages.update(external_id=None, key="") + links + losses > 0 or any(found)


def _data_about(subscriber: Subscriber) -> Iterator[_Column]:
    bot_id, redactor = subscriber.bot_id, Redactor(subscriber)
    columns: list[_Column] = [
        (Campaign.objects.filter(bot=bot_id), "example_data"),
        (Run.objects.filter(bot=bot_id, data__isnull=False), "data"),
        *(column for of_bot in registry.added().redacted_columns for column in of_bot(bot_id)),
    ]
    for rows, column in columns:
        stored = rows.values_list("pk", column).iterator(chunk_size=100)
        ids = [pk for pk, value in stored if redactor.record(value) != value]
        yield rows.model._default_manager.filter(pk__in=ids), column


def _redact(subscriber: Subscriber, data: list[_Column]) -> None:
    redactor = Redactor(subscriber)
    for rows, column in data:
        locked = rows.select_for_update(no_key=True).order_by("pk")
        for pk, value in list(locked.values_list("pk", column)):
            rows.filter(pk=pk).update(**{column: redactor.record(value)})


def _forget_deliveries(subscriber: Subscriber) -> None:
    """A direct message may be from before they were on the list, or name a group's earlier id."""
    theirs = Delivery.objects.filter(subscriber=subscriber)
    DirectMessage.objects.filter(pk__in=theirs.values("direct")).update(**DirectMessage.BLANK)
    theirs.update(**Delivery.BLANK)
    earlier = DirectMessage.objects.filter(bot=subscriber.bot_id, chat_id=subscriber.chat_id)
    Delivery.objects.filter(IS_DIRECT, direct__in=earlier).update(**Delivery.BLANK)
    earlier.update(**DirectMessage.BLANK)


def _forget_searches(subscriber: Subscriber) -> None:
    """A stored search for them becomes the list of the others whom it finds."""
    bot = subscriber.bot
    forgotten: set[str] = set()
    holders: list[tuple[QuerySet[Model], str, str]] = [
        (Campaign.objects.filter(bot=bot), "selection", "selection"),
        (BulkChange.objects.filter(bot=bot), "selection", "selection"),
        (Version.objects.filter(campaign__bot=bot), "audience", "audience__selection"),
    ]
    for rows, field, path in holders:
        for pk, stored in rows.filter(**{f"{path}__has_key": "search"}).values_list("pk", field):
            chosen = stored.get("selection", stored)
            others = _others_found(subscriber, chosen["search"])
            if others is not None:
                forgotten.add(chosen.pop("search"))
                chosen["ids"] = [other for other in others if other in chosen.get("ids", others)]
                rows.filter(pk=pk).update(**{field: stored})

    entries = AuditEntry.objects.filter(bot=bot)
    for text in forgotten:
        for pk, detail in entries.filter(detail__contains=f": {text}").values_list("pk", "detail"):
            entries.filter(pk=pk).update(detail=detail.replace(f": {text}", ": …"))
    for key in FormKey.objects.filter(led_to__regex="[?&]q=[^&]"):
        FormKey.objects.filter(pk=key.pk).update(led_to=key.led_to.partition("?")[0])


def _others_found(subscriber: Subscriber, text: str) -> list[int] | None:
    """Who else a search finds. None unless it gives this id or username, or finds them alone."""
    found = subscriber.bot.subscribers.filter(selection.search(text)).order_by("pk")
    ids = list(found.values_list("pk", flat=True)[: _MOST_FOUND + 1])
    if subscriber.pk not in ids or len(ids) > _MOST_FOUND:
        return None
    mentions = Mentions(subscriber)
    ids.remove(subscriber.pk)
    if ids and not mentions.are_in(text) and not any(map(mentions.is_username, text.split())):
        return None
    return ids
