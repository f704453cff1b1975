"""Campaigns of several messages, written through the API and sent by hand."""

from broadcasts.bot import updates
from broadcasts.maintenance import sweep
from broadcasts.models import Campaign, Delivery, Pace, Update
from broadcasts.sending import planning
from subscribers import clock
from tests.harness.api import caller
from tests.harness.data import fresh


def written(bot, text="One", **draft):
    made = caller(bot)("POST ~/campaigns", {"text": text, **draft})
    assert made.status_code == 201, made.json()
    return Campaign.objects.get(pk=made.json()["id"])


def following(*texts):
    return [{"text": text} for text in texts]


def texts_in(bot, chat_id):
    return [message["text"] for message in bot.telegram.chat(chat_id) if "deleted" not in message]


def tick(hand):
    """One claim with no wait for the rate. Those who wait for a reason go on waiting."""
    Pace.objects.update(hold_until=None, next_send_at=None, next_free_at=None, chats={})
    Delivery.objects.filter(due_at__gt=clock.now(), reason="").update(due_at=clock.now())
    batch = hand.claim()
    hand.record(hand.post(batch))
    return batch


def as_far_as_it_goes(hand, run):
    planning.work_on(run.pk, seconds=60)
    while tick(hand) or tick(hand):
        pass
    sweep.sweep()
    return fresh(run)


def hear_of(bot, update):
    """Handles an update that the simulator has made."""
    updates.store(bot, update)
    updates.handle(Update.objects.get(bot=bot, update_id=update["update_id"]).pk)
