"""Everything on a run's page, as of one moment."""

from datetime import datetime, timedelta
from functools import cached_property

from django.utils.translation import gettext as _

from broadcasts.models import Delivery, Link, Pace, Reason, Run
from broadcasts.models.conversation import people_who_replied
from broadcasts.monitoring import workers
from broadcasts.reporting import chart, clicks, goals, held_runs, run_status, timeline
from broadcasts.reporting.run_status import Standing
from broadcasts.reporting.summary import Summary
from broadcasts.sending import lifecycle, requeuing
from broadcasts.sending import pace as pacing

_State = Delivery.State


class Report:
    def __init__(self, run: Run, now: datetime) -> None:
        self.run, self.now, self.summary = run, now, Summary(run)
        self.is_sending = run.state == Run.State.SENDING
        self.rate = timeline.rate(run, now) if self.is_sending or run.ended_at else 0

    @cached_property
    def figures(self) -> list[dict[str, object]]:
        """The figures add up to the audience."""
        summary = self.summary
        closed = (_State.SENT, _State.FAILED, _State.SKIPPED, _State.UNKNOWN)
        labels = self.run.delivery_labels
        rows = [(state.value, labels[state], summary.counts[state]) for state in closed]
        rows.append(("open", _("Waiting"), summary.open))
        return [{"state": state, "label": label, "count": count} for state, label, count in rows]

    @cached_property
    def replied(self) -> int:
        return people_who_replied([self.run])

    @property
    def time_left(self) -> timedelta | None:
        waiting = [group for group in self.summary.groups if group.state == _State.PENDING]
        due = self.summary.open - sum(group.count for group in waiting)
        is_undecided = any(group.reason == Reason.WINNER for group in waiting)
        if is_undecided or not (self.is_sending and self.run.planned and self.rate and due):
            return None
        waits = [group.last_due - self.now for group in waiting if group.last_due]
        left = max([timedelta(seconds=due / self.rate), *waits])
        return min(left, self.run.expires_at - self.now) if self.run.expires_at else left

    @cached_property
    def standing(self) -> Standing:
        return run_status.of(self.run)

    @cached_property
    def why_nobody(self) -> str:
        return run_status.why_nobody(self.run) if run_status.has_reached_nobody(self.run) else ""

    @property
    def has_unsettled(self) -> bool:
        """Whether anyone is left for whom staff might want another try."""
        return bool(self.summary.counts[_State.FAILED] or self.summary.counts[_State.UNKNOWN])

    @cached_property
    def clearance(self) -> held_runs.Clearance | None:
        return held_runs.clearance(self.run, self.summary)

    @property
    def lacks_approval(self) -> bool:
        return self.clearance is not None and not self.clearance.is_given

    @property
    def only_finishes(self) -> bool:
        """Whether it is paused with nobody left to send to."""
        run = self.run
        if run.state != Run.State.PAUSED or run.is_rolling or not run.planned:
            return False
        return not self.summary.open and not requeuing.has_work(run)

    @property
    def expires_while_waiting(self) -> bool:
        until = self.standing.waits_until
        return until is not None and lifecycle.is_expired(self.run, until)

    @cached_property
    def hold(self) -> Pace | None:
        pace = Pace.objects.filter(bot=self.run.bot_id).first() if self.is_sending else None
        return pace if pace and (pace.probe or pacing.is_held(pace, self.now)) else None

    @property
    def no_worker(self) -> bool:
        run = self.run
        return not run.ended_at and (workers.none_running() or workers.none_sending(run, self.now))

    @cached_property
    def recall(self) -> Run | None:
        return self.run.recall

    @cached_property
    def last_amendment(self) -> Run | None:
        """The last amendment replaces those before it."""
        return self.run.children.order_by("pk").last()

    @cached_property
    def what_remains(self) -> str:
        return run_status.what_remains(self.last_amendment, self.run) if self.last_amendment else ""

    @cached_property
    def unreached(self) -> int:
        """The people whom an amendment misses, who may have the message under an unknown id."""
        parent = self.run.parent
        return Summary(parent).counts[_State.UNKNOWN] if parent else 0

    @cached_property
    def chart(self) -> chart.Chart:
        return chart.of(self.run, self.now)

    @cached_property
    def goals(self) -> list[goals.Tally]:
        return goals.of_run(self.run)

    @cached_property
    def links(self) -> list[Link]:
        return list(clicks.per_link(self.run))
