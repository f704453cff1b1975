"""Campaigns side by side, over the runs that started in a period."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, QuerySet, Sum

from broadcasts.models import Answer, Campaign, Click, GoalCredit, Run
from broadcasts.reporting import clicks, goals
from subscribers.models import Bot

USUAL_PERIOD = timedelta(days=30)


@dataclass
class Responses:
    """How many people responded to one run in each way, and the value of their goals."""

    clicked: int = 0
    answered: int = 0
    goals: int = 0
    value: Decimal = Decimal(0)


@dataclass
class Line:
    """Someone counts once in each run, so that every figure can be set against `reached`."""

    campaign: Campaign
    reached: int
    unsubscribes: int
    blocks: int
    clicked: int = 0
    answered: int = 0
    goals: int = 0
    value: Decimal = Decimal(0)


def between(bots: QuerySet[Bot], since: datetime, until: datetime) -> list[Line]:
    """The campaigns that reached the most come first."""
    runs = Run.objects.filter(
        bot__in=bots, kind=Run.Kind.SEND, started_at__gte=since, started_at__lt=until
    )
    campaigns = Campaign.objects.filter(runs__in=runs).select_related("bot", "automation")
    totals = campaigns.annotate(
        sent=Sum("runs__sent"), left=Sum("runs__unsubscribes"), blocked=Sum("runs__blocks")
    )
    lines = {each.pk: Line(each, each.sent, each.left, each.blocked) for each in totals}
    runs = runs.filter(campaign__in=list(lines))
    by_run = responses(runs)
    for run_id, campaign_id in runs.values_list("pk", "campaign"):
        line, found = lines[campaign_id], by_run[run_id]
        line.clicked += found.clicked
        line.answered += found.answered
        line.goals += found.goals
        line.value += found.value
    return sorted(lines.values(), key=lambda line: (-line.reached, line.campaign.pk))


def responses(runs: QuerySet[Run]) -> defaultdict[int, Responses]:
    """By the runs' ids."""
    found: defaultdict[int, Responses] = defaultdict(Responses)
    clicked = Click.objects.filter(link__run__in=runs).values_list("link__run")
    for run_id, people in clicked.annotate(people=clicks.count_people()):
        found[run_id].clicked = people
    given = Answer.objects.filter(Answer.IS_STANDING, run__in=runs).values_list("run")
    for run_id, people in given.annotate(Count("delivery", distinct=True)):
        found[run_id].answered = people
    credits = GoalCredit.objects.filter(run__in=runs).values_list("run")
    counted = credits.annotate(
        people=Count(goals.PERSON, distinct=True), total=Sum("value", default=0)
    )
    for run_id, people, value in counted:
        found[run_id].goals, found[run_id].value = people, value
    return found
