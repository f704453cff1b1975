"""Posts of several parts, and an A/B test with a goal, while workers are killed."""

import random
import time
from collections import Counter, defaultdict

from broadcasts.composing.message import Message
from broadcasts.models import Run
from broadcasts.reporting import goals
from subscribers import clock
from tests.drills.judge import at_most, hurry, seconds_until_sending, unknown
from tests.harness.data import fresh, make_bot, settled, start, totals
from tests.harness.posts import following, written
from tests.harness.processes import wait_for
from tests.harness.shop import Shop
from tests.harness.table import Finding


def whole_posts(bot, run):
    """Each person has their arm's parts in order, once, and as far as the ledger says."""
    settled(run, 600)
    arms = [[part.variants[""]["text"] for part in post] for post in Message.of(run.version).posts]
    got = defaultdict(list)
    for sent in bot.telegram.received():
        if any(sent["text"] in texts for texts in arms):
            got[sent["chat_id"]].append(sent["text"])
    wrong = 0
    for chat_id, state, arm, part in run.deliveries.values_list("chat_id", "state", "arm", "part"):
        texts = arms[run.arm_for(arm)]
        possible = {"sent": [texts], "unknown": [texts[:part], texts[: part + 1]]}
        wrong += got.pop(chat_id, []) not in possible.get(state, [])
    lost = bot.subscribers.filter(pk__lte=run.plan_end).count() - run.deliveries.count()
    return Finding(
        f"{wrong + len(got)} with a part twice, missing, out of order or of two arms, "
        f"{lost} lost: {totals(run)}",
        (wrong, len(got), lost) == (0, 0, 0),
    )


def _bot(people):
    return make_bot(people, limit=30, rate=30, latency=0.05)


def kills(install, times=8):
    seeded, worker, bot = random.Random(11), install.worker(), _bot(600)
    run = start(written(bot, "One", parts=following("Two", "Three")))
    for _ in range(times):
        seconds_until_sending(bot, time.monotonic())
        time.sleep(seeded.uniform(0.5, 3))
        worker.kill()
        worker = install.worker()
    hurry(bot)
    yield whole_posts(bot, run)
    yield at_most("unknown", unknown(run), 10 * times)


def ab_kills(install):
    """Only those who get arm B buy. The web server dies among their events, which are repeated."""
    worker, web, bot = install.worker(), install.web(), _bot(1200)
    test, goal = {"share": 40, "hours": 1, "by": "goal"}, {"event": "purchase", "days": 1}
    run = start(written(bot, "A", arms=following("B", "C"), test=test, goal=goal))
    for count in (100, 250):
        bot.telegram.wait_for(count, 120)
        worker.kill()
        worker = install.worker()
    wait_for(lambda: fresh(run).test_ends_at, 120)
    tested = bot.telegram.texts()

    buyers, shop = [chat_id for chat_id, text in tested.items() if text == "B"], Shop(install, bot)
    for number, chat_id in enumerate(buyers * 2):
        if number == len(buyers) // 2:
            web.kill()
            web = install.web()
        shop.until_answered(lambda chat_id=chat_id: shop.event(chat_id, "purchase", value=2))

    Run.objects.filter(pk=run.pk).update(test_ends_at=clock.now())
    wait_for(lambda: fresh(run).winner is not None, 60, every=0.01)
    for _ in range(2):  # the first time, while those who waited are being let go
        worker.kill()
        worker = install.worker()
        seconds_until_sending(bot, time.monotonic())
    hurry(bot)
    yield whole_posts(bot, run)
    rest = Counter(text for chat, text in bot.telegram.texts().items() if chat not in tested)
    yield Finding(f"{len(tested)} were tested, and the rest got {dict(rest)}", set(rest) == {"B"})
    # Telecast cannot credit a message of which it does not know that it arrived.
    known = run.deliveries.filter(chat_id__in=buyers, state="sent").count()
    (tally,) = goals.of_run(run)
    yield Finding(
        f"{tally.people} of {known} buyers were credited, with a value of {tally.value:.0f}",
        (tally.people, tally.value) == (known, 2 * known),
    )
