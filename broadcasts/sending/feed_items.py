"""A run uses its feed's items up only if it may have reached someone."""

from broadcasts.models import Delivery, FeedItem, Run
from broadcasts.sending import progress
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

_State = FeedItem.State


def settle(run: Run, totals: progress.Totals) -> None:
    """When the run ends. An item that has lost its data is used up already."""
    taken = run.feed_items.filter(state=_State.SENT, data__isnull=False)
    if not taken.exists():
        return
    counts = progress.by_state(totals)
    has_arrived = run.deliveries.filter(Delivery.HAS_ARRIVED).exists
    if counts[Delivery.State.SENT] or counts[Delivery.State.UNKNOWN] or has_arrived():
        taken.update(data=None)
    else:
        taken.update(state=_State.WAITING)


def take_again(run: Run) -> None:
    """When an ended run is reopened."""
    # First, because it waits for a run that is taking the same items at this moment.
    run.feed_items.filter(state=_State.WAITING).update(state=_State.SENT)
    if problem := why_not_again(run):
        raise Refusal(problem)


def why_not_again(run: Run) -> str:
    if FeedItem.objects.filter(runs=run).filter(runs__gt=run.pk).exists():
        return _("Run %d reached nobody, and a later run has taken its items.") % run.pk
    return ""
