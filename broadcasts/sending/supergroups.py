"""Follows a group to its new id when Telegram makes it a supergroup."""

from django.db import transaction

from broadcasts.models import Click, Delivery, WebhookCall
from broadcasts.sending import chosen_chats, pace
from subscribers import tagging
from subscribers.models import Admission, Bot, Reachability, Subscriber

_State = Delivery.State
_NEAREST_TO_SENT_FIRST: list[str] = [_State.SENT, _State.UNKNOWN, _State.SENDING, _State.PENDING]


@transaction.atomic
def migrate(bot: Bot, old_chat_id: int, new_chat_id: int) -> None:
    pace.lock(bot.pk)
    # Locked, or saving the group could undo an opt-out that came after it was read.
    both = bot.subscribers.select_for_update().filter(chat_id__in=(old_chat_id, new_chat_id))
    by_chat_id = {subscriber.chat_id: subscriber for subscriber in both.order_by("pk")}
    group = by_chat_id.get(old_chat_id)
    if not group or old_chat_id == new_chat_id:
        return
    if twin := by_chat_id.get(new_chat_id):
        _absorb(group, twin)
    group.chat_id, group.reachability = new_chat_id, Reachability.REACHABLE
    group.save()


def _absorb(group: Subscriber, twin: Subscriber) -> None:
    """`twin` is the same group, already listed under its new id."""
    _move_deliveries(group, twin)
    _merge_consent(group, twin)
    chosen_chats.move(twin, group)
    group.topic_id = twin.topic_id or group.topic_id
    group.external_id = group.external_id or twin.external_id
    group.attributes = twin.attributes | group.attributes
    group.joined_by = group.joined_by or twin.joined_by
    twin.events.update(subscriber=group)
    twin.activity.update(subscriber=group)
    tagging.change(add=[(group.pk, tag.pk) for tag in twin.tags.all()], origin=tagging.Origin.LIST)
    Click.objects.filter(subscriber=twin).update(subscriber=None)
    WebhookCall.objects.filter(subscriber=twin).update(subscriber=group)
    twin.delete()


def _merge_consent(group: Subscriber, twin: Subscriber) -> None:
    """A ban or an opt-out of either holds. What staff decided of one need not be asked again."""
    if Admission.BANNED in (group.admission, twin.admission):
        group.admission, group.subscribed = Admission.BANNED, False
    elif group.admission:
        group.admission, group.subscribed = twin.admission, twin.subscribed
    elif not twin.admission:
        group.subscribed = group.subscribed and twin.subscribed


def _move_deliveries(group: Subscriber, twin: Subscriber) -> None:
    """A run may have a delivery for each of the two, and the chat must get one message.

    The group keeps whichever is nearer to having been sent. The other is left without a
    subscriber, so if it is still pending, the sender skips it as merged.
    """
    groups_own = {(own.run_id, own.direct_id): own for own in group.deliveries.all()}
    for twins in twin.deliveries.all():
        if own := groups_own.get((twins.run_id, twins.direct_id)):
            if _steps_from_sent(own) < _steps_from_sent(twins):
                continue
            Delivery.objects.filter(pk=own.pk).update(subscriber=None)
        Delivery.objects.filter(pk=twins.pk).update(subscriber=group)


def _steps_from_sent(delivery: Delivery) -> int:
    if delivery.state in _NEAREST_TO_SENT_FIRST:
        return _NEAREST_TO_SENT_FIRST.index(delivery.state)
    return len(_NEAREST_TO_SENT_FIRST)
