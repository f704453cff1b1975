import time

from subscribers.models import Bot
from tests.harness.data import fresh, make_bot, send, settled, totals
from tests.harness.table import Finding


def under_way(people, latency=0.05, **options):
    """A run at Telegram's free rate, with its first messages out."""
    bot = make_bot(people, **{"limit": 30, "rate": 30, "latency": latency, **options})
    run = send(bot, "Hello {{ first_name }}")
    bot.telegram.wait_for(10)
    return bot, run


def hurry(bot):
    """Lift the limit once the faults are over, so that a large audience need not take long."""
    bot.telegram.configure(limit=0)
    Bot.objects.filter(pk=bot.pk).update(rate=500)


def seconds_until_sending(bot, since):
    time.sleep(0.3)  # for what was already on the wire
    bot.telegram.wait_for(bot.telegram.count() + 5, seconds=90)
    return time.monotonic() - since


def unknown(run):
    return run.deliveries.filter(state="unknown").count()


def at_most(label, value, limit, unit=""):
    return Finding(f"{label}: {value:.4g}{unit} (at most {limit:g}{unit})", value <= limit)


def promise(bot, run, state="finished", text="Hello"):
    """Nobody has it twice, and the ledger's row for each person agrees with what they received."""
    if state == "finished":
        settled(run, 300)
    received = [m["chat_id"] for m in bot.telegram.received() if m["text"].startswith(text)]
    got_it, ledger = set(received), dict(run.deliveries.values_list("chat_id", "state"))
    not_sent = {"unknown"} if state == "finished" else {"unknown", "pending"}
    lost = sum(
        ledger.get(chat_id) not in ({"sent", "unknown"} if chat_id in got_it else not_sent)
        for chat_id in bot.subscribers.filter(pk__lte=run.plan_end).values_list(
            "chat_id", flat=True
        )
    )
    duplicates = len(received) - len(got_it)
    return Finding(
        f"{duplicates} duplicates, {lost} lost, {fresh(run).state}: {totals(run)}",
        (duplicates, lost, run.state) == (0, 0, state),
    )
