"""Each campaign's state and last result, for their list. A page of them takes a few queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet, Sum, TextChoices
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from broadcasts.campaigns import unused_changes
from broadcasts.models import Approval, Campaign, Issue, Run, Schedule
from broadcasts.reporting import run_status
from broadcasts.reporting.summary import Summary
from broadcasts.scheduling import beat_rows, issues, outlook
from broadcasts.scheduling.outlook import Outlook
from subscribers import clock

Badge = tuple[str, str]  # its kind and its words


class Stage(TextChoices):
    """The groups of states by which the list is filtered."""

    DRAFT = "draft", gettext_lazy("Draft")
    PLANNED = "planned", gettext_lazy("Planned")
    WAITING = "waiting", gettext_lazy("Waiting for approval")
    SCHEDULED = "scheduled", gettext_lazy("Scheduled")
    SENDING = "sending", gettext_lazy("Sending")
    SENT = "sent", gettext_lazy("Sent")
    PATTERN = "pattern", gettext_lazy("Pattern for a newsletter")
    DIRECT = "direct", gettext_lazy("Sent by a program")


@dataclass
class State:
    campaign: Campaign
    runs: list[Run] = field(default_factory=list)  # the open ones and the last, oldest first
    schedules: list[Outlook] = field(default_factory=list)
    issue: Issue | None = None  # while it waits for its slot
    approval: Approval | None = None  # the latest
    direct: tuple[int, int] | None = None  # how many direct messages were sent, and of how many

    @property
    def last_run(self) -> Run | None:
        return self.runs[-1] if self.runs else None

    @property
    def sent_at(self) -> datetime | None:
        times = [self.last_run.started_at if self.last_run else None, self.campaign.lost_run_at]
        return max(filter(None, times), default=None)

    @property
    def badge(self) -> Badge:
        if self.campaign.archived and self.stage != Stage.SENDING:
            return "archived", _("Archived")
        return self._standing()[1]

    @property
    def stage(self) -> Stage:
        return self._standing()[0]

    def _standing(self) -> tuple[Stage, Badge]:
        """What is going on comes first, then what is to come, and then what is over."""
        if going := next((run for run in self.runs if not run.ended_at), None):
            return Stage.SENDING, run_status.of(going)[:2]
        if self.approval and self.approval.state == Approval.State.WAITING:
            return Stage.WAITING, ("waiting", _("Waiting for approval"))
        if badge := self._of_direct_messages():
            return Stage.DIRECT, badge
        if badge := self._of_schedules():
            return Stage.SCHEDULED, badge
        if any(found.schedule.needs_new_text for found in self.schedules):
            return Stage.PATTERN, ("draft", str(Stage.PATTERN.label))
        if self.campaign.planned_at or (self.issue and not self.last_run):
            return Stage.PLANNED, self._of_decision() or ("draft", _("Planned"))
        if badge := self._of_decision():
            return Stage.DRAFT, badge
        return Stage.SENT if self.sent_at else Stage.DRAFT, self._of_last_run()

    def _of_direct_messages(self) -> Badge | None:
        if self.campaign.direct_paused:
            return "paused", _("Paused")
        if self.campaign.published_id and (self.direct or self.campaign.service):
            return "active", str(Stage.DIRECT.label)
        return None

    def _of_schedules(self) -> Badge | None:
        kinds = {found.state[0] for found in self.schedules if not found.schedule.needs_new_text}
        if self.issue and self.issue.is_ready and not self.last_run:
            kinds.add(_state_of_slot(self.issue))
        badges = {
            "failed": ("failed", _("Cannot send")),
            "active": ("working", _("Scheduled")),
            "paused": ("paused", _("Schedule paused")),
        }
        return next((badge for kind, badge in badges.items() if kind in kinds), None)

    def _of_decision(self) -> Badge | None:
        approval = self.approval
        if not approval or approval.state not in (Approval.State.APPROVED, Approval.State.REJECTED):
            return None
        if self.sent_at and self.sent_at > approval.requested_at:
            return None
        return approval.state, approval.get_state_display()

    def _of_last_run(self) -> Badge:
        if not (run := self.last_run) or run.started_at != self.sent_at:
            return ("sent", _("Sent")) if self.sent_at else ("draft", _("Draft"))
        found = run_status.of(run)
        return ("sent", _("Sent")) if found.value == Run.State.FINISHED else found[:2]


def of(campaigns: Sequence[Campaign]) -> dict[int, State]:
    """The campaigns' states, by each campaign's id."""
    states = {campaign.pk: State(campaign) for campaign in campaigns}
    rolling = Run.objects.rolling().filter(campaign__in=campaigns).values_list("campaign")
    for campaign_id, sent, total in rolling.annotate(Sum("sent"), Sum("recipients")).order_by():
        states[campaign_id].direct = (sent, total)

    sends = Run.objects.broadcasts().filter(campaign__in=campaigns, parent=None)
    last = sends.values("campaign").annotate(last=Max("pk")).values("last")
    shown = sends.filter(Q(pk__in=last) | Q(ended_at=None)).defer("timeline").order_by("pk")
    for run in run_status.for_list(shown):
        states[run.campaign_id].runs.append(run)

    in_use = _schedules_in_use().filter(campaign__in=campaigns)
    for found in outlook.of(beat_rows.with_rows(in_use), clock.now()):
        states[found.schedule.campaign_id].schedules.append(found)

    for issue in issues.waiting(clock.now()).filter(campaign__in=campaigns):
        states[issue.campaign_id].issue = issue

    requests = Approval.objects.filter(version__campaign__in=campaigns, run=None)
    latest = requests.values("version__campaign").annotate(last=Max("pk")).values("last")
    needed = requests.filter(pk__in=latest, version__campaign__bot__requires_approval=True)
    for approval in needed.select_related("version"):
        states[approval.version.campaign_id].approval = approval
    return states


def in_stage(campaigns: QuerySet[Campaign], stage: Stage) -> QuerySet[Campaign]:
    """Of thousands, nearly all are at rest, and those are sent or drafts by their runs alone."""
    sends = Run.objects.broadcasts().filter(parent=None)
    states = of(list(campaigns.filter(_may_have_plans())))
    found = Q(pk__in=[pk for pk, state in states.items() if state.stage == stage])
    if stage in (Stage.SENT, Stage.DRAFT):
        was_sent = Q(Exists(sends.filter(campaign=OuterRef("pk"))))
        found |= ~Q(pk__in=states) & (was_sent if stage == Stage.SENT else ~was_sent)
    return campaigns.filter(found)


def _may_have_plans() -> Q:
    """Every campaign of which `State` could find more to say than its last run."""
    later_runs = Run.objects.broadcasts().filter(
        campaign=OuterRef("version__campaign"), parent=None, started_at__gt=OuterRef("requested_at")
    )
    requests = Approval.objects.filter(Q(state=Approval.State.WAITING) | ~Exists(later_runs))
    return (
        Q(planned_at__isnull=False)
        | Q(lost_run_at__isnull=False)
        | Q(direct_paused=True)
        | Q(published__isnull=False, service=True)
        | Q(Exists(Run.objects.rolling().filter(campaign=OuterRef("pk"))))
        | Q(pk__in=Run.objects.filter(ended_at=None).values("campaign"))
        | Q(pk__in=_schedules_in_use().values("campaign"))
        | Q(pk__in=issues.waiting(clock.now()).values("campaign"))
        | Q(pk__in=requests.values("version__campaign"))
    )


def _schedules_in_use() -> QuerySet[Schedule]:
    return Schedule.objects.exclude(next_due_at=None, paused=False)


def _state_of_slot(issue: Issue) -> str:
    """As the kind of a schedule's badge."""
    _found, slot = outlook.of_issue(issue, clock.now())
    if not slot or slot.is_skipped:
        return "over"
    return "paused" if slot.schedule.paused else "failed" if slot.obstacle else "active"


def with_unused_changes(states: dict[int, State]) -> set[int]:
    """The ids of those whose draft differs from what something is still going to send."""
    in_use = {pk for pk, state in states.items() if state.schedules or state.direct or state.issue}
    otherwise = Q(hook__isnull=False) | Q(steps__removed=False) | Q(service=True)
    in_use.update(Campaign.objects.filter(otherwise, pk__in=states).values_list("pk", flat=True))
    return unused_changes.among(in_use)


def approved_in_vain(given: QuerySet[Approval]) -> list[Approval]:
    """Those whose campaign nobody has sent, scheduled or put to another use since."""
    sent = Run.objects.filter(
        Q(version__digest=OuterRef("version__digest")) | Q(started_at__gt=OuterRef("requested_at")),
        campaign=OuterRef("version__campaign"),
    )
    idle = given.filter(
        ~Exists(sent),
        state=Approval.State.APPROVED,
        run=None,
        version__campaign__archived=False,
        version__campaign__automation=None,
    ).exclude(version__campaign__published__digest=F("version__digest"))
    found = list(idle.select_related("version__campaign").order_by("-pk"))
    states = of([approval.version.campaign for approval in found]) if found else {}
    approved = [
        each.approval for each in states.values() if each.badge[0] == Approval.State.APPROVED
    ]
    return [approval for approval in found if approval in approved]


def author(campaign: Campaign) -> str:
    user = campaign.created_by
    return (user.get_full_name() or user.get_username()) if user else ""


def result(run: Run) -> str:
    # An open run's groups add up to its recipients, and counting them takes queries.
    total = Summary(run).total if run.ended_at else run.recipients
    words = sent_of(run.sent, total)
    if not run.every_recall:
        return words
    recalled = _("%(count)s recalled") % {"count": intcomma(run.recalled)}
    return f"{words} ({recalled})"


def sent_of(sent: int, total: int) -> str:
    return _("%(sent)s of %(total)s sent") % {"sent": intcomma(sent), "total": intcomma(total)}
