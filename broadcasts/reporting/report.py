"""Everything on a run's page, as of one moment."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property

from django.utils.translation import gettext as _

from broadcasts.composing import links
from broadcasts.composing.message import Message
from broadcasts.models import Click, Delivery, Link, Pace, Run
from broadcasts.models.run_groups import RunGroup
from broadcasts.monitoring import workers
from broadcasts.reporting import (
    channels,
    clicks,
    goals,
    group_sizes,
    held_runs,
    large_runs,
    outcome,
    rates,
    remainder,
    retries,
    run_charts,
    run_status,
    timeline,
)
from broadcasts.reporting.charts import Chart
from broadcasts.reporting.run_status import Standing
from broadcasts.reporting.simulation import Course
from broadcasts.reporting.summary import Summary
from broadcasts.sending import lifecycle, requeuing
from broadcasts.sending import pace as pacing
from subscribers.models import Subscriber

_State = Delivery.State
_MOST_CHANNEL_POSTS = 10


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
    def rates(self) -> list[rates.Rate]:
        return rates.of(self.run, self.now)

    @cached_property
    def reach(self) -> channels.Reach:
        return channels.Reach() if self.run.parent_id else channels.reach_of(self.run)

    @property
    def subscribers_reached(self) -> int:
        return max(0, self.summary.counts[_State.SENT] - self.reach.chats)

    @cached_property
    def channel_posts(self) -> list[channels.Post]:
        if self.run.parent_id:
            return []
        rows = channels.deliveries_of([self.run], [self.run.bot_id]).order_by("pk")
        return channels.posts(rows[:_MOST_CHANNEL_POSTS])

    @cached_property
    def chats_left_out(self) -> list[Subscriber]:
        """Chosen by name, but not active when the run listed its recipients."""
        run = self.run
        if run.parent_id or run.is_rolling or run.cleaned or not run.planned:
            return []
        if "list" in run.version.audience:  # which goes only to the chats that it names
            return []
        chosen = Subscriber.objects.filter(pk__in=run.version.audience.get("chats", []))
        return list(chosen.exclude(deliveries__run=run)[:_MOST_CHANNEL_POSTS])

    @property
    def has_usual(self) -> bool:
        return any(rate.usual for rate in self.rates)

    @property
    def has_uncounted_links(self) -> bool:
        message = Message.of(self.run.version)
        return not message.track_clicks and bool(links.trackable(message))

    @property
    def outcome(self) -> str:
        value = sum((tally.value for tally in self.goals), Decimal(0))
        return outcome.in_words(self.summary, self.rates, value)

    @cached_property
    def groups(self) -> list[tuple[RunGroup, int]]:
        if self.is_under_way or self.run.version.audience.get("without_people"):
            return []
        return group_sizes.of(self.summary, {rate.measure for rate in self.rates})

    @property
    def is_under_way(self) -> bool:
        """A rolling run is open all day, but has no end to make progress towards."""
        return not (self.run.ended_at or self.run.is_rolling)

    @cached_property
    def rest(self) -> Course | None:
        if self.run.bot.token_revoked or (self.hold and self.hold.probe):
            return None  # nobody knows when it goes on
        return remainder.of(self.summary, self.now, self.hold.hold_until if self.hold else None)

    @property
    def time_left(self) -> timedelta | None:
        return self.rest.end - self.now if self.rest else None

    @cached_property
    def standing(self) -> Standing:
        return run_status.of(self.run)

    @cached_property
    def why_nobody(self) -> str:
        return run_status.why_nobody(self.run) if run_status.has_reached_nobody(self.run) else ""

    @property
    def has_unsettled(self) -> bool:
        """Whether anyone is left for whom staff might want another try."""
        return self.summary.counts[_State.UNKNOWN] > 0 or retries.could_help(self.run, self.summary)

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
    def sending_chart(self) -> Chart:
        return run_charts.sending(self.run, self.now, self.rest)

    @cached_property
    def response_chart(self) -> Chart | None:
        return None if self.run.parent_id else run_charts.responses(self.run)

    @property
    def has_untimed_clicks(self) -> bool:
        return Click.objects.filter(link__run=self.run, first_at=None).exists()

    @cached_property
    def goals(self) -> list[goals.Tally]:
        run = self.run
        tallies = large_runs.cached(f"goals:{run.pk}", run.sent, lambda: goals.of_run(run))
        # What a channel's members do is not known, so a zero would mislead.
        is_for_chats = run.version.audience.get("without_people")
        return [tally for tally in tallies if tally.people or not is_for_chats]

    @cached_property
    def links(self) -> list[Link]:
        run = self.run
        return large_runs.cached(f"links:{run.pk}", run.sent, lambda: list(clicks.per_link(run)))
