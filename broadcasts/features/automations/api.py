from datetime import datetime

from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find, find_bot
from broadcasts.api.draft_shapes import GoalIn
from broadcasts.api.fields import BotName, Cursor, Input, Line, responses
from broadcasts.api.people import Named, PersonCursor, find_person
from broadcasts.api.results import GoalOut
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.automations import actions, dates, schemas
from broadcasts.features.automations import figures as automation_figures
from broadcasts.features.automations.schemas import AutomationIn
from broadcasts.features.control import comparisons
from broadcasts.features.control import schemas as control_schemas
from broadcasts.features.control.schemas import ControlOut
from broadcasts.models import Automation, Enrolment

router = Router("automations", tags=["Automations"])
_VIEW = "broadcasts.view_automation"
_ALL, _ONE = "/bots/{bot}/automations", "/automations/{automation_id}"


class AutomationOut(Schema):
    """An automation can be changed and sent back with PUT."""

    id: int
    name: str
    active: bool
    trigger: Json
    repeats: bool
    ending: Json
    goal: GoalIn
    control: int
    steps: list[Json]


class AutomationPage(Schema):
    items: list[AutomationOut]
    next: int | None


class StepFigures(Schema):
    id: int
    problem: str = Field(description="Why people must wait at it")
    waiting: int
    left: int = Field(description="Their unsent messages are not among `skipped` or `failed`")
    sent: int
    failed: int
    skipped: int
    unknown: int
    clicked: int
    answered: int = Field(description="How many answers an ask step has stored")


class AutomationReport(Schema):
    goals: list[GoalOut] = []
    control: ControlOut | None
    earlier_controls: list[ControlOut] = Field(description="From before its share or goal changed")
    entered: int
    inside: int
    finished: int
    left: int
    unreadable_dates: int = Field(description="Active subscribers whose attribute is not a date")
    steps: list[StepFigures]


class EnrolmentOut(Schema):
    id: int
    chat_id: int = Field(alias="subscriber.chat_id")
    external_id: str | None = Field(alias="subscriber.external_id")
    step_id: int
    started_at: datetime
    due_at: datetime | None
    ending: str = Field(description="Empty while they are in it")
    ended_at: datetime | None


class EnrolmentPage(Schema):
    items: list[EnrolmentOut]
    next: int | None


class EnrolmentCursor(PersonCursor):
    pass


class PersonToTakeOut(Named):
    pass


class SegmentToEnrol(Input):
    segment: Line = Field(description="Its name", examples=["Regulars"])


@router.post(_ALL, response=responses(AutomationOut, 201))
def create_automation(request: Request, bot: BotName, body: AutomationIn) -> Status[Json]:
    automation = Automation(bot=find_bot(request, bot, "broadcasts.add_automation"))
    return Status(201, schemas.store(body, automation, request.auth))


@router.get(_ALL, response=responses(AutomationPage))
def list_automations(request: Request, bot: BotName, cursor: Query[Cursor]) -> Json:
    page = cursor.page(find_bot(request, bot, _VIEW).automations.filter(deleted=False))
    return page | {"items": list(map(schemas.as_json, page["items"]))}


@router.get(_ONE, response=responses(AutomationOut))
def get_automation(request: Request, automation_id: int) -> Json:
    return schemas.as_json(_find(request, automation_id, _VIEW))


@router.put(_ONE, response=responses(AutomationOut))
def replace_automation(request: Request, automation_id: int, body: AutomationIn) -> Json:
    """A step keeps its people if it has its `id`, or else if it does what a stored one did."""
    automation = _find(request, automation_id, actions.CHANGE)
    return schemas.store(body, automation, request.auth)


@router.delete(_ONE, response=responses(None, 204))
def delete_automation(request: Request, automation_id: int) -> Status[None]:
    actions.delete(_find(request, automation_id, "broadcasts.delete_automation"), request.auth)
    return Status(204, None)


@router.get(_ONE + "/report", response=responses(AutomationReport))
def report_on_automation(request: Request, automation_id: int) -> Json:
    automation = _find(request, automation_id, _VIEW)
    report = automation_figures.Report(automation)
    whole = {name: getattr(report, name) for name in ("entered", "inside", "finished", "left")}
    whole["unreadable_dates"] = dates.unreadable(automation).people
    whole["goals"] = [tally.as_json() for tally in report.goals]
    compared = list(map(control_schemas.as_json, comparisons.of_automation(automation)))
    whole |= {"control": compared[0] if compared else None, "earlier_controls": compared[1:]}
    return whole | {"steps": list(map(_of_step, report.steps))}


@router.get(_ONE + "/enrolments", response=responses(EnrolmentPage))
def list_enrolments(request: Request, automation_id: int, cursor: Query[EnrolmentCursor]) -> Json:
    automation = _find(request, automation_id, "broadcasts.view_enrolment")
    rows = Enrolment.objects.filter(step__in=automation.steps.all()).select_related("subscriber")
    if (people := cursor.people(automation.bot)) is not None:
        rows = rows.filter(subscriber__in=people)
    return cursor.page(rows)


@router.post(_ONE + "/enrol", response=responses(None, 204))
def enrol_segment(request: Request, automation_id: int, body: SegmentToEnrol) -> Status[None]:
    """Starts it for a segment's active subscribers, in the background."""
    automation = _find(request, automation_id, actions.CHANGE)
    segment = find(automation.bot.segments.all(), "segment", name=body.segment)
    actions.enrol_segment(automation, segment, request.auth)
    return Status(204, None)


@router.post(_ONE + "/take-out", response=responses(None, 204))
def take_out(request: Request, automation_id: int, body: PersonToTakeOut) -> Status[None]:
    """The call also succeeds if the person is not in the automation."""
    automation = _find(request, automation_id, actions.CHANGE)
    person = find_person(automation.bot, body.chat_id, body.external_id)
    for enrolment in person.enrolments.filter(Enrolment.IS_OPEN, automation=automation):
        actions.take_out(enrolment, request.auth)
    return Status(204, None)


def _of_step(figures: automation_figures.Figures) -> Json:
    own = {name: getattr(figures, name) for name in ("problem", "waiting", "left", "clicked")}
    states = ("sent", "failed", "skipped", "unknown")
    own |= {"id": figures.step.pk, "answered": figures.step.answered}
    return own | {state: figures.deliveries[state] for state in states}


def _find(request: Request, automation_id: int, permission: str) -> Automation:
    theirs = Automation.objects.filter(bot__in=request.auth.bots(), deleted=False)
    automation = find(theirs.select_related("bot"), "automation_id", pk=automation_id)
    request.auth.require(permission, automation.bot)
    return automation
