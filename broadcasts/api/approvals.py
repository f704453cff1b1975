"""Reads and decides requests for approval. A key decides in the name of whoever made it."""

from django.db.models import QuerySet
from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find, find_run
from broadcasts.api.fields import NO_NUL, Cursor, Input, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import amendments
from broadcasts.models import Approval
from broadcasts.reporting import held_runs
from broadcasts.team import approvals, review, run_approvals
from broadcasts.team.actors import MissingRight

router = Router("approvals", tags=["Approvals"])
_VIEW, _APPROVE = "broadcasts.view_campaign", "broadcasts.approve_campaign"
_ONE = "/approvals/{approval_id}"


class ApprovalOut(Schema):
    id: int
    campaign_id: int = Field(alias="version.campaign_id")
    run_id: int | None = Field(description="The run to be corrected, if it is for a correction")
    state: Approval.State
    requested_by: str = Field(alias="requested_by_name")
    decided_by: str = Field(alias="decided_by_name")
    comment: str


class ApprovalPage(Schema):
    items: list[ApprovalOut]
    next: int | None


class ApprovalCursor(Cursor):
    state: Approval.State | None = None


class ChangeOut(Schema):
    name: str
    old: str
    new: str


class RemainderOut(Schema):
    run_id: int = Field(alias="run.pk")
    sent: int
    open: int
    failed: int
    unknown: int


class ReviewOut(Schema):
    approval: ApprovalOut
    parts: dict[str, str] = Field(description="Each text, the audience and the options, in words")
    changes: list[ChangeOut] = Field(description="Since the last approval, or against the run")
    data_note: str = Field(description="Says so if a program, a hook or a feed gives some words")
    continues: list[RemainderOut] = Field(description="Up to five runs that it lets go on")


class Decision(Input):
    approve: bool = Field(examples=[True])
    comment: str = Field("", max_length=2000, pattern=NO_NUL, description="Needed to reject")


@router.post("/runs/{run_id}/request-approval", response=responses(ApprovalOut))
def request_approval_of_correction(request: Request, run_id: int) -> Approval:
    """Asks to correct this run with what its campaign says now. A repeat asks no second time."""
    run = find_run(request, run_id, "broadcasts.correct_run")
    return amendments.request_approval(run, request.auth)


@router.post("/runs/{run_id}/request-approval-to-continue", response=responses(ApprovalOut))
def request_approval_to_continue(request: Request, run_id: int) -> Approval:
    """For a run from before approval was required, so that it can be resumed, retried or resent."""
    return run_approvals.request(find_run(request, run_id, "broadcasts.control_run"), request.auth)


@router.get("/approvals", response=responses(ApprovalPage))
def list_approvals(request: Request, cursor: Query[ApprovalCursor]) -> Json:
    if not request.auth.may(_VIEW):
        raise MissingRight(_VIEW)
    rows = _theirs(request)
    return cursor.page(rows.filter(state=cursor.state) if cursor.state else rows)


@router.get(_ONE, response=responses(ReviewOut))
def get_approval(request: Request, approval_id: int) -> Json:
    approval = _find(request, approval_id, _VIEW)
    found = review.of(approval)
    return {
        "approval": approval,
        "parts": found.parts,
        "changes": found.changes,
        "data_note": found.data_note,
        "continues": held_runs.continued_by(approval),
    }


@router.post(_ONE + "/decide", response=responses(ApprovalOut))
def decide(request: Request, approval_id: int, body: Decision) -> Approval:
    approval = _find(request, approval_id, _APPROVE)
    approvals.decide(approval, request.auth, body.approve, body.comment)
    approval.refresh_from_db()
    return approval


def _theirs(request: Request) -> QuerySet[Approval]:
    rows = Approval.objects.filter(version__campaign__bot__in=request.auth.bots())
    return rows.select_related("version")


def _find(request: Request, pk: int, permission: str) -> Approval:
    approval = find(_theirs(request), "approval_id", pk=pk)
    request.auth.require(permission, approval.version.campaign.bot)
    return approval
