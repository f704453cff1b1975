"""Follows a group to its new id when Telegram makes it a supergroup."""

from django.db import transaction

from broadcasts.models import Click, Delivery
from broadcasts.sending import pace
from subscribers.models import Bot, Reachability, Subscriber

_State = Delivery.State
_FURTHEST_FIRST = (_State.SENT, _State.UNKNOWN, _State.SENDING, _State.PENDING)


@transaction.atomic
def migrate(bot: Bot, old_chat_id: int, new_chat_id: int) -> None:
    pace.lock(bot.pk)
    group = bot.subscribers.filter(chat_id=old_chat_id).first()
    if not group or old_chat_id == new_chat_id:
        return
    if twin := bot.subscribers.filter(chat_id=new_chat_id).first():
        _absorb(group, twin)
    group.chat_id, group.reachability = new_chat_id, Reachability.REACHABLE
    group.save()


def _absorb(group: Subscriber, twin: Subscriber) -> None:
    """In each run, the delivery that got furthest stays theirs. A loose one is never sent."""
    own = {delivery.run_id: delivery for delivery in group.deliveries.all()}
    for delivery in twin.deliveries.all():
        rival = own.get(delivery.run_id)
        if rival and _rank(rival) < _rank(delivery):
            continue
        if rival:
            Delivery.objects.filter(pk=rival.pk).update(subscriber=None)
        Delivery.objects.filter(pk=delivery.pk).update(subscriber=group)
    group.subscribed = group.subscribed and twin.subscribed
    group.topic_id = twin.topic_id or group.topic_id
    group.attributes = twin.attributes | group.attributes
    group.tags.add(*twin.tags.all())
    twin.events.update(subscriber=group)
    Click.objects.filter(subscriber=twin).update(subscriber=None)
    twin.delete()


def _rank(delivery: Delivery) -> int:
    states: tuple[str, ...] = _FURTHEST_FIRST
    return states.index(delivery.state) if delivery.state in states else len(states)
