"""Lists a newsletter's slots, and fills or empties one."""

from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from ninja import Query, Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find_campaign
from broadcasts.api.campaigns import CampaignOut
from broadcasts.api.draft_shapes import Moment
from broadcasts.api.errors import blaming
from broadcasts.api.fields import Input, responses
from broadcasts.api.routing import Router
from broadcasts.api.schedules import find_schedule
from broadcasts.features.newsletters import slots
from broadcasts.models import Campaign
from broadcasts.scheduling import outlook
from broadcasts.scheduling.coming_times import Entry
from subscribers import clock

router = Router("newsletters", tags=["Schedules"])
_VIEW = "broadcasts.view_schedule"

State = Literal["empty", "draft", "ready", "sent", "skipped"]


class Slot(Schema):
    at: datetime
    state: State = Field(description="Only an issue that is `ready` goes out")
    campaign_id: int | None = Field(description="Its issue")
    problem: str = Field(description="Why it will not send, as things stand")


class Slots(Schema):
    items: list[Slot]


class SlotQuery(Schema):
    limit: int = Field(10, ge=1, le=100)


class IssueIn(Input):
    at: Moment = Field(
        description="The time of one of the schedule's slots", examples=["2040-03-02T08:00:00Z"]
    )


@router.get("/schedules/{schedule_id}/slots", response=responses(Slots))
def list_slots(request: Request, schedule_id: int, query: Query[SlotQuery]) -> Slots:
    """The coming times of a schedule that needs a new text each time."""
    (found,) = outlook.of([find_schedule(request, schedule_id, _VIEW)], clock.now())
    entries = found.entries() if found.schedule.needs_new_text else ()
    return Slots(items=list(map(_slot, islice(entries, query.limit))))


@router.post("/schedules/{schedule_id}/issues", response=responses(CampaignOut, 200, 201))
def write_issue(request: Request, schedule_id: int, body: IssueIn) -> Status[Campaign]:
    """Gives a campaign to change and publish. A slot that has one gives that, with 200."""
    schedule = find_schedule(request, schedule_id, _VIEW)
    with blaming("at"):
        issue, is_new = slots.write(schedule, body.at.astimezone(UTC), request.auth)
    return Status(201 if is_new else 200, issue.campaign)


@router.delete("/campaigns/{campaign_id}/slot", response=responses(None, 204))
def take_out(request: Request, campaign_id: int) -> Status[None]:
    """Takes an issue out of its slot. It stays as an ordinary draft."""
    slots.take_out(find_campaign(request, campaign_id, "broadcasts.change_campaign"), request.auth)
    return Status(204, None)


def _slot(entry: Entry) -> Slot:
    campaign_id = entry.issue.campaign_id if entry.issue else None
    return Slot(
        at=entry.due_at, state=_state(entry), campaign_id=campaign_id, problem=entry.obstacle
    )


def _state(entry: Entry) -> State:
    if entry.is_skipped:
        return "skipped"
    if entry.is_sent:
        return "sent"
    if not entry.issue:
        return "empty"
    return "draft" if entry.is_empty else "ready"
