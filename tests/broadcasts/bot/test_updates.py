"""Updates are stored and handled several at a time."""

from contextlib import suppress
from datetime import timedelta

import pytest

from broadcasts.bot import updates
from broadcasts.models import Reply, Update
from subscribers import clock


def start_of(chat_id, name="Sample"):
    chat = {"id": chat_id, "type": "private", "first_name": name}
    return {"update_id": chat_id, "message": {"chat": chat, "text": "/start"}}


def waiting():
    return list(
        Update.objects.filter(handled_at=None).order_by("pk").values_list("update_id", flat=True)
    )


def test_one_task_takes_twenty_and_a_repeat_is_stored_once(bot):
    for _ in range(2):
        updates.store_all(bot, [start_of(n) for n in range(101, 126)])

    for _ in range(2):
        updates.handle(Update.objects.earliest("pk").pk)

    assert waiting() == [121, 122, 123, 124, 125]
    assert Reply.objects.count() == bot.subscribers.filter(chat_id__gt=100).count() == 20


@pytest.mark.parametrize("name", ["\0", "\ud83d"], ids=["NUL", "half an emoji"])
def test_an_update_that_a_database_cannot_hold_costs_no_other(bot, name):
    updates.store_all(bot, [start_of(101), start_of(102, name), start_of(103)])

    updates.handle(Update.objects.earliest("pk").pk)

    assert {101, 103} <= set(bot.subscribers.values_list("chat_id", flat=True))


def test_an_update_that_kills_its_tasks_is_dropped_alone(bot, monkeypatch):
    def die_at_102(update):
        if update.update_id == 102:
            raise SystemExit
        dispatch(update)

    dispatch = updates._dispatch
    monkeypatch.setattr(updates, "_dispatch", die_at_102)
    updates.store_all(bot, [start_of(n) for n in (101, 102, 103)])

    for _ in range(3):
        for pk in Update.objects.order_by("pk").values_list("pk", flat=True):
            with suppress(SystemExit):
                updates.handle(pk)
        Update.objects.exclude(lease_token=None).update(
            lease_until=clock.now() - timedelta(seconds=1)
        )
        updates.wake_overlooked(clock.now())

    assert waiting() == []
    assert {subscriber.chat_id for subscriber in bot.subscribers.all()} == {1, 2, 3, 101, 103}


@pytest.mark.any_database
def test_the_notice_of_a_pin_is_not_stored(bot):
    pin = {"update_id": 1, "message": {"chat": {"id": 1}, "pinned_message": {"message_id": 1}}}

    updates.store_all(bot, [pin, start_of(101)])
    updates.store(bot, pin)

    assert not updates.store_relayed(bot, pin) and waiting() == [101]
