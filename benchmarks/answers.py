"""A wave of taps on answer buttons, while another run is being sent."""

import json
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from statistics import quantiles
from urllib.parse import urlsplit

from benchmarks.measuring import LATENCY, TEXT, figure, rate_during
from broadcasts.bot import telegram_setup
from broadcasts.campaigns import runs
from broadcasts.features.questions import answer_counts
from broadcasts.models import Button, Reply, Update
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot
from tests.harness.data import fresh, make_bot, make_campaign, send, settled, start
from tests.harness.processes import wait_for


def _asked(bot):
    """Sent fast, since only the answers are measured."""
    Bot.objects.update(rate=1000)
    bot.telegram.configure(limit=0, received=[])
    campaign = make_campaign(bot, "Are you coming?")
    campaign.first_part.buttons.create(
        kind=Button.Kind.ANSWER, label="Yes", value="yes", tag="coming"
    )
    campaign.first_part.buttons.create(kind=Button.Kind.ANSWER, label="No", value="no")
    run = settled(start(campaign), 300)
    Bot.objects.update(rate=30)
    bot.telegram.configure(limit=30)
    return run, [sent for sent in bot.telegram.received() if sent["buttons"]]


def _tap_all(bot, messages, seconds):
    """Over one connection, so that making the taps takes little of the machine."""
    address, began = urlsplit(bot.telegram.url), time.monotonic()
    with closing(HTTPConnection(address.netloc, timeout=60)) as simulator:
        for number, sent in enumerate(messages):
            time.sleep(max(0, began + seconds * number / len(messages) - time.monotonic()))
            data = sent["buttons"][0][number % 2]["callback_data"]
            tap = json.dumps({"tap": data, "message_id": sent["message_id"]}).encode()
            simulator.request("POST", f"{address.path}/chats/{sent['chat_id']}", tap)
            simulator.getresponse().read()


def _is_quiet():
    return not Update.objects.filter(handled_at=None).exists() and not Reply.objects.exists()


def taps(install, repeats, people=10_000, seconds=60):
    """Half of the taps give a tag. The run needs over 40 people for each second, or it ends."""
    bot = make_bot(people, latency=LATENCY)
    install.up()
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    offered, slowest, shares, miscounted, unanswered = [], [], [], [], []
    for _ in range(repeats):
        asked, messages = _asked(bot)
        run = send(fresh(bot), TEXT)
        time.sleep(seconds / 12)
        alone = rate_during(bot.telegram, seconds / 4)
        earlier, before, began = len(bot.telegram.taps()), bot.telegram.count(), time.monotonic()
        _tap_all(bot, messages, seconds)
        took = time.monotonic() - began
        shares.append(100 * (bot.telegram.count() - before) / took / alone)
        offered.append(len(messages) / took)
        time.sleep(2)
        with suppress(TimeoutError):  # what is still missing then is counted below
            wait_for(_is_quiet, 120, every=1)
        made = bot.telegram.taps()[earlier:]
        waits = [tap.get("answered_at", time.time()) - tap["at"] for tap in made]
        slowest.append(quantiles(waits, n=20)[-1])
        unanswered.append(sum(not tap.get("answer") for tap in made))
        yes, no = (bar.count for bar in answer_counts.tallies([asked.pk])[0].bars)
        miscounted.append(abs(yes - (people + 1) // 2) + abs(no - people // 2))
        runs.cancel(run, OPERATOR)
        settled(run)
    yield figure(f"{people:,} taps, made at", offered, "/s", least=0.95 * people / seconds)
    yield figure("not counted exactly once", miscounted, "taps", most=0)
    yield figure("not shown that they counted", unanswered, "taps", most=0)
    yield figure("P95 to the acknowledgement", slowest, "s", most=1)
    yield figure("the run keeps", shares, "% of its rate", least=95)
