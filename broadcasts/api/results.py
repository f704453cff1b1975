"""What came of campaigns: A/B tests, goals, and the comparison over a period."""

from datetime import datetime

from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find_bot, find_run
from broadcasts.api.fields import BotName, Since, answers
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.experiments import ab_tests
from broadcasts.reporting import comparison, goals
from subscribers import clock
from subscribers.models import Bot

router = Router("results", tags=["Runs"])


class ArmOut(Schema):
    number: int
    people: int = Field(description="Those in the test who have it")
    clicks: int = Field(description="Like answers and goal, it counts people")
    answers: int
    goal: int
    unsubscribes: int
    blocks: int
    rate: float = Field(description="By the test's measure, from 0 to 1")
    interval: list[float] = Field(description="Of the rate, at 95% confidence")


class AbTestOut(Schema):
    share: int
    hours: float
    by: str
    measure: str = Field(description="`by`, or else what there is to count")
    ends_at: datetime | None = Field(description="Null until the test's share has been sent")
    winner: int | None
    won_by: str = Field(description="staff, result or default")
    could_be_chance: bool
    arms: list[ArmOut]


class GoalOut(Schema):
    event: str
    people: int
    value: float
    people_after_click: int
    value_after_click: float


class Results(Schema):
    test: AbTestOut | None
    goals: list[GoalOut]


class Period(Schema):
    since: Since | None = Field(None, description="30 days before `until`, unless given")
    until: Since | None = Field(None, description="Now, unless given")


class Compared(Schema):
    campaign_id: int = Field(alias="campaign.pk")
    name: str = Field(alias="campaign.name")
    reached: int
    clicked: int
    answered: int
    goals: int
    value: float
    unsubscribes: int
    blocks: int


@router.get("/runs/{run_id}/results", response=answers(Results))
def get_results(request: Request, run_id: int) -> Json:
    """Its A/B test and its goal. Apart from the report, since it reads the whole run."""
    run = find_run(request, run_id, "broadcasts.view_run")
    test, reached = ab_tests.of(run), goals.of_run(run)
    return {"test": test and test.as_json(), "goals": [tally.as_json() for tally in reached]}


@router.get("/bots/{bot}/comparison", response=answers(list[Compared]))
def compare_campaigns(
    request: Request, bot: BotName, period: Query[Period]
) -> list[comparison.Line]:
    """Adds up each campaign's runs that started in the period."""
    bots = Bot.objects.filter(pk=find_bot(request, bot, "broadcasts.view_run").pk)
    until = period.until or clock.now()
    return comparison.between(bots, period.since or until - comparison.USUAL_PERIOD, until)
