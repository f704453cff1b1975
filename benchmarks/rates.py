from benchmarks import baselines
from benchmarks.measuring import TEXT, bench_bot, cpu_seconds, figure, rate_at
from broadcasts.botapi import loops
from tests.harness.data import send, settled

PAID_PEOPLE = 60_000


def _telecast(bot, people):
    run = send(bot, TEXT, paid=bot.paid)
    rate = rate_at(bot.telegram, people)
    settled(run)
    return rate


def _baseline(sender, people):
    bot = bench_bot(0, limit=0)
    loops.run(sender(bot.token, people))
    return rate_at(bot.telegram, people)


def _at_the_limit(label, bot, people, repeats, share):
    rates = [_telecast(bot, people) for _ in range(repeats)]
    yield figure(label, rates, "/s", least=share * bot.rate)
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def free(install, repeats):
    """A thousand recipients take two hand-overs."""
    loop = [_baseline(baselines.plain_loop, 100) for _ in range(repeats)]
    yield figure("python-telegram-bot loop", loop, "/s")
    install.beat()
    for label, further_workers in (("one worker", 1), ("three workers", 2)):
        for _ in range(further_workers):
            install.worker()
        yield from _at_the_limit(label, bench_bot(1000), 1000, repeats, 0.98)


def paid(install, repeats):
    bare = [_baseline(baselines.bare_sender, 20_000) for _ in range(repeats)]
    yield figure("bare aiohttp sender", bare, "/s")
    up, bot, rates, costs = install.up(), bench_bot(PAID_PEOPLE, 1000), [], []
    senders = "celeryd" if install.backend == "sqlite" else "send@"  # there, one worker does all
    for _ in range(repeats):
        before = cpu_seconds(up.members_named(senders))
        rates.append(_telecast(bot, PAID_PEOPLE))
        costs.append(1000 * (cpu_seconds(up.members_named(senders)) - before) / PAID_PEOPLE)
    least = 800 if install.backend == "sqlite" else 980 if min(bare) >= 2000 else 950
    yield figure(f"{PAID_PEOPLE:,} at 1,000/s", rates, "/s", least=least)
    yield figure("the senders' CPU per message", costs, "ms")
    yield figure("429s", [bot.telegram.counts()["429"]], "in all", most=0)


def unlimited(install, repeats):
    bare = [_baseline(baselines.bare_sender, 40_000) for _ in range(repeats)]
    install.up()
    bot = bench_bot(60_000, rate=100_000, limit=0)
    own = [_telecast(bot, 60_000) for _ in range(repeats)]
    yield figure("bare aiohttp sender", bare, "/s")
    yield figure("Telecast", own, "/s")
    yield figure("share", [100 * a / b for a, b in zip(own, bare, strict=True)], "%", least=40)


def ten_bots(install, repeats):
    install.up()
    bots, slowest = [bench_bot(900) for _ in range(10)], []
    for _ in range(repeats):
        runs = [send(bot, TEXT) for bot in bots]
        slowest.append(min(rate_at(bot.telegram, 900) for bot in bots))
        for run in runs:
            settled(run)
    yield figure("the slowest of ten bots", slowest, "/s", least=28.5)
    yield figure("429s", [sum(bot.telegram.counts()["429"] for bot in bots)], "in all", most=0)
