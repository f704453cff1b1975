"""An A/B test's figures and what they mean. The winner is chosen from the same ones."""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Q
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.composing import posts
from broadcasts.composing.message import Message
from broadcasts.features.experiments import significance
from broadcasts.features.questions import answer_counts
from broadcasts.models import AbTest, Campaign, Click, Delivery, Run
from broadcasts.sending import arms
from subscribers.models import Status

_Measure = Campaign.Measure


class Arm(NamedTuple):
    number: int
    people: int = 0  # who have it
    clicks: int = 0  # these three count people too
    answers: int = 0
    goal: int = 0
    unsubscribes: int = 0
    blocks: int = 0

    @property
    def name(self) -> str:
        return posts.arm_name(self.number)

    def rate(self, measure: str) -> significance.Rate:
        return significance.Rate(self._asdict().get(measure, 0), self.people)


class Result:
    def __init__(self, run: Run, test: AbTest) -> None:
        self.run, self.test = run, test
        stored = run.arm_totals
        self.arms = [Arm(*row) for row in stored] if stored else count_arms(run)

    @cached_property
    def measure(self) -> str:
        """If staff pick the winner, the first thing that there is to count."""
        is_counted = {
            _Measure.GOAL.value: bool(self.run.campaign.goal_event),
            _Measure.ANSWERS.value: bool(Message.of(self.run.version).every_choice),
            _Measure.CLICKS.value: self.run.links.exists(),
        }
        return self.test["by"] or next((name for name in is_counted if is_counted[name]), "")

    @cached_property
    def verdict(self) -> significance.Verdict:
        return significance.verdict([arm.rate(self.measure) for arm in self.arms])

    @property
    def in_words(self) -> str:
        better, worse = self.verdict
        if not self.measure:
            return _(
                "It has no counted link, question or goal, so only the losses can be compared."
            )
        if better:
            words = _("%s did better than variant A, by more than chance explains.")
            return words % posts.arm_name(better[0])
        if worse:
            words = _("No variant did clearly better than variant A. Clearly worse: %s.")
            return words % ", ".join(map(posts.arm_name, worse))
        return _("The differences could be chance.")

    @property
    def can_pick(self) -> bool:
        is_over = self.run.ended_at or self.run.state == Run.State.CANCELLED
        return self.run.winner is None and not is_over

    def as_json(self) -> Json:
        rows = []
        for arm in self.arms:
            rate = arm.rate(self.measure)
            rows.append(arm._asdict() | {"rate": rate.share, "interval": list(rate.interval)})
        return {
            **self.test,
            "measure": self.measure,
            "ends_at": self.run.test_ends_at and self.run.test_ends_at.isoformat(),
            "winner": self.run.winner,
            "won_by": self.run.won_by,
            "could_be_chance": not any(self.verdict),
            "arms": rows,
        }


def of(run: Run) -> Result | None:
    return Result(run, test) if (test := run.test) else None


def count_arms(run: Run) -> list[Arm]:
    """People who got the winner are left out: they got it later, so they would not compare."""
    tested = run.deliveries.filter(Delivery.HAS_ARRIVED, arm__isnull=False)
    groups = {
        "people": Q(),
        "clicks": Q(subscriber__in=Click.objects.filter(link__run=run).values("subscriber")),
        "answers": Q(pk__in=answer_counts.given([run.pk]).values("delivery")),
        "goal": Q(pk__in=run.goals.values("delivery")),
        "unsubscribes": Q(followed_by=Status.UNSUBSCRIBED),
        "blocks": Q(followed_by=Status.BLOCKED),
    }
    counts = {
        name: dict(tested.filter(group).values_list("arm").annotate(Count("pk")).order_by())
        for name, group in groups.items()
    }
    return [
        Arm(number, **{name: by_arm.get(number, 0) for name, by_arm in counts.items()})
        for number in range(len(Message.of(run.version).posts))
    ]


def tend(run: Run, now: datetime) -> None:
    """Starts the test's clock, and chooses the winner when that has run out."""
    if run.winner is not None or not (test := run.test) or test["share"] == 100:
        return
    arms.start_clock_if_sent(run, test, now)
    if run.test_ends_at and run.test_ends_at <= now:
        winner = Result(run, test).verdict.winner if test["by"] else 0
        arms.set_winner(run, winner, Run.WonBy.RESULT if winner else Run.WonBy.DEFAULT)


def keep_totals(run: Run) -> None:
    """Stores a test's totals before its deliveries are cleaned up."""
    if run.test and not run.arm_totals:
        Run.objects.filter(pk=run.pk).update(arm_totals=count_arms(run))
