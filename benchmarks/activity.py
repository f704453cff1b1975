"""Segments by activity, and the order of a run, among a million with two years of history."""

import time
from functools import partial
from statistics import median

from benchmarks import two_years
from benchmarks.history import PEOPLE, sql
from benchmarks.measuring import TEXT, figure, seconds_for
from broadcasts.models import Link
from broadcasts.reporting import clicks
from broadcasts.sending import planning
from subscribers import selection
from subscribers.segments import ready
from tests.harness.data import fresh, make_campaign, start

CLICKS = 200


def counts(install, repeats, people=PEOPLE):
    bot = _listening(people)

    def count(conditions):
        rule = {"name": "", "match": "all", "conditions": conditions}
        return selection.recipients(bot.pk, {"segments": [rule]}).count()

    clicked = {"field": "activity", "name": "click", "operator": "not_within", "value": "90"}
    cases = {each.name: (each.conditions, 1000) for each in ready.SEGMENTS.values()}
    cases["No click for 90 days"] = [clicked], 1000
    sent = {"field": "sent", "operator": "at_least", "count": "3", "value": "90"}
    cases["Sent 3 messages in 90 days, which reads the ledger"] = [sent], None
    for label, (conditions, most) in cases.items():
        assert count(conditions)
        times = [1000 * seconds_for(partial(count, conditions)) for _ in range(repeats)]
        yield figure(str(label), times, "ms", most=most)

    link = Link.objects.select_related("run").latest("pk")
    ids = bot.subscribers.order_by("-pk").values_list("pk", flat=True)[:CLICKS]
    times = [1000 * seconds_for(partial(clicks.record, link, pk)) for pk in ids]
    yield figure("recording a click", [median(times)], "ms")


def order(install, repeats, people=PEOPLE):
    """With nobody ahead, planning takes one pass. Here 1% go first, and 80% next."""
    bot = two_years.bot_with_history(people)
    vips = bot.tags.create(name="vip")
    sql(
        "INSERT INTO subscribers_tagging (subscriber_id, tag_id) "
        "SELECT id, %s FROM subscribers_subscriber WHERE chat_id %% 100 = 1",
        vips.pk,
    )

    def plan(first_tags):
        sql("DELETE FROM broadcasts_delivery")  # so that each run finds the same ledger
        sql("VACUUM ANALYZE")
        sql("CHECKPOINT")
        campaign = make_campaign(bot, TEXT)
        campaign.first_tags.set(first_tags)
        began = time.monotonic()
        run = fresh(start(campaign))
        assert run.recipients
        first = time.monotonic() - began
        planning.complete(run)
        return first, time.monotonic() - began

    plan([])  # which warms the caches
    plain = [plan([]) for _ in range(repeats)]
    sql("UPDATE subscribers_subscriber SET active_at = now() WHERE chat_id % 5 <> 2")
    sql("CLUSTER subscribers_subscriber USING subscribers_in_order")
    ordered = [plan([vips]) for _ in range(repeats)]
    for label, times in (("in one pass", plain), ("in three", ordered)):
        yield figure(f"the first chunk, {label}", [1000 * first for first, _ in times], "ms")
        yield figure(f"planning, {label}", [whole for _, whole in times], "s", most=60)
    share = 100 * median(t[1] for t in ordered) / median(t[1] for t in plain)
    yield figure("  as a share", [share], "%", most=125)


def _listening(people):
    bot = two_years.bot_with_history(people, runs_with_deliveries=4)
    # Two in five are left with no activity at all.
    sql(
        "UPDATE subscribers_subscriber s SET clicked_at = c.at, active_at = c.at FROM "
        "(SELECT subscriber_id, MAX(first_at) AS at FROM broadcasts_click GROUP BY 1) c "
        "WHERE c.subscriber_id = s.id AND s.chat_id % 5 > 1"
    )
    sql("VACUUM ANALYZE subscribers_subscriber")
    return bot
