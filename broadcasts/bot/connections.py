"""What opening a connect link does, and every other change of one subscriber's external id."""

from datetime import datetime
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from broadcasts import registry
from broadcasts.models import ConnectLink, Delivery, Reason, Run
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.sending import skipping
from broadcasts.team.actors import Actor
from subscribers import (
    attributes,
    clock,
    consent,
    date_changes,
    external_ids,
    sign_up_links,
    tagging,
)
from subscribers.models import Bot, ChatType, ConsentEvent, Route, Subscriber


class Connection(NamedTuple):
    subscriber: Subscriber
    cause: consent.Cause
    previous_external_id: str | None  # which this chat had
    previous_chat_id: int | None  # which had this id


def is_code(code: str) -> bool:
    return code.startswith(ConnectLink.CODE_PREFIX)


def lock_chats(bot: Bot, chat_id: int, code: str) -> None:
    """Locks the chat that opens a link and the one that has its id, in the order of all others."""
    if is_code(code) and (link := _with_code(bot, code).first()):
        holder = external_ids.chat_ids(bot.pk, [link.external_id]).values()
        both = bot.subscribers.filter(chat_id__in=[chat_id, *holder])
        list(both.order_by("pk").select_for_update(no_key=True))


def use(
    subscriber: Subscriber, code: str, cause: consent.Cause, removed_at: datetime | None
) -> ConnectLink | None:
    """Connects a locked subscriber, if the link works. Its tags are for the caller to give.

    `removed_at` is when they were put out of a closed audience, if they were.
    """
    if subscriber.chat_type != ChatType.PRIVATE:
        return None
    is_open = Q(used_by=None, expires_at__gt=sign_up_links.opened_at(cause))
    if removed_at:
        is_open &= Q(created_at__gt=removed_at)
    same = _with_code(subscriber.bot, code)
    if not same.filter(is_open).update(used_by=subscriber):
        return None
    link = same.get()
    same.update(attributes={})
    _give_attributes(link, subscriber)
    if subscriber.external_id != link.external_id:
        _note(subscriber, consent.Kind.CONNECTED, cause)
    previous_id = subscriber.external_id if subscriber.external_id != link.external_id else None
    if previous_id:
        _note(subscriber, consent.Kind.REPLACED, cause, previous_id[: ConsentEvent.DETAIL_LENGTH])
    holder = _take(subscriber, link.external_id, cause)
    connection = Connection(subscriber, cause, previous_id, holder.chat_id if holder else None)
    for listener in registry.added().connection_listeners:
        listener(connection)
    return link


def give_tags(link: ConnectLink, subscriber: Subscriber) -> None:
    """The person did not choose them, so a topic that they have left stays left."""
    tag_ids = subscriber.bot.tags.filter(pk__in=link.tag_ids).values_list("pk", flat=True)
    tagging.change(add=[(subscriber.pk, pk) for pk in tag_ids], origin=tagging.Origin.OWN)
    if not subscriber.admission:
        ConnectLink.objects.filter(pk=link.pk).update(tag_ids=[])


def announce_tags(accepted: Subscriber) -> None:
    """The tags that a link gave them while they had to wait can only now start automations."""
    theirs = ConnectLink.objects.filter(used_by=accepted)
    held = accepted.tags.filter(pk__in=[pk for link in theirs for pk in link.tag_ids])
    if pairs := [(accepted.pk, tag.pk) for tag in held]:
        tagging.notify_listeners(pairs, tagging.Origin.OWN)
        theirs.update(tag_ids=[])


def has_used(subscriber: Subscriber, code: str) -> bool:
    """Whether that link has connected them, and they still are."""
    theirs = _with_code(subscriber.bot, code).filter(used_by=subscriber)
    return theirs.filter(external_id=subscriber.external_id or "").exists()


def admits(link: ConnectLink) -> bool:
    """Whether it lets someone into the bot's closed audience, by its maker's present rights."""
    if link.bot.joining == Bot.Joining.INVITATION:
        return True
    if link.made_by_key and link.made_by_key.revoked_at:
        return False
    maker = Actor.as_recorded(Route.API, link.made_by, link.made_by_key)
    return maker.may("subscribers.admit_subscriber") and link.bot in maker.bots()


def assign(subscriber: Subscriber, external_id: str | None) -> None:
    """For staff and programs, who can change or clear an id, but not take it from another chat."""
    try:
        with transaction.atomic():
            Subscriber.objects.filter(pk=subscriber.pk).update(external_id=external_id)
    except IntegrityError:
        raise external_ids.taken() from None
    subscriber.external_id = external_id


def _with_code(bot: Bot, code: str) -> QuerySet[ConnectLink]:
    return ConnectLink.objects.filter(bot=bot, digest=ConnectLink.digest_of(code))


def _give_attributes(link: ConnectLink, subscriber: Subscriber) -> None:
    if link.attributes:
        attributes.hold_names(subscriber.bot)
        names = subscriber.bot.attributes.filter(pk__in=link.attributes).values_list("pk", "name")
        subscriber.attributes |= {name: link.attributes[str(pk)] for pk, name in names}
        subscriber.save(update_fields=["attributes"])
        date_changes.notify_listeners(subscriber.bot_id, [subscriber.pk])


def _take(subscriber: Subscriber, external_id: str, cause: consent.Cause) -> Subscriber | None:
    """Returns the chat that loses the id."""
    holders = subscriber.bot.subscribers.filter(external_id=external_id).exclude(pk=subscriber.pk)
    while True:
        if holder := holders.select_for_update(no_key=True).first():
            assign(holder, None)
            _note(holder, consent.Kind.DISCONNECTED, cause)
            skipping.skip(_waiting_for(holder), Reason.MOVED, clock.now())
        try:
            assign(subscriber, external_id)
        except external_ids.Disagreement:  # an import has just given it to a third
            continue
        return holder


def _waiting_for(subscriber: Subscriber) -> QuerySet[Delivery]:
    """What programs have sent. Replies and automations' steps are meant for the chat itself."""
    waiting = Delivery.objects.filter(IS_DIRECT, subscriber=subscriber, state="pending")
    runs = Run.objects.filter(
        pk__in=waiting.values("run"), kind=Run.Kind.SEND, step=None, campaign__built_in=False
    )
    return waiting.filter(run__in=list(runs))


def _note(
    subscriber: Subscriber, kind: consent.Kind, cause: consent.Cause, detail: str = ""
) -> None:
    subscriber.events.create(
        subject="external_id", kind=kind, detail=detail, route=cause.route, at=cause.at
    )
