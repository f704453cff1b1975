"""The demo's campaign with a control group. Its readers respond well enough for a clear result."""

import random
from datetime import datetime, timedelta
from decimal import Decimal

from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.features.control import goal_records
from broadcasts.models import Delivery, Run
from broadcasts.reporting import goals
from broadcasts.sending import control_groups, planning, progress
from subscribers import event_names, keys
from subscribers.models import Bot, Route

_TEXT = "<b>Signed copies</b> ✍️\n\nOrder A Sample Novel this week, and its author signs it for you."
_GOAL = "preorder"
_ONE_BUYER_IN = {Delivery.State.SENT: 6, Delivery.State.SKIPPED: 20}


def add(bot: Bot, dice: random.Random, now: datetime) -> None:
    event_names.register(bot, _GOAL)
    campaign = bot.campaigns.create_with_text(
        _TEXT, name="Signed copies", goal_event=_GOAL, control=30
    )
    start = now - timedelta(days=9)
    run = runs.unsaved(versions.store(versions.draft(campaign)), start)
    run.key, run.route = "sample:control", Route.ADMIN
    run.plan_end = bot.subscribers.filter(joined_at__lt=start).latest("pk").pk
    run.holdout = control_groups.holdout_for(run)
    run.save()
    planning.complete(run)

    run.refresh_from_db()
    run.deliveries.update(due_at=start, at=start)
    run.sent = run.deliveries.filter(state=Delivery.State.PENDING).update(
        state=Delivery.State.SENT, version=run.version, attempts=1
    )
    run.state, run.ended_at = Run.State.FINISHED, start + timedelta(seconds=run.sent / bot.rate)
    run.timeline = [
        (start.timestamp(), 0, "sending"),
        (run.ended_at.timestamp(), run.sent, "sending"),
    ]
    run.totals = progress.count_ledger(run)
    run.save()

    for state, step in _ONE_BUYER_IN.items():
        people = bot.subscribers.filter(deliveries__run=run, deliveries__state=state)
        for person in list(people.order_by("pk"))[::step]:
            order = person.activity.create(
                bot=bot,
                name=_GOAL,
                value=Decimal(dice.choice((24, 24, 24, 48))),
                at=start + timedelta(hours=dice.triangular(0.1, 100, 1)),
                key_digest=keys.keyed_hash(f"sample:{_GOAL}:{person.pk}"),
            )
            goals.credit([order])
            goal_records.record([order])
