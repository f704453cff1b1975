"""Sending as it really goes: with 429s, a distant server, heavy messages and people who have left.

Rates count from the second message, because the first goes alone, whatever the length of the run.
"""

import asyncio
import random
import threading
import time
from bisect import bisect

from aiohttp import web

from benchmarks.measuring import TEXT, bench_bot, cpu_seconds, figure
from broadcasts.botapi.simulator.server import create_app
from broadcasts.botapi.simulator.world import World
from tests.harness.data import add_people, fresh, make_campaign, send, settled, start
from tests.harness.processes import is_listening, wait_for

PAID_PEOPLE = 20_000
PRICES = """Hello <b>{{ first_name | default: "friend" }}</b>, these are the prices in %s:
{%% for item in data.items %%}
<a href="https://example.org/items/{{ item.id }}">{{ item.name }}</a>
{{ item.price | money: "EUR" }}
{%% endfor %%}
See <a href="https://example.org/offers">all offers</a>."""
ITEMS = [{"id": n, "name": f"Sample item {n}", "price": 1234.5 * n} for n in range(1, 6)]


def _arrivals(bot, run, people):
    while bot.telegram.count() < people:
        time.sleep(1)
    settled(run)
    received = bot.telegram.received()
    assert len(received) == len({message["chat_id"] for message in received}) == people
    return [message["at"] for message in received[1:]]


def _rate(times):
    return (len(times) - 1) / (times[-1] - times[0])


def _rate_with_strays(people, rate, after):
    bot = bench_bot(people, rate)
    # The latest first, because the faults behind one that strikes do not count that request.
    faults = [{"status": 429, "retry_after": 1, "after": n} for n in sorted(after, reverse=True)]
    bot.telegram.configure(faults=faults)
    return _rate(_arrivals(bot, send(bot, TEXT, paid=bot.paid), people))


def one_stray(install, repeats):
    install.up()
    rates = [_rate_with_strays(2400, 30, [100]) for _ in range(repeats)]
    yield figure("2,400 with one stray 429", rates, "/s", least=28.5)


def _regular_strays(install, repeats, rate, every):
    """Four waits between five stretches, with half a stretch at either end."""
    install.up()
    people, after = 4 * every, range(every // 2, 4 * every, every)
    left = people / (people / rate + len(after))
    rates = [_rate_with_strays(people, rate, after) for _ in range(repeats)]
    yield figure(f"a stray 429 in every {every:,}", rates, "/s", least=round(0.9 * left, 1))


def free_strays(install, repeats):
    yield from _regular_strays(install, repeats, 30, 200)


def paid_strays(install, repeats):
    yield from _regular_strays(install, repeats, 1000, 5000)


def real_limit(install, repeats):
    install.up()
    rates, shares = [], []
    for _ in range(repeats):
        bot = bench_bot(700, limit=20)
        rates.append(_rate(_arrivals(bot, send(bot, TEXT), 700)))
        counts = bot.telegram.counts()
        shares.append(100 * counts["429"] / counts["sendmessage"])
    yield figure("a bot at 30/s under a limit of 20/s", rates, "/s", least=17)
    yield figure("requests that got 429", shares, "%", most=2)


def _move_far_away(install, latency, jitter):
    """Replaces the simulator by one whose requests spend half of their time on the way there."""

    @web.middleware
    async def travel(request, handler):
        half = random.uniform(latency - jitter, latency + jitter) / 2
        await asyncio.sleep(half)
        response = await handler(request)
        await asyncio.sleep(half)
        return response

    install.simulator_process.stop()
    app, port = create_app(World(0, 30)), install.simulator_port
    app.middlewares.append(travel)
    options = {"host": "127.0.0.1", "port": port, "handle_signals": False, "print": None}
    threading.Thread(
        target=lambda: web.run_app(app, access_log=None, **options), daemon=True
    ).start()
    wait_for(lambda: is_listening(port))


def _far_away(install, repeats, label, latency, jitter):
    _move_far_away(install, latency, jitter)
    install.up()
    rates, refused = [], 0
    for _ in range(repeats):
        bot = bench_bot(900)
        bot.telegram.configure(latency=0)
        rates.append(_rate(_arrivals(bot, send(bot, TEXT), 900)))
        refused += bot.telegram.counts()["429"]
    yield figure(label, rates, "/s", least=28.5)
    yield figure("429s", [refused], "in all")


def jitter(install, repeats):
    yield from _far_away(install, repeats, "a latency of 300 ± 150 ms", 0.3, 0.15)


def slow_answers(install, repeats):
    yield from _far_away(install, repeats, "a latency of 1 s", 1, 0)


def price_list(bot):
    options = {"paid": True, "track_clicks": True, "unsubscribe_button": True}
    campaign = make_campaign(bot, PRICES % "en", example_data={"items": ITEMS}, **options)
    message = getattr(campaign, "first_part", campaign)
    for language in ("de", "fr"):
        message.translations.create(language=language, text=PRICES % language)
    message.buttons.create(label="Shop", value="https://example.org/shop", row=0)
    message.buttons.create(label="Basket", value="https://example.org/b/{{ chat_id }}", row=0)
    return campaign


def heavy(install, repeats):
    up, rates, costs, bursts, refused = install.up(), [], [], [], 0
    for _ in range(repeats):
        bot = bench_bot(0, 1000)
        for first, language in enumerate(("en", "de", "fr"), 1):
            add_people(bot, range(first, PAID_PEOPLE + 1, 3), language=language)
        before = cpu_seconds(up.members_named("send@"))
        times = _arrivals(bot, start(price_list(bot), data={"items": ITEMS}), PAID_PEOPLE)
        costs.append(1000 * (cpu_seconds(up.members_named("send@")) - before) / PAID_PEOPLE)
        rates.append(_rate(times))
        bursts.append(max(bisect(times, at + 0.1) - n for n, at in enumerate(times)))
        refused += bot.telegram.counts()["429"]
    yield figure("five prices, translations, links and buttons", rates, "/s", least=950)
    yield figure("the senders' CPU per message", costs, "ms")
    yield figure("the most in a tenth of a second", bursts, "messages", most=250)
    yield figure("429s", [refused], "in all", most=0)


def blocked(install, repeats):
    """Each of them has had a message within the day, so that each block is credited to a run."""
    up, rates, costs = install.up(), [], []
    gone = [n for n in range(1, PAID_PEOPLE + 1) if n % 10 in (3, 5, 7)]
    for _ in range(repeats):
        bot = bench_bot(PAID_PEOPLE, 1000)
        earlier = send(bot, TEXT, paid=True)
        _arrivals(bot, earlier, PAID_PEOPLE)
        bot.telegram.configure(received=[], chats={n: {"state": "blocked"} for n in gone})
        before = cpu_seconds(up.family())
        run = send(bot, f"{TEXT} Again.", paid=True)
        times = _arrivals(bot, run, PAID_PEOPLE - len(gone))
        costs.append(1000 * (cpu_seconds(up.family()) - before) / PAID_PEOPLE)
        rates.append(PAID_PEOPLE / (times[-1] - times[0]))
        assert bot.subscribers.filter(reachability="blocked").count() == len(gone)
        assert fresh(earlier).blocks == len(gone)
    yield figure("30% have blocked the bot", rates, "/s", least=950)
    yield figure("Telecast's CPU per recipient", costs, "ms")
