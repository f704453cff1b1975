"""People start a series of three messages, and things break in it. The second is a question."""

import random
import signal
import time
from collections import Counter, defaultdict

from broadcasts.models import Delivery, Enrolment, Incoming, Poller, Run
from subscribers import clock
from tests.drills.judge import at_most
from tests.drills.services import restore_from
from tests.drills.workers import FAULTY
from tests.harness.automations import DAY, Question, age, automation
from tests.harness.data import make_bot
from tests.harness.direct import all_closed
from tests.harness.processes import wait_for
from tests.harness.shop import Shop
from tests.harness.table import Finding

TEXTS = ["Step 1", "Step 2", "Step 3"]


def series(wait=6, updates="poll"):
    bot = make_bot(limit=30, rate=30, latency=0.05, updates=updates)
    question = Question(TEXTS[1], "number", "answer", seconds=10)
    automation(bot, TEXTS[0], wait, question, "+halfway", min(wait, 20), TEXTS[2])
    return bot


def join(bot, chat_ids, every=0.0):
    for chat_id in chat_ids:
        bot.telegram.act(chat_id, text="/start")
        time.sleep(every)


def answer(bot, answered):
    """Every other person who has just been asked writes their own number."""
    for chat_id, text in bot.telegram.texts().items():
        if text == TEXTS[1] and chat_id % 2 and chat_id not in answered:
            bot.telegram.act(chat_id, text=str(chat_id))
            answered.add(chat_id)
    return answered


def each_answer_kept_once(bot, answered):
    """One that came after the question had closed is in the inbox."""
    people = bot.subscribers.filter(attributes__has_key="answer")
    stored = [(each.chat_id, each.attributes["answer"]) for each in people]
    late = list(Incoming.objects.values_list("conversation__subscriber__chat_id", "text"))
    return Finding(
        f"of {len(answered)} answers, {len(stored)} stored and {len(late)} in the inbox",
        bool(stored) and sorted(stored + late) == [(pk, str(pk)) for pk in sorted(answered)],
    )


def each_step_once_in_order(bot, people, left=(), first=1):
    paused = Run.objects.filter(state=Run.State.PAUSED).values_list("pause_reason", flat=True)
    ended = Enrolment.objects.exclude(ending="")
    wait_for(lambda: ended.count() >= people or paused.exists(), 300, every=0.5)
    if paused:
        return Finding(f"a step was paused because of: {list(paused)}", False)
    all_closed()
    got, ledger = defaultdict(list), defaultdict(dict)
    for sent in bot.telegram.received():
        if sent["text"] in TEXTS:
            got[sent["chat_id"]].append(sent["text"])
    of_steps = Delivery.objects.filter(run__step__isnull=False)
    rows = list(of_steps.values_list("chat_id", "run__campaign__parts__text", "state", "reason"))
    for chat_id, text, state, reason in rows:
        ledger[chat_id][text] = reason if state == "skipped" else state
    wrong = sum(texts != sorted(set(texts)) for texts in got.values())
    lost = sum(
        ledger[chat_id].get(text)
        not in ({"sent", "unknown"} if text in got[chat_id] else {"unknown", "overtaken"})
        for chat_id in set(range(first, first + people)) - set(left)
        for text in TEXTS
    )
    states = Counter(f"{state} {reason}".strip() for _chat, _text, state, reason in rows)
    return Finding(
        f"{wrong} with a step twice or out of order, {lost} steps lost: {dict(states)}",
        (wrong, lost, Enrolment.objects.count()) == (0, 0, people),
    )


def kills(install, times=8):
    seeded, worker, poller = random.Random(5), install.worker(), install.poller()
    install.beat()
    bot = series()
    sent, answered = Delivery.objects.filter(state="sent"), set()
    for number in range(times):
        enough = sent.count() + 20
        join(bot, range(40 * number + 1, 40 * number + 41), every=seeded.uniform(0.03, 0.15))
        # Three deaths in a row with nothing sent between them would pause the step.
        wait_for(lambda enough=enough: sent.count() >= enough, 60)
        answer(bot, answered)
        worker.kill()
        worker = install.worker()
        if number % 3 == 1:
            poller.kill()
            poller = install.poller()
    wait_for(lambda: len(answer(bot, answered)) >= 10, 60, every=0.5)
    yield each_step_once_in_order(bot, 40 * times)
    yield each_answer_kept_once(bot, answered)
    yield at_most("unknown", Delivery.objects.filter(state="unknown").count(), 10 * times)


def freeze(install):
    frozen = install.worker()
    install.poller()
    bot = series()
    join(bot, range(1, 201))
    bot.telegram.wait_for(250)
    frozen.signal_all(signal.SIGSTOP)
    install.worker()
    time.sleep(30)
    frozen.signal_all(signal.SIGCONT)
    time.sleep(10)  # for its late answers
    yield each_step_once_in_order(bot, 200)


def lost_broker(install):
    install.worker()
    install.poller()
    bot = series()
    join(bot, range(1, 101))
    bot.telegram.wait_for(60)
    install.broker.stop()
    join(bot, range(101, 201))
    time.sleep(15)
    install.broker.start()
    yield each_step_once_in_order(bot, 200)


def repeated_updates(install):
    """Each update comes twice, each person presses Start twice, and each task runs twice."""
    install.worker(app=FAULTY, FAULT="twice")
    bot = series(updates="relay")
    install.web()
    shop = Shop(install, bot)
    for chat_id in range(1, 101):
        for update_id in (2 * chat_id, 2 * chat_id, 2 * chat_id + 1):
            chat = {"id": chat_id, "type": "private"}
            message = {"message_id": 1, "date": int(time.time()), "chat": chat, "text": "/start"}
            update = {"update_id": update_id, "message": message}
            shop.post(f"/bots/{bot.username}/updates", json=update).raise_for_status()
    yield each_step_once_in_order(bot, 100)


def stop_while_down(install):
    install.worker()
    install.poller()
    bot = series(wait=DAY)
    join(bot, range(1, 151))
    wait_for(lambda: Enrolment.objects.filter(step__kind="wait").count() == 150, 120)
    install.kill_all(spare=[install.simulator_process])
    for chat_id in range(1, 121):
        bot.telegram.act(chat_id, text="/stop")
    # Until its lease ends, a dead poller looks alive, and steps do not wait for it.
    wait_for(lambda: not Poller.objects.filter(lease_until__gt=clock.now()).exists())
    age(days=1)
    install.worker()
    time.sleep(8)
    install.poller()
    yield each_step_once_in_order(bot, 150, left=range(1, 121))
    late = [m for m in bot.telegram.received() if m["chat_id"] <= 120 and m["text"] in TEXTS[1:]]
    yield at_most("steps sent to those who had said /stop", len(late), 0)


def restore(install):
    install.worker()
    install.poller()
    bot = series(wait=20)
    join(bot, range(1, 101))
    wait_for(lambda: Enrolment.objects.filter(step__kind="wait").count() == 100)
    install.command("backup", install.home / "backup.tar.gz").check_returncode()
    bot.telegram.wait_for(150)
    install.kill_all(spare=[install.simulator_process])

    restore_from(install, install.home / "backup.tar.gz")
    install.worker()
    install.poller()
    yield each_step_once_in_order(bot, 100)
