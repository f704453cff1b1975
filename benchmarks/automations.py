"""Automations: the first step, a million who wait, a crowd that is due, and birthdays."""

import time
from datetime import timedelta
from itertools import count
from statistics import quantiles

from benchmarks import history
from benchmarks.measuring import (
    TEXT,
    bench_bot,
    cpu_seconds,
    figure,
    rate_at,
    seconds_for,
)
from broadcasts.features.automations import actions
from broadcasts.models import Automation, Enrolment
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.automations import DAY, automation
from tests.harness.data import fresh, send, settled
from tests.harness.processes import wait_for
from tests.harness.staff import Staff

_newcomers = count(10**9)


def _all_wait(series, due_at):
    """Every subscriber is at its first step, which is a wait. Written by SQL."""
    wait, *rest = series.live_steps
    history.sql(
        "INSERT INTO broadcasts_enrolment (automation_id, step_id, subscriber_id, occasion, "
        "started_at, ahead, newest_step, since, due_at, is_prompt, ending) "
        "SELECT %s, %s, id, '', now(), %s, %s, %s, %s, false, '' "
        "FROM subscribers_subscriber WHERE bot_id = %s",
        *(series.pk, wait.pk, str([step.pk for step in rest]), rest[-1].pk),
        *(due_at - timedelta(seconds=wait.seconds), due_at, series.bot_id),
    )
    history.sql("VACUUM ANALYZE broadcasts_enrolment")


def first_step(install, repeats):
    def slowest_twentieth(chat_ids, text, answer):
        written_at = {}
        for chat_id in chat_ids:
            written_at[chat_id] = time.time()
            bot.telegram.act(chat_id, text=text)
            time.sleep(0.2)
        time.sleep(3)
        arrived_at = {m["chat_id"]: m["at"] for m in bot.telegram.received() if m["text"] == answer}
        return quantiles([arrived_at[chat] - at for chat, at in written_at.items()], n=20)[-1]

    bot = bench_bot(30_000)
    Bot.objects.update(updates="poll")
    automation(bot, "Welcome", DAY, "More")
    automation(bot, "Prices", kind="keyword", keywords=["price"])
    install.up()
    send(bot, TEXT)
    bot.telegram.wait_for(100)
    crowds = [[next(_newcomers) for _ in range(100)] for _ in range(repeats)]
    for label, text, answer in (("/start", "/start", "Welcome"), ("a keyword", "Price?", "Prices")):
        seconds = [slowest_twentieth(crowd, text, answer) for crowd in crowds]
        yield figure(f"P95 from {label}, 5 a second, beside a run", seconds, "s", most=1)
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def million_waiting(install, repeats):
    def idle():
        processes = [*up.family(), *install.database.process.family()]
        before = cpu_seconds(processes)
        time.sleep(30)
        return 100 * (cpu_seconds(processes) - before) / 30

    bot = history.large_bot(runs=0)
    series = automation(bot, DAY, "Hello", DAY, "More")
    up, staff = install.up(), Staff(install)
    time.sleep(20)
    without = [idle() for _ in range(repeats)]
    _all_wait(series, clock.now() + timedelta(days=1))
    history.sql("CHECKPOINT")
    time.sleep(10)
    shares = [100 * idle() / alone for alone in without]
    yield figure("idle CPU with none, database included", without, "% of a core", most=10)
    yield figure("with a million waiting", shares, "% of that", most=110)
    pages = {
        "home": "/admin/",
        "list of automations": address(Automation),
        "timeline": address(series),
        "those at a step": address(Enrolment, step=series.live_steps[0].pk, state="inside"),
        "all who entered": address(Enrolment, automation=series.pk),
        "a person": address(bot.subscribers.last()),
    }
    for label, page in pages.items():
        staff.get(page).raise_for_status()
        times = [1000 * seconds_for(lambda page=page: staff.get(page)) for _ in range(repeats)]
        yield figure(label, times, "ms", most=500)


def due_at_once(install, repeats, people=100_000):
    install.up()
    bot, broadcasts, steps = bench_bot(people, 1000), [], []
    for _ in range(repeats):
        run = send(bot, TEXT, paid=True)
        broadcasts.append(rate_at(bot.telegram, people))
        settled(run)
        series = automation(bot, DAY, TEXT, active=False)
        series.own_campaigns.update(paid=True)
        _all_wait(series, clock.now())
        actions.switch_on(series, OPERATOR)
        began = time.time()
        bot.telegram.wait_for(people, 600)
        steps.append(people / (bot.telegram.received()[-1]["at"] - began))
        rate_at(bot.telegram, people)
        wait_for(lambda: not Enrolment.objects.filter(ending="").exists(), 300, every=1)
    yield figure("a broadcast to 100,000", broadcasts, "/s")
    yield figure("100,000 due at once, from when they fell due", steps, "/s")
    yield figure(
        "share", [100 * a / b for a, b in zip(steps, broadcasts, strict=True)], "%", least=80
    )
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def birthdays(install, repeats):
    bot = history.large_bot(runs=0)
    history.sql(
        "UPDATE subscribers_subscriber SET attributes = "
        "jsonb_build_object('birthday', (DATE '1970-01-01' + mod(id, 14610)::int)::text)"
    )
    history.sql("VACUUM ANALYZE subscribers_subscriber")
    install.up()
    sender, seconds, rates = bench_bot(30_000), [], []
    send(sender, TEXT)
    sender.telegram.wait_for(100)
    for _ in range(repeats):
        hour = (clock.now().hour + 3) % 24
        before, began = sender.telegram.count(), time.monotonic()
        series = automation(bot, "Cake", kind="date", attribute="birthday", yearly=True, hour=hour)
        switched_on = series.dates_found_until
        wait_for(lambda: fresh(series).dates_found_until > switched_on, 300, every=0.2)  # noqa: B023
        seconds.append(time.monotonic() - began)
        rates.append((sender.telegram.count() - before) / seconds[-1])
        assert 2600 < series.enrolments.count() < 2900
    yield figure("finding a day's birthdays among a million", seconds, "s", most=60)
    yield figure("a run meanwhile", rates, "/s", least=29)
