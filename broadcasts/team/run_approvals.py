"""Approval for a run that began without it, before it is resumed, retried or resent."""

from django.db import transaction
from django.db.models import QuerySet

from broadcasts.composing import digests, versions
from broadcasts.models import Approval, Run, Version
from broadcasts.sending import lifecycle
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def why_held(run: Run) -> str:
    """An approval that an edit of the draft has voided still counts for the run's own words."""
    if not is_subject(run) or given(run):
        return ""
    words = _("%(bot)s requires approval, and run %(id)d has none. Request it on the run's page.")
    if requests(run).filter(state=Approval.State.WAITING).exists():
        words = _("%(bot)s requires approval, and the request for run %(id)d is still waiting.")
    return words % {"bot": run.bot, "id": run.parent_id or run.pk}


def is_subject(run: Run) -> bool:
    """Whether the run needs an approval that it did not have when it began."""
    if not run.bot.requires_approval or run.kind == Run.Kind.RECALL:
        return False
    return not ((run.parent or run).passed_approval or run.campaign.built_in)


def requests(run: Run) -> QuerySet[Approval]:
    """The requests for what the run says, newest first."""
    return approvals.of(_version(run.parent or run))


def given(run: Run) -> Approval | None:
    return requests(run).filter(approvals.WAS_GIVEN).first()


def enforce(run: Run) -> None:
    if problem := why_held(run):
        raise Refusal(problem)


def enforce_for_waiting(runs: QuerySet[Run]) -> None:
    """Checks the rolling runs that the pause of a campaign or an automation has held back."""
    for run in runs.filter(ended_at=None, bot__requires_approval=True).order_by("pk"):
        if lifecycle.has_open_deliveries(run):
            enforce(run)


def request(run: Run, actor: Actor) -> Approval:
    """Asks approval for what the run says, whatever has become of its campaign's draft."""
    actor.require("broadcasts.control_run", run.bot)
    run = run.parent or run
    versions.prepare(run.campaign)
    with transaction.atomic():
        campaign, version = approvals.lock(run.campaign), _version(run)
        is_draft = versions.digest_of(campaign) == version.digest
        approval = approvals.request_version(version, actor, follows_draft=is_draft)
        approval.writers.add(*approvals.unapproved_correctors(run))
        return approval


def _version(run: Run) -> Version:
    """A corrected run's version has no digest, so it gets one that fits no other sending."""
    if (version := run.version).digest:
        return version
    return Version(
        campaign=run.campaign,
        message=version.message,
        audience=version.audience,
        rules=version.rules,
        digest=digests.digest([Run.Kind.SEND, run.pk, version.message]),
    )
