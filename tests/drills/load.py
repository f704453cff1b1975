import time

from django.core.files.base import ContentFile

from broadcasts.bot import telegram_setup
from broadcasts.models import Reply, Worker
from broadcasts.monitoring import broker
from broadcasts.runtime import queues, worker_stats
from broadcasts.team.actors import OPERATOR
from subscribers.models import Import
from tests.drills.judge import at_most, hurry, promise, seconds_until_sending, under_way, unknown
from tests.harness.data import fresh, make_bot, send
from tests.harness.files import subscriber_list
from tests.harness.processes import wait_for
from tests.harness.table import Finding


def fast_waits():
    time.sleep(5)  # for the worker's next report
    return next(w.vitals["waits"]["fast"] for w in Worker.objects.all() if "fast" in w.queues)


def waits_since(before):
    """The mean wait on the fast queue, and a function that gives the share over a bound."""
    after = fast_waits()
    counts = [a - b for a, b in zip(after["counts"], before["counts"], strict=True)]

    def percent_over(bound):
        return 100 * sum(counts[worker_stats.WAIT_BOUNDS.index(bound) + 1 :]) / sum(counts)

    return (after["seconds"] - before["seconds"]) / sum(counts), percent_over


def join(bot, chat_ids, seconds):
    """Returns the longest backlog meanwhile."""
    began, backlogs = time.monotonic(), []
    for n, chat_id in enumerate(chat_ids):
        time.sleep(max(0, began + seconds * n / len(chat_ids) - time.monotonic()))
        bot.telegram.act(chat_id, text="/start")
        if n % 30 == 0:
            backlogs.append(sum(broker.backlog().values()))
    return max(backlogs)


def starts(install):
    install.up()
    file = ContentFile(subscriber_list(1_000_000), "list")
    bot, run = under_way(3000)
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    roles = ["chat_id", "username", "first_name", "language", "tags", "attribute"]
    job = Import.objects.create(
        bot=make_bot(), file=file, roles=roles, state="working", was_confirmed=True
    )
    before = fast_waits()
    wait_for(lambda: fresh(job).cursor)

    backlog = join(bot, range(10_001, 11_001), seconds=30)

    yield Finding(f"the import ran throughout, to row {fresh(job).cursor:,}", job.busy)
    wait_for(lambda: bot.telegram.chat(11_000))
    mean, percent_over = waits_since(before)
    Import.objects.update(state="stopped", lease_token=None)
    hurry(bot)
    yield promise(bot, run)
    welcomed = [m["chat_id"] for m in bot.telegram.received() if m["chat_id"] > 10_000]
    yield Finding(f"{len(welcomed)} welcomed", sorted(welcomed) == list(range(10_001, 11_001)))
    yield at_most("mean queue wait", mean, 0.9, " s")
    yield at_most("waits over 3.1 s", percent_over(3.1), 5, "%")
    yield at_most("longest backlog", backlog, 1499)


def wave(install):
    install.up()
    bot, run = under_way(1500)
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    wait_for(lambda: bot.telegram.counts()["getupdates"])
    joiners, began = range(10_001, 13_001), time.monotonic()

    for chat_id in joiners:
        bot.telegram.act(chat_id, text="/start")

    joined = bot.subscribers.filter(chat_id__gte=joiners[0], subscribed=True)
    wait_for(lambda: joined.count() == len(joiners), 300, every=1)
    yield at_most("until 3,000 had joined", time.monotonic() - began, 60, " s")
    wait_for(lambda: not Reply.objects.exists(), 300, every=1)
    before = bot.telegram.count()
    time.sleep(10)
    rate = (bot.telegram.count() - before) / 10
    yield Finding(f"the run then went on at {rate:.1f}/s", rate > 28)
    yield at_most("429s", bot.telegram.counts()["429"], 0)
    hurry(bot)
    yield promise(bot, run)
    welcomed = [m["chat_id"] for m in bot.telegram.received() if m["chat_id"] > 10_000]
    yield Finding(f"{len(welcomed)} welcomed", sorted(welcomed) == list(joiners))


def kill_at_speed(install):
    worker = install.worker()
    bot = make_bot(15_000, limit=30, rate=1000, paid=True, latency=0.05)
    run = send(bot, paid=True)
    bot.telegram.wait_for(5000)
    began = time.monotonic()
    worker.kill()
    install.worker()
    pause = seconds_until_sending(bot, began)
    yield promise(bot, run)
    yield at_most("pause", pause, 15, " s")
    yield at_most("unknown", unknown(run), 500)


def autoscale(install):
    worker = install.worker("--autoscale=6,2", queues="fast")
    idle = len(worker.family()) - 1
    for _ in range(300):
        queues.publish(queues.SWEEP)
    busy = wait_for(lambda: max(0, len(worker.family()) - 1 - idle)) + idle
    yield Finding(f"a backlog grew the pool from {idle} to {busy}", busy > idle)
