"""A backup knows nothing of what was sent after it was taken, so none of that may go again."""

from django.db import transaction
from django.db.models import Q

from broadcasts import registry
from broadcasts.bot import updates
from broadcasts.maintenance import backup_mark
from broadcasts.models import (
    AuditEntry,
    ConnectLink,
    Delivery,
    PauseReason,
    Poller,
    Reason,
    Reply,
    Requeue,
    Run,
    Schedule,
    Sender,
    Update,
)
from broadcasts.scheduling import firing
from broadcasts.sending import planning
from broadcasts.team.actors import OPERATOR
from subscribers import batches, clock


@transaction.atomic
def make_safe() -> int:
    """Returns how many runs it paused."""
    backup_mark.lock()
    handle_waiting_updates()
    ConnectLink.objects.all().delete()  # any may have been used or replaced since
    Sender.objects.all().delete()
    Reply.objects.all().delete()
    Poller.objects.all().delete()
    Run.objects.filter(notice_due=True).update(notice_due=False)
    Requeue.objects.exclude(state=Delivery.State.PENDING).delete()
    open_runs = Run.objects.filter(ended_at=None)
    open_runs.update(lease_token=None, lease_until=None, lapses=0, takes_until=None)
    # A rolling run just ends, and later direct messages go into another.
    paused = (
        open_runs.broadcasts()
        .exclude(state=Run.State.CANCELLED)
        .update(state=Run.State.PAUSED, pause_reason=PauseReason.RESTORED, pause_detail="")
    )
    for run in open_runs.order_by("pk"):
        _write_off(run, Q(state=Delivery.State.SENDING))
        if run.state != Run.State.CANCELLED:
            planning.complete(run)
            _write_off(run, Q(state=Delivery.State.PENDING))
    for schedule_id in Schedule.objects.values_list("pk", flat=True):
        if schedule := firing.lock(schedule_id):
            firing.write_off_overdue(schedule, clock.now())
            firing.stop_awaiting_feed(schedule)
    for step in registry.added().restore_steps:
        step()
    OPERATOR.audit(AuditEntry.Action.RESTORE, None, "", str(paused))
    backup_mark.clear()
    return paused


def handle_waiting_updates() -> None:
    """An opt-out among them must count. What they would send is written off with the rest."""
    waiting = Update.objects.filter(handled_at=None, lapses=0)
    waiting.update(lease_token=None, lease_until=None)
    for ids in batches.of_ids(waiting):
        for update_pk in ids:
            updates.handle(update_pk)


def _write_off(run: Run, which: Q) -> None:
    for ids in batches.of_ids(run.deliveries.filter(which)):
        Delivery.objects.filter(pk__in=ids).update(
            state=Delivery.State.UNKNOWN, reason=Reason.RESTORED, claim=None, at=clock.now()
        )
