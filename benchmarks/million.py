"""A million subscribers, with five million deliveries behind them."""

import json
import time
from functools import partial

from django.db import connection

from benchmarks.measuring import (
    TEXT,
    bench_bot,
    cpu_seconds,
    figure,
    largest_megabytes,
    rate_during,
    seconds_for,
)
from broadcasts import runs
from broadcasts.actors import OPERATOR
from broadcasts.addresses import address
from broadcasts.models import Campaign, Delivery, Run
from broadcasts.sending import lifecycle
from subscribers.models import Segment, Subscriber
from tests.harness.data import fresh, make_campaign, send, settled
from tests.harness.processes import wait_for
from tests.harness.staff import Staff

PEOPLE = 1_000_000
_MARK_SENT = (
    "UPDATE broadcasts_delivery SET state = 'sent', at = now(), attempts = 1, message_ids = '[1]' "
    "WHERE run_id = %s AND state = 'pending'"
)


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchone()[0] if cursor.description else None


def add_history(bot, how_many):
    """Finished runs, written by SQL: sending them would take half an hour."""
    sql("SET session_replication_role = replica")  # skips checking five million foreign keys
    for _ in range(how_many):
        run = send(bot, TEXT)
        sql(
            "INSERT INTO broadcasts_delivery "
            "(run_id, subscriber_id, chat_id, due_at, state, at, attempts, message_ids) "
            "SELECT %s, id, chat_id, now(), 'sent', now(), 1, '[1]' FROM subscribers_subscriber "
            "WHERE bot_id = %s AND id > %s",
            *(run.pk, bot.pk, fresh(run).plan_cursor),
        )
        sql(
            _MARK_SENT,
            run.pk,
        )
        Run.objects.filter(pk=run.pk).update(planned=True, sent=PEOPLE)
        lifecycle.end_if_done(fresh(run))
    sql("SET session_replication_role = DEFAULT")
    sql("VACUUM ANALYZE")


def million(install, repeats):
    bot = bench_bot(PEOPLE, 1000)
    add_history(bot, 5)
    size = sql("SELECT pg_total_relation_size('broadcasts_delivery')")
    yield figure("disk per million deliveries", [size / 5e6], "MB")
    up, staff = install.up(), Staff(install)
    time.sleep(10)
    yield from _pages(staff, bot, repeats)

    def senders():
        return [process for process in up.family() if "send@" in " ".join(process.cmdline())]

    def costs():
        """The CPU time of senders and database, per message, over one leg of the relay."""
        working = [*senders(), *install.database.process.family()]
        before = cpu_seconds(working)
        messages = rate_during(bot.telegram, 15) * 15
        return 1000 * (cpu_seconds(working) - before) / messages

    smaller = send(bot, TEXT, paid=True, selection={"chat_id__lte": 100_000})
    time.sleep(35)
    smaller_memory = largest_megabytes(senders())
    _cancel(smaller)

    first, planning, meanwhile, overtaking = [], [], [], []
    for repeat in range(repeats):
        press_send = staff.confirmation(make_campaign(bot, TEXT, paid=True))
        before, began = bot.telegram.count(), time.monotonic()
        run = press_send()
        bot.telegram.wait_for(before + 1)
        first.append(time.monotonic() - began)
        wait_for(lambda run=run: fresh(run).planned, 600, every=0.5)
        planning.append(time.monotonic() - began)
        meanwhile.append((bot.telegram.count() - before) / (planning[-1] - first[-1]))
        overtaking.append(
            seconds_for(lambda: settled(send(bot, TEXT, selection={"chat_id__lte": 100})))
        )
        if repeat < repeats - 1:
            _cancel(run)
    yield figure("from Send to the first message", first, "s", most=2)
    yield figure("planning", planning, "s", most=60)
    yield figure("sending meanwhile", meanwhile, "/s", least=950)
    yield figure("a run of 100 meanwhile", overtaking, "s", most=10)

    early = [costs() for _ in range(repeats)]
    live = [1000 * seconds_for(partial(staff.get, address(run))) for _ in range(repeats)]
    yield figure("the report of that run, while it sends", live, "ms", most=500)
    runs.pause(run, OPERATOR)
    settled(run)
    edge = run.deliveries.order_by("pk").values_list("pk", flat=True)[900_000]
    sql(
        f"{_MARK_SENT} AND id < %s",
        run.pk,
        edge,
    )
    runs.resume(run, OPERATOR)
    time.sleep(5)
    late = [costs() for _ in range(repeats)]
    memory = largest_megabytes(senders())
    yield figure("CPU per message, early", early, "ms")
    yield figure(
        "CPU per message, with 900,000 sent", late, "ms", most=round(1.1 * sum(early) / repeats, 3)
    )
    yield figure("a sender's memory in a run of 100,000", [smaller_memory], "MB", most=200)
    yield figure(
        "in a run of a million", [memory], "MB", most=round(min(200, 1.1 * smaller_memory))
    )
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def _cancel(run):
    runs.cancel(run, OPERATOR)
    settled(run, 600)


def _pages(staff, bot, repeats):
    def timed(label, most, request):
        request().raise_for_status()
        return figure(label, [1000 * seconds_for(request) for _ in range(repeats)], "ms", most=most)

    run, campaign = Run.objects.last(), make_campaign(bot, "Hello {{ last_name }}")
    pages = {
        "home": "/admin/",
        "subscriber list": address(Subscriber),
        "search for a common name": address(Subscriber, q="farah"),
        "search that finds nobody": address(Subscriber, q="nobody"),
        "search for an id": address(Subscriber, q="765432"),
        "confirmation": address(Campaign, "send", ids=campaign.pk),
        "report": address(run),
        "its recipients": address(Delivery, run=run.pk, state="sent"),
        "one recipient": address(Delivery, run=run.pk, q="765432"),
        "all deliveries": address(Delivery),
    }
    for label, path in pages.items():
        yield timed(label, 500, partial(staff.get, path))
    conditions = [{"field": "campaign", "operator": "received", "value": str(run.campaign_id)}]
    form = {"match": "all", "conditions": json.dumps(conditions)}
    form["csrfmiddlewaretoken"] = staff.cookies["csrftoken"]
    count = partial(staff.post, address(Segment, "preview", bot=bot.pk), data=form)
    assert "1,000,000" in count().text
    yield timed("segment count, loaded afterwards", 3000, count)
    yield timed(
        "growth, loaded afterwards", 3000, partial(staff.get, address(Subscriber, "growth"))
    )
