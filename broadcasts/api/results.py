"""What came of campaigns: a goal's figures, and the comparison over a period."""

from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.fields import BotName, Since, responses
from broadcasts.api.routing import Router
from broadcasts.reporting import comparison
from subscribers import clock
from subscribers.models import Bot

router = Router("results", tags=["Runs"])


class GoalOut(Schema):
    event: str
    people: int
    value: float
    people_after_click: int
    value_after_click: float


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


@router.get("/bots/{bot}/comparison", response=responses(list[Compared]))
def compare_campaigns(
    request: Request, bot: BotName, period: Query[Period]
) -> list[comparison.Line]:
    """Adds up each campaign's runs that started in the period."""
    bots = Bot.objects.filter(pk=find_bot(request, bot, "broadcasts.view_run").pk)
    until = period.until or clock.now()
    return comparison.between(bots, period.since or until - comparison.USUAL_PERIOD, until)
