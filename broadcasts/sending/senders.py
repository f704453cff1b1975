"""Which send task looks after which bots: leases, adoption, and what a dead task leaves."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypedDict
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from broadcasts.botapi import limits
from broadcasts.botapi.outcomes import Verdict
from broadcasts.models import Delivery, Pace, PauseReason, Reason, Reply, Run, Sender
from broadcasts.runtime import logs, queues
from broadcasts.sending import helper_tasks, lifecycle, pace, reply_queue
from subscribers import clock, prepared
from subscribers.leases import MOST_LAPSES
from subscribers.models import Bot

if TYPE_CHECKING:
    from django_stubs_ext import WithAnnotations

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=5)
# A shorter wait is sat out; a longer one frees the task.
SHORT_WAIT = timedelta(seconds=2)
# The messages a second that one task can send. A bot's load is its rate.
CAPACITY = limits.PAID_RATE
# Each bot's tick takes time whatever its rate, so a task takes at most fifteen.
_LEAST_LOAD = CAPACITY // 15

_State = Delivery.State


class _NextDue(TypedDict):
    next_due: datetime


def runs_due(by: datetime) -> "QuerySet[WithAnnotations[Run, _NextDue]]":
    """Runs with a delivery due by then, each with the time of its earliest as `next_due`."""
    pending = Delivery.objects.filter(run=OuterRef("pk"), state=_State.PENDING)
    return (
        Run.objects.filter(Run.MAY_SEND, ended_at=None, bot__token_revoked=False)
        .exclude(expires_at__lte=by - SHORT_WAIT)
        .annotate(next_due=Subquery(pending.order_by("due_at").values("due_at")[:1]))
        .filter(next_due__lte=by)
    )


def unattended(now: datetime) -> dict[int, int]:
    """Bots with work and no sender, each with the share of a task's capacity that it takes."""
    loads: dict[int, int] = {}
    for run in _unattended_runs(now, now + SHORT_WAIT):
        load = min(CAPACITY, pace.full_rate(run.bot, run.paid))
        # Tasks keep dying with this run. If it is the cause, it must not take other bots along.
        if run.send_lapses >= MOST_LAPSES - 1:
            load = CAPACITY
        loads[run.bot_id] = max(load, loads.get(run.bot_id, _LEAST_LOAD))
    for bot_id in _unattended_with_replies(now, now + SHORT_WAIT):
        loads.setdefault(bot_id, _LEAST_LOAD)
    return loads


@prepared.select
def _unattended_runs(now: datetime, soon: datetime) -> QuerySet[Run]:
    """One retiring task's bots come together, so that one successor frees its slot."""
    runs = runs_due(soon).exclude(bot__in=_left_alone(now, soon)).select_related("bot")
    return runs.only("paid", "send_lapses", "bot__paid", "bot__rate").order_by(
        "bot__pace__sender_token"
    )


@prepared.select
def _unattended_with_replies(now: datetime, soon: datetime) -> QuerySet[Bot, int]:
    with_replies = Bot.objects.filter(Exists(reply_queue.due(soon).filter(bot=OuterRef("pk"))))
    return with_replies.exclude(pk__in=_left_alone(now, soon)).values_list("pk", flat=True)


def _left_alone(now: datetime, soon: datetime) -> QuerySet[Pace, tuple[int]]:
    is_attended = Q(sender_token__in=_active(now).values("pk"))
    return Pace.objects.filter(is_attended | Q(hold_until__gt=soon)).values_list("bot")


@prepared.select
def first_due(by: datetime, bot_ids: Collection[int]) -> QuerySet[Run, tuple[int, datetime]]:
    """The ids and times of those `runs_due` that belong to these bots."""
    return runs_due(by).filter(bot__in=bot_ids).values_list("pk", "next_due")


def wake() -> None:
    """Start a send task, if a bot has work that no running task will take on."""
    now = clock.now()
    loads = unattended(now)
    if not loads:
        if helper_tasks.wanted(now):
            queues.publish(queues.SEND)
        return
    # A running task adopts bots as far as it has room, and at its next tick if it is called.
    with_room = _active(now).filter(load__lte=CAPACITY - max(loads.values()))
    called = list(with_room.values_list("is_called", flat=True))
    if not called:
        queues.publish(queues.SEND)
    elif not all(called):
        with_room.update(is_called=True)


def wake_for(bot_id: int, now: datetime) -> None:
    """For new work of one bot. It is cheaper than `wake` while the bot has a task."""
    if not _attended(bot_id, now):
        wake()


@prepared.select
def _attended(bot_id: int, now: datetime) -> QuerySet[Pace, int]:
    attended = Pace.objects.filter(bot=bot_id, sender_token__in=_active(now).values("pk"))
    return attended.values_list("pk", flat=True)


@transaction.atomic
def adopt(sender: Sender, bot_id: int) -> bool:
    row = pace.lock(bot_id)
    if (
        row.sender_token
        and row.sender_token != sender.pk
        and row.sender_token in _active_ids(clock.now())
    ):
        return False
    row.sender_token = sender.pk
    prepared.save(row, ["sender_token"])
    return True


def end_lapsed(now: datetime) -> None:
    """What a dead task had claimed may or may not have been sent."""
    lapsed = Sender.objects.filter(expires_at__lt=now)
    if lapsed.exists():  # on SQLite, even deleting nothing takes the write lock
        lapsed.delete()
    living = Sender.objects.values("pk")
    claimed_replies = Reply.objects.filter(claim__isnull=False).exclude(claim__in=living)
    if claimed_replies.exists():
        claimed_replies.delete()
    abandoned = Pace.objects.exclude(sender_token=None).exclude(sender_token__in=living)
    bot_ids = set(abandoned.values_list("bot", flat=True))
    # As one probe of the index for each run, whatever PostgreSQL's statistics say.
    first_orphan = Subquery(_orphans(OuterRef("pk")).order_by("due_at").values("pk")[:1])
    open_runs = Run.objects.filter(ended_at=None).alias(orphan=first_orphan)
    bot_ids.update(open_runs.filter(orphan__isnull=False).values_list("bot", flat=True))
    for bot_id in bot_ids:
        _clear_up_after_dead_sender(bot_id, now)


def _active(now: datetime) -> QuerySet[Sender]:
    return Sender.objects.filter(expires_at__gt=now, retiring=False)


@prepared.select
def _active_ids(now: datetime) -> QuerySet[Sender, UUID]:
    return _active(now).values_list("pk", flat=True)


def _orphans(run: Run | OuterRef) -> QuerySet[Delivery]:
    """The deliveries that a task without a lease has claimed."""
    return Delivery.objects.filter(run=run, state=_State.SENDING).exclude(
        claim__in=Sender.objects.values("pk")
    )


@transaction.atomic
def _clear_up_after_dead_sender(bot_id: int, now: datetime) -> None:
    row = pace.lock(bot_id)
    runs = [lifecycle.lock(run.pk) for run in row.bot.runs.filter(ended_at=None).order_by("pk")]
    suspects = []  # the runs that may have killed it
    for run in runs:
        # The claim stays, so that a task which was only frozen can still report what it learnt.
        if lost := _orphans(run).update(state=_State.UNKNOWN, reason=Reason.WORKER_LOST):
            logger.warning("A dead task left %d unknown", lost, extra=logs.about(run))
            pace.tally(row, Verdict.UNKNOWN, lost)
            suspects.append(run)
    if row.sender_token and not Sender.objects.filter(pk=row.sender_token).exists():
        row.sender_token = None
        # It died with nothing claimed, so any run that it was about to claim from may be why.
        if not suspects:
            due = set(runs_due(now).filter(bot=bot_id).values_list("pk", flat=True))
            suspects = [run for run in runs if run.pk in due]
    row.save(update_fields=["sender_token", "outcomes"])
    for run in suspects:
        run.send_lapses += 1
        run.save(update_fields=["send_lapses"])
        if run.send_lapses >= MOST_LAPSES:
            lifecycle.pause(run, PauseReason.CRASHES)
