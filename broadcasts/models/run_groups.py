"""The groups of a run's recipients that staff can list, and write to next."""

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet

from broadcasts.models.answers import Answer
from broadcasts.models.clicks import Click
from broadcasts.models.delivery import Delivery
from broadcasts.models.goals import GoalCredit
from broadcasts.models.reasons import Reason
from broadcasts.models.run import Run
from subscribers.models import Event
from subscribers.phrases import gettext_lazy as _

_State = Delivery.State
GOT_NOTHING = Q(state__in=(_State.FAILED, _State.SKIPPED), part=0)
# Whoever is skipped for one of these was not meant to get the message.
_NOT_MEANT = (Reason.CONTROL, Reason.LEFT_TOPIC, Reason.LEFT_SERIES, Reason.NOT_IN_AUDIENCE)


class RunGroup(models.TextChoices):
    """Selections store these values."""

    SENT = "sent", _("Got it")
    CLICKED = "clicked", _("Clicked")
    NOT_CLICKED = "not_clicked", _("Did not click")
    ANSWERED = "answered", _("Answered")
    NOT_ANSWERED = "not_answered", _("Did not answer")
    GOAL = "goal", _("Reached the goal")
    NO_GOAL = "no_goal", _("Did not reach the goal")
    MISSED = "missed", _("Missed it")

    def condition(self, run: Run) -> Q:
        """The group's rows among the run's deliveries."""
        if self == RunGroup.MISSED:
            return _missed(run)
        if self == RunGroup.SENT:
            return Q(state=_State.SENT)
        if self in _OPPOSITES:
            return self._did_not(run)
        if self == RunGroup.ANSWERED:
            answers = Answer.objects.filter(Answer.IS_STANDING, run=run)
            return Q(Exists(answers.filter(delivery=OuterRef("pk"))))
        if self == RunGroup.CLICKED:
            return _has_any(Click.objects.filter(link__run=run))
        return _has_any(GoalCredit.objects.filter(run=run))

    def _did_not(self, run: Run) -> Q:
        # What an erased person did cannot be known.
        found = Q(state=_State.SENT, subscriber__isnull=False) & ~_OPPOSITES[self].condition(run)
        if self == RunGroup.NO_GOAL:  # a buyer is a buyer, whichever message has the credit
            events = Event.objects.filter(name=goal_of(run), at__gte=run.started_at)
            found &= ~_has_any(events)
        return found


_OPPOSITES = {
    RunGroup.NOT_CLICKED: RunGroup.CLICKED,
    RunGroup.NOT_ANSWERED: RunGroup.ANSWERED,
    RunGroup.NO_GOAL: RunGroup.GOAL,
}


def goal_of(run: Run) -> str:
    """The name of the event at which it aims, or empty."""
    return run.campaign.goal_event or (run.step.automation.goal_event if run.step else "")


def _has_any(rows: QuerySet[Click] | QuerySet[GoalCredit] | QuerySet[Event]) -> Q:
    return Q(Exists(rows.filter(subscriber=OuterRef("subscriber"))))


def _missed(run: Run) -> Q:
    """Leaves out whoever may have it, or its beginning, so that nobody gets it twice."""
    found = GOT_NOTHING & ~Q(reason__in=_NOT_MEANT)
    if run.is_rolling:  # in which one person can have several deliveries
        others = run.deliveries.exclude(found)
        found &= ~Q(Exists(others.filter(subscriber=OuterRef("subscriber"))))
    return found
