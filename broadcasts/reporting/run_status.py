"""Where a run stands, in staff's words. Its stored state does not tell of waits and recalls."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.lookups import Exact, GreaterThan
from django.utils.translation import gettext as _

from broadcasts.models import Delivery, Reason, Run
from broadcasts.models.reasons import NOTHING_THERE
from broadcasts.sending import arms, progress
from subscribers import clock

# A busy chat is put off for a few seconds, and the state must not flicker with that.
_SHORTEST_WAIT = timedelta(seconds=10)


class Standing(NamedTuple):
    value: str  # a run's state, or waiting, recalled, unrecalled or nobody
    label: str
    waits_until: datetime | None = None


def of(run: Run) -> Standing:
    if recall := run.recall:
        if not recall.ended_at:
            return Standing("recalled", _("Being recalled"))
        if not chats_left(recall, run):
            return Standing("recalled", _("Recalled"))
        return Standing("unrecalled", _("Partly recalled") if run.recalled else _("Not recalled"))
    if run.is_rolling and run.state == Run.State.SENDING and run.campaign.direct_paused:
        return Standing(Run.State.PAUSED, str(Run.State.PAUSED.label))
    if run.takes_until and run.state == Run.State.SENDING:
        return Standing(run.state, _("Taking messages"))
    if until := waits_until(run):
        if until == run.test_ends_at:
            return Standing("waiting", _("Waiting for the winner"), until)
        return Standing("waiting", _("Waiting"), until)
    if has_reached_nobody(run):
        return Standing("nobody", _("None confirmed") if _unknown(run) else _("Reached nobody"))
    return Standing(run.state, run.get_state_display())


def for_list(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Reads ahead what `of` needs, so that it makes no query for each row."""
    return runs.annotate(waits_until=_end_of_wait()).prefetch_related("children")


def has_reached_nobody(run: Run) -> bool:
    """A run does not count if staff stopped it, nor does a recall that had nothing to delete."""
    had_work = run.kind == Run.Kind.SEND or run.recipients > 0
    return had_work and run.state == Run.State.FINISHED and not run.sent


def why_nobody(run: Run) -> str:
    """An unknown delivery may have arrived, so the words must not rule that out."""
    words = _("It reached nobody.")
    if _unknown(run):
        words = _("It is not known to have reached anybody.")
    largest = max(progress.totals(run), key=lambda total: total.deliveries, default=None)
    if largest and largest.reason:
        words += " " + _("The most common reason: %s.") % Reason(largest.reason).label
    return words


def chats_left(amendment: Run, original: Run) -> int:
    """Where an ended correction or recall may have left the old message, also by not knowing it."""
    undone = (t for t in progress.totals(amendment) if t.state != Delivery.State.SENT)
    return sum(t.deliveries for t in undone if t.reason not in NOTHING_THERE) + _unknown(original)


def what_remains(amendment: Run, original: Run) -> str:
    if not (amendment.ended_at and (count := chats_left(amendment, original))):
        return ""
    if amendment.kind == Run.Kind.RECALL:
        return _("Chats that may still have the message: %s.") % intcomma(count)
    return _("Chats that may still show the earlier version: %s.") % intcomma(count)


def waits_until(run: Run) -> datetime | None:
    """When it goes on, if everyone who is left must wait."""
    if run.state != Run.State.SENDING:
        return None
    if hasattr(run, "waits_until"):
        return run.waits_until
    return Run.objects.values_list(_end_of_wait(), flat=True).get(pk=run.pk)


def _unknown(run: Run) -> int:
    return progress.by_state(progress.totals(run))[Delivery.State.UNKNOWN]


def _end_of_wait() -> Case:
    own = Delivery.objects.filter(run=OuterRef("pk"))
    pending = own.filter(state=Delivery.State.PENDING).order_by("due_at")
    first_due = Subquery(pending.values("due_at")[:1])
    is_waiting = Q(
        Q(ended_at=None, planned=True),
        GreaterThan(first_due, clock.now() + _SHORTEST_WAIT),
        ~Exists(own.filter(state=Delivery.State.SENDING)),
    )
    are_all_held = Q(Exact(first_due, arms.HELD_UNTIL))
    until_winner = Case(When(winner=None, then="test_ends_at"))
    return Case(
        When(is_waiting & are_all_held, then=until_winner), When(is_waiting, then=first_due)
    )
