"""All kinds of sending at once on two workers, while workers, Redis and PostgreSQL are killed."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from django.db import Error as DatabaseError
from django.db import connection

from broadcasts.features.inbox import staff_replies
from broadcasts.models import Answer, Conversation, Delivery, Incoming, StaffReply, Update
from broadcasts.team.actors import OPERATOR
from tests.drills import automations, direct, posts
from tests.drills.judge import hurry
from tests.harness.data import add_people, start
from tests.harness.direct import all_closed, published
from tests.harness.posts import following, written
from tests.harness.processes import wait_for
from tests.harness.shop import Shop
from tests.harness.table import Finding

MINUTES = int(os.environ.get("DRILL_MINUTES", "10"))
SEED = int(os.environ.get("DRILL_SEED", "1"))
_SECONDS = 60 * MINUTES
_PEOPLE = 4 * _SECONDS  # with all else, more than the bot can send meanwhile
_FIRST_NEWCOMER = 10**6
_CHOICES = [{"kind": "answer", "label": value, "value": value} for value in ("yes", "no")]


def at_once(install):
    workers = [install.worker(), install.worker()]
    install.beat(), install.poller(), install.web()
    bot = automations.series(wait=20)
    add_people(bot, range(1, _PEOPLE + 1))
    receipt, orders, newcomers = published(bot, service=True), range(_SECONDS), _SECONDS // 3
    post = start(
        written(bot, "One", parts=[{"text": "Two"}, {"text": "Vote", "buttons": _CHOICES}])
    )
    test = start(written(bot, "A", arms=following("B"), test={"share": 20, "hours": 0.01}))

    until = time.monotonic() + _SECONDS
    with ThreadPoolExecutor(4) as threads:
        chat_ids = range(_FIRST_NEWCOMER, _FIRST_NEWCOMER + newcomers)
        busy = [
            threads.submit(direct.call_until_answered, Shop(install, bot), receipt, orders, 0.8),
            threads.submit(automations.join, bot, chat_ids, every=2.8),
            tapping := threads.submit(_tap, bot, until),
            writing := threads.submit(_write_and_reply, bot, until),
        ]
        kills = _kill_at_random(install, workers, until)
        for thread in busy:
            thread.result()
    connection.close()
    hurry(bot)

    yield Finding(f"seed {SEED}, {MINUTES} minutes, kills: {dict(kills)}", len(kills) == 3)
    yield posts.whole_posts(bot, post)
    yield posts.whole_posts(bot, test)
    all_closed(300)
    yield direct.kept_for_each(bot, orders)
    yield automations.each_step_once_in_order(bot, newcomers, first=_FIRST_NEWCOMER)
    wait_for(lambda: not Update.objects.filter(handled_at=None).exists(), 120)
    yield _latest_taps_count(tapping.result())
    yield _each_kept_and_answered_once(bot, writing.result())
    copies = Counter((sent["chat_id"], sent["text"]) for sent in bot.telegram.received())
    twice = copies.total() - len(copies)
    yield Finding(f"{twice} of all {copies.total()} messages came twice", twice == 0)


def _kill_at_random(install, workers, until):
    seeded, kills, victims = random.Random(SEED), Counter(), []
    while time.monotonic() < until - 20:
        time.sleep(seeded.uniform(10, 25))
        victims = victims or seeded.sample(["worker", "worker", "Redis", "PostgreSQL"], 4)
        victim, seconds_down = victims.pop(), seeded.uniform(0, 8)
        kills[victim] += 1
        if victim == "worker":
            workers.pop(seeded.randrange(2)).kill()
            time.sleep(seconds_down)
            workers.append(install.worker())
        else:
            server = install.broker if victim == "Redis" else install.database
            server.process.kill()
            time.sleep(seconds_down)
            server.start()
    return kills


def _tap(bot, until):
    """Returns each chat's last choice. Many change their mind."""
    seeded, chosen = random.Random(SEED), {}
    while time.monotonic() < until:
        time.sleep(5)
        asked = [sent for sent in bot.telegram.received() if sent["text"] == "Vote"][-50:]
        for sent in seeded.sample(asked, min(10, len(asked))):
            button = seeded.choice(sent["buttons"][0])
            tap = {"tap": button["callback_data"], "message_id": sent["message_id"]}
            bot.telegram.act(sent["chat_id"], **tap)
            chosen[sent["chat_id"]] = [button["text"]]
    return chosen


def _write_and_reply(bot, until):
    """Returns the chats that wrote. Staff try to reply to each until the database is up."""

    def has_reply(chat_id):
        with suppress(DatabaseError):
            if talk := Conversation.objects.filter(subscriber__chat_id=chat_id).first():
                if not talk.replies.exists():
                    staff_replies.reply(talk, "We will help", None, OPERATOR, seen_reply=0)
                return True
        connection.close()

    chat_ids = []
    while time.monotonic() < until:
        time.sleep(3)
        chat_ids.append(_PEOPLE - len(chat_ids))
        bot.telegram.act(chat_ids[-1], text="Please help")
        wait_for(partial(has_reply, chat_ids[-1]), 120, every=0.5)
    connection.close()
    return chat_ids


def _latest_taps_count(chosen):
    stored = list(Answer.objects.values_list("voter", "values"))
    holds = bool(chosen) and sorted(stored) == sorted(chosen.items())
    return Finding(f"{len(chosen)} people tapped, and {len(stored)} answers are stored", holds)


def _each_kept_and_answered_once(bot, chat_ids):
    kept = Incoming.objects.filter(text="Please help").count()
    got = {sent["chat_id"] for sent in bot.telegram.received() if sent["text"] == "We will help"}
    replies = Delivery.objects.filter(direct__in=StaffReply.objects.values("direct"))
    ledger = dict(replies.values_list("chat_id", "state"))
    lost = sum(
        ledger.get(chat_id) not in ({"sent", "unknown"} if chat_id in got else {"unknown"})
        for chat_id in chat_ids
    )
    return Finding(
        f"{len(chat_ids)} people wrote, {kept} messages are kept, {lost} replies lost: "
        f"{dict(Counter(ledger.values()))}",
        (kept, lost) == (len(chat_ids), 0),
    )
