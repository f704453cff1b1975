"""A run's A/B test, its control group, and the goals that it reached."""

from datetime import datetime

from ninja import Schema
from pydantic import Field

from broadcasts.api.access import Request, find_run
from broadcasts.api.fields import responses
from broadcasts.api.results import GoalOut
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.control import comparisons, schemas
from broadcasts.features.experiments import ab_tests
from broadcasts.reporting import goals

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


class Results(Schema):
    test: AbTestOut | None
    goals: list[GoalOut]
    control: schemas.ControlOut | None


@router.get("/runs/{run_id}/results", response=responses(Results))
def get_results(request: Request, run_id: int) -> Json:
    """A run's A/B test, goal and control group. Unlike the report, this reads the whole run."""
    run = find_run(request, run_id, "broadcasts.view_run")
    test, reached = ab_tests.of(run), goals.of_run(run)
    compared = comparisons.of_run(run)
    return {
        "test": test and test.as_json(),
        "goals": [tally.as_json() for tally in reached],
        "control": compared and schemas.as_json(compared),
    }
