import time

from broadcasts.bot import telegram_setup
from broadcasts.models import Heartbeat
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from tests.drills.judge import at_most, promise, under_way, unknown
from tests.harness.data import make_bot, outcomes, send, settled, totals
from tests.harness.processes import free_port, is_listening, wait_for
from tests.harness.staff import Staff
from tests.harness.table import Finding


def bad_gateway(install):
    install.worker()
    bot, run = under_way(300)
    # getMe goes on working, which is the worse case: each probe then costs a message.
    bot.telegram.fail(status=502, times=10**6)
    time.sleep(60)
    bot.telegram.configure(faults=[])
    yield promise(bot, run)
    yield at_most("unknown", unknown(run), 60)


def refused(install):
    port = free_port()
    forward = ("forwarder", "tests.harness.forwarder", port, install.simulator_port)
    forwarder = install.spawn(*forward)
    wait_for(lambda: is_listening(port))
    install.worker(TELEGRAM_API_URL=f"http://127.0.0.1:{port}")
    bot, run = under_way(300)
    forwarder.kill()
    time.sleep(60)
    install.spawn(*forward)
    yield promise(bot, run)
    yield at_most("unknown", unknown(run), 60)


def low_limit(install):
    install.worker()
    bot, run = under_way(1000, limit=20)
    yield promise(bot, run)
    counts = bot.telegram.counts()
    yield at_most("requests that got 429", 100 * counts["429"] / counts["sendmessage"], 2, "%")


def long_hold(install):
    install.worker()
    install.web()
    bot, run = under_way(300)
    bot.telegram.fail(status=429, retry_after=3 * 3600)
    wait_for(lambda: bot.telegram.counts()["429"])
    time.sleep(1)
    requests = bot.telegram.counts()["sendmessage"]
    yield promise(*under_way(300))
    yield promise(bot, run, "sending")
    yield at_most("requests during the hold", bot.telegram.counts()["sendmessage"] - requests, 0)
    yield Finding(
        "the report shows the hold", "retry after 10800" in Staff(install).get(address(run)).text
    )


def slow_429(install):
    install.worker()
    bot, run = under_way(300)
    bot.telegram.fail(status=429, retry_after=8, delay=7, deliver=True, times=3)
    yield promise(bot, run)
    yield Finding(f"{unknown(run)} unknown, of 3 slow answers", unknown(run) == 3)


def throttled_chat(install):
    install.worker()
    bot = make_bot(601, limit=30, rate=30, latency=0.05)
    bot.telegram.configure(chats={1: {"state": "throttled"}})
    run = settled(send(bot), 120)
    received = bot.telegram.received()
    yield Finding(f"that chat: {outcomes(run)[1]}", outcomes(run)[1] == "failed throttled")
    yield Finding(
        f"the others: {totals(run)}", bot.telegram.copies() == dict.fromkeys(range(2, 602), 1)
    )
    yield at_most(
        "until 30 others had theirs", received[29]["at"] - run.started_at.timestamp(), 6, " s"
    )
    yield at_most("429s", bot.telegram.counts()["429"], 5)


def slow_replies(install):
    install.up()
    bot, run = under_way(900)
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    joiners = range(10_001, 10_013)
    bot.telegram.configure(faults=[{"chat_id": chat_id, "delay": 25} for chat_id in joiners])
    for chat_id in joiners:
        bot.telegram.act(chat_id, text="/start")
    wait_for(lambda: all(bot.telegram.chat(chat_id) for chat_id in joiners), 20)

    began, before = time.monotonic(), bot.telegram.count()
    bot.telegram.act(10_001, text="/stop")
    wait_for(bot.subscribers.filter(chat_id=10_001, subscribed=False).exists, 60)
    yield at_most("until a /stop counted", time.monotonic() - began, 3, " s")
    time.sleep(8)
    yield at_most("since the last sweep", Heartbeat.age("sweep"), 5, " s")
    rate = (bot.telegram.count() - before) / (time.monotonic() - began)
    yield Finding(f"the run went on at {rate:.1f}/s", rate > 25)
    yield promise(bot, run)
