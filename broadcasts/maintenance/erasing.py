from django.db import transaction
from django.db.models import TextField
from django.db.models.functions import Cast

from broadcasts.models import AuditEntry, Delivery, Reply, Update
from broadcasts.sending import chat_limits, pace
from broadcasts.team.actors import Actor
from subscribers import erasure
from subscribers.models import Subscriber


@transaction.atomic
def erase(subscriber: Subscriber, actor: Actor) -> None:
    """Their deliveries stay, without them, so that every report still adds up."""
    bot, chat_id = subscriber.bot, subscriber.chat_id
    actor.require("subscribers.erase_subscriber", bot)
    pace_row = pace.lock(bot.pk)
    chat_limits.forget(pace_row, chat_id)
    pace_row.save()
    # Waits for a chunk that is being planned with them, and keeps them out of the next.
    if not Subscriber.objects.select_for_update().filter(pk=subscriber.pk).first():
        return  # another call has erased them meanwhile
    Delivery.objects.filter(subscriber=subscriber).update(
        subscriber=None, chat_id=None, detail="", message_ids=None
    )
    Reply.objects.filter(bot=bot, chat_id=chat_id).delete()
    unhandled = Update.objects.filter(bot=bot, handled_at=None)
    theirs = unhandled.annotate(text=Cast("payload", TextField()))
    theirs.filter(text__regex=rf'"id": ?{chat_id}[,}}]').update(payload=None)
    bot.staff_chats.filter(chat_id=chat_id).delete()
    actor.audit(AuditEntry.Action.ERASE, bot, f"#{subscriber.pk}")
    erasure.erase(subscriber)
