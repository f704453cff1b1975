"""Requests, decisions, amendments and schedules, each made several times at once."""

from functools import partial
from zoneinfo import ZoneInfo

import pytest

from broadcasts import amendments
from broadcasts.composing import versions
from broadcasts.models import Approval, AuditEntry, Campaign, Run, Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import approvals
from broadcasts.team.actors import OPERATOR, Actor
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness.at_once import at_once
from tests.harness.data import make_campaign, make_staff, send

DAILY = Rule(ZoneInfo("UTC"), cron="0 9 * * *")


def test_eight_recalls_make_one_run_and_no_correction_runs_beside_it(bot):
    run = send(bot)
    Campaign.objects.update(text="New")
    version = versions.draft(Campaign.objects.get())
    recalls = [partial(amendments.recall, Run.objects.get(), key, OPERATOR) for key in "abcdefgh"]
    fixes = [partial(amendments.correct, Run.objects.get(), version, k, OPERATOR) for k in "xyz"]

    at_once(*recalls, *fixes)

    recall, corrections = run.children.get(kind="recall"), run.children.filter(kind="correct")
    assert corrections.count() <= 1
    assert not corrections.filter(pk__gt=recall.pk) and not corrections.filter(state="sending")


def test_one_request_is_made_and_one_decision_counts(bot):
    campaign, asker = make_campaign(bot), Actor(Route.ADMIN, make_staff())
    at_once(*[partial(approvals.request, campaign, asker)] * 4)
    decider = Actor(Route.ADMIN, make_staff())

    at_once(
        *(
            partial(approvals.decide, Approval.objects.get(), decider, n % 2, "Why")
            for n in range(4)
        )
    )

    decision = AuditEntry.objects.get(action__in=("approve", "reject"))
    assert Approval.objects.get().state.startswith(decision.action)


def test_a_schedule_is_added_once_and_stays_deleted(bot):
    make_campaign(bot)
    new = [Schedule(campaign=Campaign.objects.get()) for _ in range(4)]
    at_once(*(partial(schedules.add_unless_present, row, DAILY, OPERATOR) for row in new))
    stale = Schedule.objects.get()

    at_once(*(partial(schedules.delete, Schedule.objects.get(), OPERATOR) for _ in range(4)))

    assert AuditEntry.objects.filter(detail__startswith="Deleted").count() == 1
    with pytest.raises(Refusal, match="has been deleted"):
        schedules.save(stale, DAILY, OPERATOR)
