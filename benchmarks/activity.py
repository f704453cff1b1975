"""The overview, segments by activity and a run's order, among the million of `two_years`."""

import time
from functools import partial
from statistics import median

from benchmarks import overview, two_years
from benchmarks.history import PEOPLE, sql
from benchmarks.measuring import TEXT, figure, seconds_for
from broadcasts.models import Link
from broadcasts.reporting import clicks
from broadcasts.sending import planning
from subscribers import selection
from subscribers.segments import ready
from tests.harness.data import fresh, make_campaign, start

CLICKS = 200


def everything(install, repeats, people=PEOPLE):
    """One case, because building takes much of its time."""
    bot = two_years.bot_with_history(people, runs_with_deliveries=4)
    yield from overview.periods_of(bot, install, repeats)
    yield from _counts(bot, repeats)
    yield from _order(bot, repeats)


def _counts(bot, repeats):
    _note_activity()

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


def _order(bot, repeats):
    """With nobody ahead, planning takes one pass. Then 80% are active, and a tag goes first."""

    def tag(percent):
        made = bot.tags.create(name=f"{percent} in 100")
        sql(
            f"INSERT INTO subscribers_tagging (subscriber_id, tag_id) SELECT id, {made.pk} "
            f"FROM subscribers_subscriber WHERE (chat_id + 99) % 100 < {percent}"
        )
        return made

    def set_active_at(value):
        sql(f"UPDATE subscribers_subscriber SET active_at = {value}")
        sql("CLUSTER subscribers_subscriber USING subscribers_in_order")

    def plan(first_tags):
        sql("TRUNCATE broadcasts_delivery CASCADE")  # so that each run finds the same ledger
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

    set_active_at("NULL WHERE active_at IS NOT NULL")
    plan([])  # which warms the caches
    found = {"in one pass": [plan([]) for _ in range(repeats)]}
    plain = median(whole for _, whole in found["in one pass"])
    set_active_at("now() WHERE chat_id % 5 <> 2")
    for percent in (1, 80):
        first = tag(percent)
        found[f"with {percent}% first"] = [plan([first]) for _ in range(repeats)]
    for label, times in found.items():
        wholes = [whole for _, whole in times]
        yield figure(f"the first chunk, {label}", [1000 * first for first, _ in times], "ms")
        yield figure(f"planning, {label}", wholes, "s", most=60)
        if label != "in one pass":
            yield figure("  as a share", [100 * median(wholes) / plain], "%", most=125)


def _note_activity():
    # Two in five are left with no activity at all.
    sql(
        "UPDATE subscribers_subscriber s SET clicked_at = c.at, active_at = c.at FROM "
        "(SELECT subscriber_id, MAX(first_at) AS at FROM broadcasts_click GROUP BY 1) c "
        "WHERE c.subscriber_id = s.id AND s.chat_id % 5 > 1"
    )
    sql("VACUUM ANALYZE subscribers_subscriber")
