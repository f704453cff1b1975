"""Runs that began before their bot required approval: where each stands, and what it has left."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from django.db.models import F, Q

from broadcasts.models import Approval, Delivery, Run
from broadcasts.reporting import retries
from broadcasts.reporting.summary import Summary
from broadcasts.sending import lifecycle
from broadcasts.team import approvals, run_approvals
from subscribers import clock

_MOST_SHOWN = 5
_State = Delivery.State


class Clearance(NamedTuple):
    """Where the approval stands that a run needs to go on."""

    is_given: bool
    approval: Approval | None  # the one that was given, or else the last request
    not_approvable: str = ""

    @property
    def can_request(self) -> bool:
        is_waiting = self.approval and self.approval.state == Approval.State.WAITING
        return not (self.is_given or is_waiting or self.not_approvable)


class Remainder(NamedTuple):
    run: Run
    sent: int
    open: int
    failed: int
    unknown: int


def clearance(run: Run, summary: Summary) -> Clearance | None:
    """None if approval makes no difference to the run."""
    if not run_approvals.is_subject(run) or not _could_go_on(run, summary):
        return None
    if given := run_approvals.given(run):
        return Clearance(True, given)
    last = run_approvals.requests(run).first()
    return Clearance(False, last, approvals.why_not_approvable(run.version))


def continued_by(approval: Approval) -> list[Remainder]:
    """The runs that it lets go on, wherever it was requested. The open ones come first."""
    return [] if approval.run_id else list(islice(_remainders(approval), _MOST_SHOWN))


def _remainders(approval: Approval) -> Iterator[Remainder]:
    version = approval.version
    runs = version.campaign.runs.filter(
        Q(version__digest__in=(version.digest, "")) | Q(kind=Run.Kind.CORRECT), cleaned=False
    )
    for run in runs.order_by(F("ended_at").desc(nulls_first=True), "-pk"):
        if run_approvals.is_subject(run) and run_approvals.requests(run).contains(approval):
            summary = Summary(run)
            if _could_go_on(run, summary):
                counts = summary.counts
                sent, failed = counts[_State.SENT], counts[_State.FAILED]
                yield Remainder(run, sent, summary.open, failed, counts[_State.UNKNOWN])


def _could_go_on(run: Run, summary: Summary) -> bool:
    # A rolling run may be held by the pause of its campaign or its automation.
    if run.state == Run.State.PAUSED or (run.is_rolling and summary.open > 0):
        return True
    if run.cleaned or lifecycle.is_withdrawn(run) or lifecycle.is_expired(run, clock.now()):
        return False
    return summary.counts[_State.UNKNOWN] > 0 or retries.could_help(run, summary)
