"""Pages, planning and sending with a million subscribers."""

import json
import time
from functools import partial
from statistics import median

from benchmarks import history
from benchmarks.measuring import (
    TEXT,
    cpu_seconds,
    figure,
    largest_megabytes,
    rate_during,
    seconds_for,
)
from broadcasts.campaigns import runs
from broadcasts.models import Campaign, Delivery, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import name_index
from subscribers.models import AttributeChange, Bot, BulkChange, Segment, Subscriber, Tagging
from tests.harness.data import fresh, make_campaign, send, settled
from tests.harness.forms import hidden_inputs
from tests.harness.processes import wait_for
from tests.harness.staff import Staff

LEG_SECONDS = 15
RARE_NAMES = ("Quiller", "Квиллер")


def million(install, repeats):
    bot = history.large_bot()
    size = history.sql("SELECT pg_total_relation_size('broadcasts_delivery')")
    yield figure("disk per million deliveries", [size / history.RUNS / 1e6], "MB")
    up, staff = install.up(), Staff(install)
    time.sleep(5)
    yield from _pages(staff, bot, repeats)
    yield from _starting(staff, bot, repeats, paid=False)
    yield from _starting(staff, bot, repeats, paid=True)
    yield from _sending(install, up, staff, bot, repeats)
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def subscribers(install, repeats):
    """What needs no deliveries."""
    bot = history.large_bot(runs=0)
    web, staff = install.web(), Staff(install)
    yield from _search(staff, repeats)
    web.stop()
    name_index.install()
    install.up()
    yield from _renaming(staff, bot)
    yield from _bulk(staff, bot)


def _search(staff, repeats):
    """The same pages with the index and without it."""
    for chat_id, name in enumerate(RARE_NAMES, 7):
        Subscriber.objects.filter(chat_id=chat_id).update(last_name=name)
    seconds = {}
    for has_index in (True, False):
        for name in (*RARE_NAMES, "user_765432x", "Farah"):
            request = partial(staff.get, address(Subscriber, q=name.lower()))
            assert name in request().text.partition("result_list")[2]
            times = seconds[name, has_index] = [1000 * seconds_for(request) for _ in range(repeats)]
            yield figure(f"{name}, {'with' if has_index else 'without'} the index", times, "ms")
        history.sql(f"DROP INDEX IF EXISTS {name_index.NAME}")
    for name in RARE_NAMES:
        share = 100 * median(seconds[name, True]) / median(seconds[name, False])
        yield figure(f"{name}, as a share", [share], "%", most=33.3)


def _bulk(staff, bot):
    """Once each, since the last of them cannot be undone."""

    def everyone(action, **form):
        page = address(Subscriber, action, bot=bot.pk)
        answer = staff.post(page, data=hidden_inputs(staff.get(page)) | form)
        wait_for(lambda: not BulkChange.objects.filter(state="working").exists(), 900, every=0.5)
        return answer

    began = time.monotonic()
    for action, form, count in (
        ("tag", {"name": "all"}, lambda answer: Tagging.objects.count()),
        ("export", {"file_format": "csv"}, lambda answer: answer.text.count(",all,")),
        ("untag", {"name": "all"}, lambda answer: history.PEOPLE - Tagging.objects.count()),
        ("unsubscribe", {}, lambda answer: bot.subscribers.filter(subscribed=False).count()),
    ):
        assert count(everyone(action, **form)) == history.PEOPLE
        yield figure(f"{action} a million", [time.monotonic() - began], "s")
        began = time.monotonic()


def _renaming(staff, bot):
    page, began = address(bot.attributes.get_or_create(name="points")[0]), time.monotonic()
    form = hidden_inputs(staff.get(page)) | {"name": "score"}
    seconds = seconds_for(lambda: staff.post(page, data=form))
    yield figure("the request that renames an attribute", [1000 * seconds], "ms", most=2000)
    wait_for(lambda: not AttributeChange.objects.exists(), 900, every=0.5)
    assert bot.subscribers.filter(attributes={"score": "12"}).count() == history.PEOPLE
    yield figure("until a million values have moved", [time.monotonic() - began], "s")


def _timed(label, most, request, repeats):
    request().raise_for_status()
    return figure(label, [1000 * seconds_for(request) for _ in range(repeats)], "ms", most=most)


def _pages(staff, bot, repeats):
    run, campaign = Run.objects.last(), make_campaign(bot, "Hello {{ last_name }}")
    confirmation = address(Campaign, "send", ids=campaign.pk)
    pages = {
        "home": "/admin/",
        "subscriber list": address(Subscriber),
        "search for a common name": address(Subscriber, q="farah"),
        "search for one username": address(Subscriber, q="user_765432x"),
        "search that finds nobody": address(Subscriber, q="nobody"),
        "search for an id": address(Subscriber, q="765432"),
        "confirmation": confirmation,
        "report": address(run),
        "its recipients": address(Delivery, run=run.pk, state="sent"),
        "one recipient": address(Delivery, run=run.pk, q="765432"),
        "all deliveries": address(Delivery),
    }
    for label, path in pages.items():
        yield _timed(label, 500, partial(staff.get, path), repeats)

    conditions = [{"field": "campaign", "operator": "received", "value": str(run.campaign_id)}]
    form = {"match": "all", "conditions": json.dumps(conditions)}
    form["csrfmiddlewaretoken"] = staff.cookies["csrftoken"]
    forecast = partial(staff.get, confirmation, headers={"HX-Request": "true"})
    counts = {
        "segment count": partial(staff.post, address(Segment, "preview", bot=bot.pk), data=form),
        "the home page's brief": partial(staff.get, address(Run, "overview_brief")),
        "the confirmation's figures": forecast,
    }
    for label, count in counts.items():
        assert "1,000,000" in count().text
        yield _timed(f"afterwards, {label}", 3000, count, repeats)
    Bot.objects.update(cap_per_week=history.RUNS)
    assert "it would reach nobody" in forecast().text
    yield _timed("the same under a cap that all five runs count for", 3000, forecast, repeats)
    Bot.objects.update(cap_per_week=None)


def _starting(staff, bot, repeats, paid):
    """Each run is paused once it is planned, so the ledger grows by a million each time."""
    first, planning, meanwhile, overtaking = [], [], [], []
    for _ in range(repeats):
        press_send = staff.confirmation(make_campaign(bot, TEXT, paid=paid))
        before, began = bot.telegram.count(), time.monotonic()
        run = press_send()
        bot.telegram.wait_for(before + 1)
        first.append(time.monotonic() - began)
        wait_for(lambda run=run: fresh(run).planned, 600, every=0.5)
        planning.append(time.monotonic() - began)
        meanwhile.append((bot.telegram.count() - before) / (planning[-1] - first[-1]))
        ids = list(bot.subscribers.filter(chat_id__lte=100).values_list("pk", flat=True))
        hundred = send(bot, TEXT, selection={"ids": ids})
        overtaking.append((settled(hundred).ended_at - hundred.started_at).total_seconds())
        _pause(run)
    rate, least = ("1,000/s", 950) if paid else ("30/s", 29.4)
    yield figure(f"at {rate}, from Send to the first message", first, "s", most=2)
    yield figure("  planning", planning, "s", most=60)
    yield figure("  sending meanwhile", meanwhile, "/s", least=least)
    yield figure("  a run of 100 afterwards", overtaking, "s", most=10)


def _sending(install, up, staff, bot, repeats):
    """The runs take turns, so that a change in the machine's speed touches them alike."""

    def one_leg(run):
        """CPU time per message in senders and database, and the largest sender's memory."""
        runs.resume(run, OPERATOR)
        time.sleep(3)
        senders = up.members_named("send@")
        working = [*senders, *install.database.process.family()]
        before = cpu_seconds(working)
        messages = rate_during(bot.telegram, LEG_SECONDS) * LEG_SECONDS
        cost, memory = 1000 * (cpu_seconds(working) - before) / messages, largest_megabytes(senders)
        _pause(run)
        return cost, memory

    paused = Run.objects.filter(state=Run.State.PAUSED).order_by("pk")
    paused.update(paid=True)
    early, late = paused.first(), paused.last()
    history.mark_sent(late, 900_000 - late.sent)
    history.sql("VACUUM (INDEX_CLEANUP off) broadcasts_delivery")  # or autovacuum would join in
    bot.subscribers.filter(chat_id__lte=100_000).update(source="smaller")
    smaller = send(bot, TEXT, paid=True, selection={"source": "smaller"})
    wait_for(lambda: fresh(smaller).planned, 120)
    _pause(smaller)
    legs = [[one_leg(run) for run in (smaller, early, late)] for _ in range(repeats)]
    yield figure("CPU per message, early", [early[0] for _, early, _ in legs], "ms")
    yield figure("  with 900,000 sent", [100 * b[0] / a[0] for _, a, b in legs], "%", most=110)
    yield figure("a sender's memory, of 100,000", [leg[0][1] for leg in legs], "MB", most=200)
    yield figure("  of a million", [100 * b[1] / a[1] for a, _, b in legs], "%", most=110)
    runs.resume(early, OPERATOR)
    time.sleep(3)
    yield _timed("the report, at 1,000/s", 500, partial(staff.get, address(early)), repeats)


def _pause(run):
    runs.pause(run, OPERATOR)
    settled(run)
