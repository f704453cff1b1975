"""A shop sends receipts beside a run, and repeats each call that got no answer."""

import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from broadcasts.models import Delivery
from tests.drills.judge import at_most, hurry, promise, under_way
from tests.drills.services import restore_from
from tests.harness.direct import all_closed, published
from tests.harness.shop import Shop
from tests.harness.table import Finding

CHATS = 40


def call_until_answered(shop, receipt, orders, every=0.1):
    for order in orders:
        time.sleep(every)
        shop.until_answered(partial(shop.message, receipt, 1 + order % CHATS, order))


def kept_for_each(bot, orders):
    """Each order has one row, which agrees with what arrived, and each chat's came in order."""
    by_chat = defaultdict(list)
    for sent in bot.telegram.received():
        if sent["text"].startswith("Order"):
            by_chat[sent["chat_id"]].append(int(sent["text"].split()[-1]))
    copies = Counter(order for got in by_chat.values() for order in got)
    of_orders = Delivery.objects.filter(direct__data__has_key="order")
    rows = list(of_orders.values_list("direct__data__order", "state"))
    ledger = dict(rows)
    lost = sum(
        ledger.get(order) not in ({"sent", "unknown"} if order in copies else {"unknown"})
        for order in orders
    )
    twice = copies.total() - len(copies) + len(rows) - len(ledger)
    mixed_up = sum(got != sorted(got) for got in by_chat.values())
    return Finding(
        f"{twice} duplicates, {lost} lost, {mixed_up} chats out of order: "
        f"{dict(Counter(ledger.values()))}",
        (twice, lost, mixed_up) == (0, 0, 0),
    )


def kills(install, times=8):
    seeded, worker, web = random.Random(3), install.worker(), install.web()
    install.beat()
    bot, run = under_way(3000)
    receipt, orders = published(bot, service=True), range(600)
    with ThreadPoolExecutor() as threads:
        # Two programs with the same orders, so that every key is also raced.
        calling = [
            threads.submit(call_until_answered, Shop(install, bot), receipt, orders)
            for _ in range(2)
        ]
        for number in range(times):
            time.sleep(seeded.uniform(6, 9))
            worker.kill()
            worker = install.worker()
            if number % 2:
                web.kill()
                web = install.web()
        for caller in calling:
            caller.result()
    hurry(bot)
    all_closed(300)
    yield kept_for_each(bot, orders)
    yield promise(bot, run)
    yield at_most("unknown", Delivery.objects.filter(state="unknown").count(), 10 * times)


def restore(install):
    install.worker()
    install.web()
    bot, _run = under_way(900)
    shop, receipt = Shop(install, bot), published(bot, service=True)
    orders = {order: 1 + order % CHATS for order in range(300)}
    shop.batch(receipt, orders)
    install.command("backup", install.home / "backup.tar.gz").check_returncode()
    bot.telegram.wait_for(bot.telegram.count() + 30)
    install.kill_all(spare=[install.simulator_process])

    restore_from(install, install.home / "backup.tar.gz")
    install.worker()
    install.web()
    repeats = shop.batch(receipt, orders | {300: 1})
    all_closed()

    yield Finding("only the new key is new", [r["status"] for r in repeats] == [200] * 300 + [201])
    yield kept_for_each(bot, range(301))
