"""The free rate while much else goes on: many runs, many bots, or many callers of the API."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from benchmarks.measuring import TEXT, bench_bot, figure, rate_at, rate_during
from tests.harness.data import send, settled
from tests.harness.processes import wait_for
from tests.harness.shop import Shop

SECONDS = 30


def many_runs(install, repeats):
    """All are started before the workers, so that all hundred are open together."""
    rates = []
    for _ in range(repeats):
        bot = bench_bot(1500)
        ids = list(bot.subscribers.order_by("chat_id").values_list("pk", flat=True))
        runs = [
            send(bot, f"{TEXT} {first}", selection={"ids": ids[first : first + 15]})
            for first in range(0, 1500, 15)
        ]
        up = install.up()
        rates.append(rate_at(bot.telegram, 1500))
        assert bot.telegram.counts()["429"] == 0
        for run in runs:
            settled(run)
        up.stop()
    yield figure("100 runs of 15 on one bot", rates, "/s", least=29)


def thirty_bots(install, repeats):
    install.up()
    bots, slowest = [bench_bot(1200) for _ in range(30)], []
    for _ in range(repeats):
        runs = [send(bot, TEXT) for bot in bots]
        wait_for(lambda: all(bot.telegram.count() == 1200 for bot in bots), 300, every=2)
        slowest.append(min(rate_at(bot.telegram, 1200) for bot in bots))
        for run in runs:
            settled(run)
    log = (install.home / "logs" / "worker-fast.log").read_text()
    yield figure("the slowest of 30 bots", slowest, "/s", least=28)
    yield figure("429s", [sum(bot.telegram.counts()["429"] for bot in bots)], "in all", most=0)
    yield figure("tasks taken for dead", [log.count("A dead task")], "in all", most=0)


def busy_api(install, repeats):
    """Eight programs each add subscribers, one after another, as fast as they are answered."""

    def keep_calling(shop):
        calls = 0
        while not is_over.is_set():
            path = f"/bots/{bot.username}/subscribers/{next(chat_ids)}"
            shop.put(path, json={"first_name": "Sample", "tags": ["shop"]}).raise_for_status()
            calls += 1
        return calls

    install.up()
    bot, chat_ids, rates, calls = bench_bot(20_000), count(100_000), [], []
    shops, is_over = [Shop(install, bot) for _ in range(8)], threading.Event()
    send(bot, TEXT)
    bot.telegram.wait_for(100)
    for _ in range(repeats):
        is_over.clear()
        with ThreadPoolExecutor(len(shops)) as pool:
            answered = pool.map(keep_calling, shops)
            rates.append(rate_during(bot.telegram, SECONDS))
            is_over.set()
            calls.append(sum(answered) / SECONDS)
    yield figure("a run beside eight busy API clients", rates, "/s", least=27)
    yield figure("their calls", calls, "/s")
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)
