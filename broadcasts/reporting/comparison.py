"""Campaigns side by side, over the runs that started in a period."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, QuerySet, Sum

from broadcasts.models import Answer, Campaign, Click, GoalCredit, Run
from broadcasts.reporting import clicks, goals
from subscribers.models import Bot

USUAL_PERIOD = timedelta(days=30)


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

    clicked = Click.objects.filter(link__run__in=runs).values_list(
        "link__run__campaign", "link__run"
    )
    for campaign_id, _run, people in clicked.annotate(people=clicks.count_people()):
        lines[campaign_id].clicked += people
    given = Answer.objects.filter(Answer.IS_STANDING, run__in=runs).values_list("run__campaign")
    for campaign_id, people in given.annotate(Count("delivery", distinct=True)):
        lines[campaign_id].answered = people
    credits = GoalCredit.objects.filter(run__in=runs).values_list("run__campaign", "run")
    counted = credits.annotate(
        people=Count(goals.PERSON, distinct=True), total=Sum("value", default=0)
    )
    for campaign_id, _run, people, value in counted:
        lines[campaign_id].goals += people
        lines[campaign_id].value += value
    return sorted(lines.values(), key=lambda line: (-line.reached, line.campaign.pk))
