"""Direct messages, from a program's call to Telegram."""

import time
from itertools import count
from statistics import quantiles

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import history
from benchmarks.measuring import TEXT, bench_bot, figure, rate_at
from broadcasts.maintenance import sweep
from broadcasts.models import Run
from broadcasts.sending.send_task import SendTask
from config import small_worker
from tests.harness.data import fresh, send, settled
from tests.harness.direct import many, message, published
from tests.harness.processes import wait_for
from tests.harness.shop import Shop

RECEIPT = 'Thank you, <b>{{ first_name | default: "friend" }}</b>. Order {{ data.order }}'
_orders = count(1)


def _slowest_twentieth(shop, bot, receipt, calls=150, every=0.2):
    return quantiles(_delays(shop, bot, receipt, calls, every), n=20)[-1]


def _delays(shop, bot, receipt, calls, every):
    called_at, began = {}, time.monotonic()
    for number in range(calls):
        time.sleep(max(0, began + number * every - time.monotonic()))
        order = next(_orders)
        called_at[order] = time.time()
        shop.message(receipt, 1000 - order % 1000, order).raise_for_status()
    time.sleep(3)
    arrived_at = {
        int(sent["text"].split()[-1]): sent["at"]
        for sent in bot.telegram.received()
        if sent["text"].startswith("Thank you")
    }
    return [arrived_at[order] - at for order, at in called_at.items()]


def latency(install, repeats):
    bot = history.large_bot(runs=0)
    bot.telegram.configure(limit=30)
    install.up()
    shop, receipt = Shop(install, bot), published(bot, RECEIPT, service=True)
    _slowest_twentieth(shop, bot, receipt, calls=10)  # each web process loads the API once
    idle = [_slowest_twentieth(shop, bot, receipt) for _ in range(repeats)]
    yield figure("P95 on an idle bot, 5 a second", idle, "s", most=0.5)
    rare = [_slowest_twentieth(shop, bot, receipt, calls=12, every=4) for _ in range(repeats)]
    yield figure("the same, one in 4 s", rare, "s", most=0.5)
    run = send(bot, TEXT)
    planning = [_slowest_twentieth(shop, bot, receipt)]
    yield figure("P95 while a million are planned", planning, "s", most=0.5)
    wait_for(lambda: fresh(run).planned, 300, every=1)
    beside = [_slowest_twentieth(shop, bot, receipt) for _ in range(repeats)]
    yield figure("P95 beside a run of a million", beside, "s", most=0.5)
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def after_a_rest(install, repeats):
    """With the SQLite broker, a pool that has had no work must first fork a process."""
    bot = bench_bot(1000)
    install.up()
    shop, receipt = Shop(install, bot), published(bot, RECEIPT, service=True)
    _slowest_twentieth(shop, bot, receipt, calls=10)
    busy = [_slowest_twentieth(shop, bot, receipt) for _ in range(repeats)]
    yield figure("P95 on an idle bot, 5 a second", busy, "s", most=0.5)
    rest = small_worker.SIZES["send"].last_stays_seconds + 10
    rare = [max(_delays(shop, bot, receipt, calls=3, every=rest)) for _ in range(repeats)]
    yield figure(f"the slowest of three, one in {rest} s", rare, "s", most=1)


def batches(install, repeats, people=50_000):
    install.up()
    bot, broadcasts, directs = bench_bot(people, 1000), [], []
    shop, receipt = Shop(install, bot), published(bot, RECEIPT, service=True, paid=True)
    for _ in range(repeats):
        run = send(bot, TEXT, paid=True)
        broadcasts.append(rate_at(bot.telegram, people))
        settled(run)
        for first in range(1, people, 1000):
            shop.batch(receipt, {next(_orders): chat for chat in range(first, first + 1000)})
        directs.append(rate_at(bot.telegram, people))
    yield figure("a broadcast to 50,000", broadcasts, "/s")
    yield figure("50,000 in batches", directs, "/s")
    shares = [100 * direct / run for direct, run in zip(directs, broadcasts, strict=True)]
    yield figure("share", shares, "%", least=80)
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def queries(install, repeats):
    def per_tick_and_sweep():
        for number, campaign in enumerate(busy):
            many(campaign, range(1000 * number + 1, 1000 * number + 101))
        task, ticks = SendTask("counted", should_stop=lambda: len(ticks) >= 20), []
        tick = task._tick_each_bot

        def counted():
            with CaptureQueriesContext(connection) as made:
                tick()
                sweep.sweep()
            ticks.append(len(made))

        task._tick_each_bot = counted
        task.run()
        return sum(ticks[:20]) / 20

    bot = bench_bot(0)
    busy = [published(bot, RECEIPT, service=True) for _ in range(5)]
    alone = [per_tick_and_sweep() for _ in range(repeats)]
    for chat_id in range(10_001, 10_096):
        message(published(bot, RECEIPT, service=True), chat_id)
    idle = Run.objects.exclude(campaign__in=busy)
    for run in idle:
        run.deliveries.update(state="sent")
    assert Run.objects.filter(ended_at=None).count() == 100
    among = [per_tick_and_sweep() for _ in range(repeats)]
    yield figure("a tick and a sweep with 5 busy rolling runs", alone, "queries")
    yield figure("with 95 idle ones too", among, "queries", most=2 * min(alone))
