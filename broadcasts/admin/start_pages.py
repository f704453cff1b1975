"""The confirmation pages that start a run: a broadcast or a recall."""

from dataclasses import dataclass, field
from datetime import datetime

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin import corrections, next_steps, previews
from broadcasts.admin.forms.campaigns import StartForm
from broadcasts.admin.frame.pages import Response, actor_of, confirm, ids_in_query, posted
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import amendment_checks, amendments, plans, runs, send_checks
from broadcasts.composing import digests, versions
from broadcasts.models import Campaign, Run, Schedule, Version
from broadcasts.monitoring import workers
from broadcasts.reporting import forecast
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import earlier_runs, firing, issues, occurrences, outlook, schedules
from broadcasts.scheduling.coming_times import Entry
from broadcasts.sending import audience_reads
from broadcasts.team import approvals, audience_wording
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Subscriber

# With more subscribers the page opens at once, and its figures and button follow.
MOST_COUNTED_AT_ONCE = 100_000


@dataclass
class Proposal:
    campaign: Campaign
    version: Version | None = None
    problem: str = ""
    lacks_approval: bool = False
    replaced_id: int | None = None  # of the schedule in whose place it goes now
    warnings: list[str] = field(default_factory=list)  # besides those that `describe` finds
    details: dict[str, object] = field(default_factory=dict)

    def describe(self, later: outlook.Outlook | None = None, data: Json | None = None) -> None:
        """`later` is the schedule that would send it. Without one it goes now."""
        try:
            if version := self.version:
                if later and later.first:
                    warnings = _check_for_later(version, later.first.starts_at, data)
                    expected = forecast.of(version, later.first.starts_at, _wall_time(later))
                else:
                    warnings, expected = send_checks.check(version), forecast.of(version)
                is_new_to_them = data or "list" in version.audience
                has_new_text = is_new_to_them or (later and later.schedule.needs_new_text)
                self.details = {
                    "forecast": expected,
                    "warnings": self.warnings + warnings + expected.warnings,
                    "previews": previews.of_version(version),
                    "audience": audience_wording.brief_of(version),
                    "last_run": None if has_new_text else earlier_runs.of(self.campaign).last(),
                    "lost_at": None if has_new_text else earlier_runs.lost_at(self.campaign),
                    "scheduled": [
                        entry
                        for entry in outlook.next_sendings(self.campaign, clock.now())
                        if entry.schedule.pk != (later.schedule.pk if later else self.replaced_id)
                    ],
                }
        except Refusal as problem:
            self.problem = str(problem)


def _check_for_later(version: Version, start: datetime, data: Json | None) -> list[str]:
    """The audience may be another by then, so what is wrong with today's only warns."""
    send_checks.check_start(version, start, data)
    try:
        return send_checks.check(version, data)
    except Refusal as problem:
        return [str(problem)]


def _wall_time(later: outlook.Outlook) -> str:
    if later.schedule.local_time and later.first and later.rule:
        return occurrences.wall_time(later.first.due_at, later.rule)
    return ""


def send(request: HttpRequest, campaigns: list[Campaign], published: bool = False) -> Response:
    actor = actor_of(request)
    proposals = [propose(campaign, published, actor) for campaign in campaigns]
    replaced = _replaced(request, campaigns[0])
    proposals[0].replaced_id = replaced.schedule.pk if replaced else None
    digest = _digest(proposals)
    lacks_approval = any(proposal.lacks_approval for proposal in proposals)
    form = start_form(request, digest, lacks_approval)

    @audience_reads.ahead([proposal.version for proposal in proposals])
    @transaction.atomic
    def perform() -> Response:
        keys = [form.key(campaign.pk) for campaign in campaigns]
        if not (started := list(Run.objects.filter(key__in=keys))):
            for campaign in campaigns:
                approvals.lock(campaign)
            require_unchanged(form, _digest(proposals))
            if replaced:
                _unschedule(replaced.schedule, actor)
            started = [_start(p, key, form, actor) for p, key in zip(proposals, keys, strict=True)]
        return redirect(address(started[0] if len(started) == 1 else Run))

    def context() -> dict[str, object]:
        if not request.headers.get("HX-Request") and _takes_long_to_count(campaigns):
            return {"counting": True}
        for proposal in proposals:
            proposal.describe()
        is_blocked = lacks_approval and not actor.may("broadcasts.bypass_approval")
        return {
            "proposals": proposals,
            "replaced": replaced.first if replaced else _slot(campaigns, actor),
            "blocked": is_blocked or any(proposal.problem for proposal in proposals),
            "no_worker": workers.none_running(),
        }

    subject = campaigns[0] if len(campaigns) == 1 else Campaign
    return confirm(request, subject, perform, form, "send", context, title=_("Ready to send?"))


def recall(request: HttpRequest, run: Run) -> Response:
    form = start_form(request)

    def perform() -> Response:
        child, is_new = amendments.recall(run, form.key(f"recall:{run.pk}"), actor_of(request))
        if is_new:
            messages.success(request, _("The recall has started."))
        return redirect(address(child))

    def context() -> dict[str, object]:
        amendment_checks.check_recall(run)
        return corrections.reach(run)

    return confirm(request, run, perform, form, "recall", context, title=_("Recall"))


def _replaced(request: HttpRequest, campaign: Campaign) -> outlook.Outlook | None:
    """The one-off schedule whose time was changed to now."""
    ids = ids_in_query(request, "instead")
    found = outlook.in_use(campaign, clock.now()) if ids else []
    return next((f for f in found if f.schedule.pk in ids and f.rule and f.rule.at), None)


def _slot(campaigns: list[Campaign], actor: Actor) -> Entry | None:
    """The slot ahead of which a single issue goes."""
    if len(campaigns) > 1 or not issues.waiting_as(campaigns[0], clock.now()):
        return None
    steps = next_steps.NextSteps(campaigns[0], actor)
    return steps.slot if steps.awaits_slot else None


def _unschedule(schedule: Schedule, actor: Actor) -> None:
    locked = firing.lock(schedule.pk)
    if not locked or locked.next_due_at != schedule.next_due_at:
        raise Refusal(_("Its schedule has just sent it, or has been changed. Look at it again."))
    schedules.delete(schedule, actor)


def _digest(proposals: list[Proposal]) -> str:
    """The digest also changes when a schedule comes to life or an issue's slot passes.

    The page must warn of either.
    """
    campaigns = [p.campaign for p in proposals]
    live = Schedule.objects.filter(campaign__in=campaigns)
    live_ids = list(live.exclude(next_due_at=None).order_by("pk").values_list("pk", flat=True))
    shown = [[p.version and p.version.digest, p.replaced_id] for p in proposals]
    waiting = issues.waiting(clock.now()).filter(campaign__in=campaigns)
    return digests.digest([shown, live_ids, sorted(waiting.values_list("pk", flat=True))])


def _takes_long_to_count(campaigns: list[Campaign]) -> bool:
    everyone = Subscriber.objects.filter(bot__in={campaign.bot_id for campaign in campaigns})
    return everyone[MOST_COUNTED_AT_ONCE:].exists()


def propose(campaign: Campaign, published: bool, actor: Actor) -> Proposal:
    try:
        version = (published and campaign.published) or versions.draft(campaign)
    except Refusal as problem:
        return Proposal(campaign, problem=str(problem))
    if missing_right := next_steps.why_not_by(version, actor):
        return Proposal(campaign, problem=missing_right)
    return Proposal(campaign, version, lacks_approval=approvals.is_missing(version))


def _start(proposal: Proposal, key: str, form: StartForm, actor: Actor) -> Run:
    if not proposal.version:
        raise Refusal(proposal.problem)
    reason = form.cleaned_data["bypass_reason"]
    plans.fulfil(proposal.campaign)
    return runs.start_run(proposal.version, key, actor, bypass_reason=reason)[0]


def start_form(request: HttpRequest, digest: str = "", lacks_approval: bool = False) -> StartForm:
    offers_bypass = lacks_approval and request.user.has_perm("broadcasts.bypass_approval")
    return StartForm(initial={"digest": digest}, offers_bypass=offers_bypass, **posted(request))


def require_unchanged(form: StartForm, digest: str) -> None:
    if form.cleaned_data["digest"] != digest:
        form.data = form.data.dict() | {"digest": digest}  # type: ignore[attr-defined]
        raise Refusal(_("The campaign was edited meanwhile. Read it again before you send it."))
