"""What a run's recipients did, as shares of those who were sent it, beside the usual shares."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from django.db.models import Count
from django.utils.translation import gettext_lazy as _

from broadcasts.composing.message import Message
from broadcasts.models import Answer, Click, GoalCredit, Incoming, Link, Run, RunTotal
from broadcasts.models.run_groups import goal_of
from broadcasts.reporting import channels, clicks, goals, large_runs
from subscribers.models import IS_CHAT, Subscriber

Measure = Literal["clicked", "answered", "goal", "replied", "unsubscribed", "blocked"]

_LABELS = {
    "clicked": _("Clicked"),
    "answered": _("Answered"),
    "goal": _("Reached goal"),
    "replied": _("Replied"),
    "unsubscribed": _("Unsubscribed"),
    "blocked": _("Blocked the bot"),
}
_LOSSES = ("unsubscribed", "blocked")
_USUAL_RUNS = 10
_STILL_RISING = timedelta(days=1)
_BEYOND_CHANCE = 2  # standard errors
_FEWEST_COMPARED = 10  # people; with fewer, the standard error misleads


class Share(NamedTuple):
    people: int
    sent: int

    @property
    def percent(self) -> float:
        # An unknown delivery can be clicked.
        return min(100, 100 * self.people / self.sent)


@dataclass(frozen=True)
class Rate:
    measure: Measure
    share: Share
    usual: Share | None
    is_still_rising: bool

    @property
    def label(self) -> str:
        return str(_LABELS[self.measure])

    @property
    def direction(self) -> Literal["above", "below", ""]:
        """Empty for a difference that could be chance, or that time may yet make up."""
        own, usual = self.share, self.usual
        if not usual or own.people + usual.people < _FEWEST_COMPARED:
            return ""
        pooled = min(1, (own.people + usual.people) / (own.sent + usual.sent))
        error = 100 * math.sqrt(pooled * (1 - pooled) * (1 / own.sent + 1 / usual.sent))
        difference = own.percent - usual.percent
        if abs(difference) <= _BEYOND_CHANCE * error:
            return ""
        return "above" if difference > 0 else "" if self.is_still_rising else "below"

    @property
    def is_good(self) -> bool:
        return (self.direction == "above") != (self.measure in _LOSSES)


def of(run: Run, now: datetime) -> list[Rate]:
    if run.parent_id or not run.sent or run.version.audience.get("without_people"):
        return []
    goal = goal_of(run)
    own = large_runs.cached(f"rates:{run.pk}", run.sent, lambda: _shares([run], goal))
    earlier = _earlier_runs(run)
    usual = _shares(earlier, goal, list(RunTotal.objects.filter(run__in=earlier)))
    is_rising = now - (run.ended_at or now) < _STILL_RISING
    return [Rate(measure, share, usual.get(measure), is_rising) for measure, share in own.items()]


def _earlier_runs(run: Run) -> list[Run]:
    """A bot's broadcasts are compared with each other, and a campaign's days of direct messages."""
    alike = run.campaign.runs.rolling() if run.is_rolling else run.bot.runs.broadcasts()
    ended = alike.filter(parent=None, pk__lt=run.pk, sent__gt=0).exclude(ended_at=None)
    ended = ended.exclude(version__audience__has_key="without_people")
    latest = ended.select_related("bot", "campaign", "version", "step__automation").defer(
        "timeline", "data"
    )
    return list(latest.order_by("-pk")[:_USUAL_RUNS])


def _shares(
    runs: Sequence[Run], goal: str, stored: Sequence[RunTotal] = ()
) -> dict[Measure, Share]:
    """Each measure is taken over those of the runs that count it."""
    sent = Counter({run.pk: run.sent for run in runs})
    by_measure = _people_by_run(runs, stored)
    _take_out_chats(runs, sent, by_measure)
    alike = {run.pk for run in runs if goal_of(run) == goal}  # sign-ups are no measure for sales
    by_measure["goal"] = {pk: people for pk, people in by_measure["goal"].items() if pk in alike}
    return {
        measure: Share(sum(people.values()), sum(sent[pk] for pk in people))
        for measure, people in by_measure.items()
        if any(sent[pk] for pk in people)
    }


def _take_out_chats(
    runs: Sequence[Run], sent: Counter[int], by_measure: dict[Measure, dict[int, int]]
) -> None:
    """A group or channel is one recipient with many readers, so it fits in no share of people."""
    broadcasts = Run.objects.filter(pk__in=[run.pk for run in runs if not run.is_rolling])
    bots = {run.bot_id for run in runs}
    if not (reached := channels.reach(broadcasts, bots)):
        return
    sent.subtract({pk: reach.chats for pk, reach in reached.items()})
    chats = Subscriber.objects.filter(IS_CHAT, bot__in=bots)
    clicked = Click.objects.filter(link__run__in=reached, subscriber__in=chats)
    answered = Answer.objects.filter(Answer.IS_STANDING, run__in=reached, group_id__isnull=False)
    of_chats: dict[Measure, Iterable[tuple[int, int]]] = {
        "clicked": clicked.values_list("link__run").annotate(n=clicks.count_people()),
        "answered": answered.values_list("run").annotate(n=Count("delivery", distinct=True)),
    }
    for measure, counts in of_chats.items():
        people = by_measure[measure]
        people |= {pk: max(0, people.get(pk, 0) - count) for pk, count in counts}


def _people_by_run(
    runs: Sequence[Run], stored: Sequence[RunTotal]
) -> dict[Measure, dict[int, int]]:
    """A run whose totals are `stored` is not counted again."""
    rest = {run.pk for run in runs} - {total.run_id for total in stored}
    clicked = Click.objects.filter(link__run__in=rest).values_list("link__run")
    answered = Answer.objects.filter(Answer.IS_STANDING, run__in=rest).values_list("run")
    credited = GoalCredit.objects.filter(run__in=rest).values_list("run")
    replied = Incoming.objects.filter(run__in=runs).values_list("run")
    may_drive_away = [run for run in runs if run.mode != Run.Mode.SERVICE]
    return {
        "clicked": _among(
            Link.objects.filter(run__in=runs).values_list("run", flat=True),
            *clicked.annotate(people=clicks.count_people()),
            *((total.run_id, total.clicked) for total in stored),
        ),
        "answered": _among(
            (run.pk for run in runs if Message.of(run.version).every_choice),
            *answered.annotate(people=Count("delivery", distinct=True)),
            *((total.run_id, total.answered) for total in stored),
        ),
        "goal": _among(
            (run.pk for run in runs if goal_of(run)),
            *credited.annotate(people=Count(goals.PERSON, distinct=True)),
            *((total.run_id, total.goals) for total in stored),
        ),
        "replied": _among(
            (run.pk for run in runs if run.bot.has_inbox and run.bot.receives_updates),
            *replied.annotate(people=Count("conversation", distinct=True)).order_by(),
        ),
        "unsubscribed": {run.pk: run.unsubscribes for run in may_drive_away},
        "blocked": {run.pk: run.blocks for run in may_drive_away},
    }


def _among(measured: Iterable[int], *counts: tuple[int, int]) -> dict[int, int]:
    """People by run, for the runs that measure it, and any others where someone did it."""
    return dict.fromkeys(measured, 0) | {run_id: people for run_id, people in counts if people}
