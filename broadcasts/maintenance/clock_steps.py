"""Notices that the clock was set back, and moves back the stored times that work waits for.

Otherwise all of them would lie ahead for as long as the step, and nothing would be done.
"""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.apps import apps
from django.db import transaction
from django.db.models import DateTimeField, F, Model, QuerySet
from django_celery_beat.models import PeriodicTask, PeriodicTasks

from broadcasts import registry
from broadcasts.models import (
    ApiKey,
    ClockStep,
    Heartbeat,
    Pace,
    Poller,
    Reply,
    Sender,
    Update,
    Worker,
)
from broadcasts.runtime import queues
from broadcasts.sending import chat_limits, pace, senders, timing
from subscribers import clock
from subscribers.models import Bot, StoredWork

logger = logging.getLogger(__name__)

# Whoever holds one renews it in this time. If not, its work is done again, which is safe.
_LEASE = timedelta(seconds=10)
# The step came at some time since the last sweep, which a restart can put minutes back.
_UNNOTICED = timedelta(minutes=10)


def recover() -> None:
    """The sweep calls this before it notes its own time, which measures the step."""
    last_sweep = Heartbeat.objects.filter(name="sweep")
    swept_at = last_sweep.values_list("at", flat=True).first()
    if not swept_at or not clock.is_ahead(swept_at):
        return
    now = clock.now()
    step = swept_at - now
    with transaction.atomic():
        if not last_sweep.filter(at=swept_at).update(at=now):  # another sweep has noticed
            return
        logger.warning("The clock was set back by about %.0f s", step.total_seconds())
        bots = list(Bot.objects.order_by("pk"))
        for bot in bots:
            row = pace.lock(bot.pk)
            chat_limits.move_back(row, step)
            row.save(update_fields=["chats"])
        for rows, column in _timers():
            rows.filter(**{f"{column}__gt": now}).update(**{column: F(column) - step})
        # A lease that was renewed since the step would lapse if it were moved back too.
        for rows, column, term in _leases():
            rows.filter(**{f"{column}__gt": now + term}).update(**{column: now + term})
        for follow in registry.added().clock_set_back:
            follow(now, step)
        for bot in bots:
            timing.reconsider_waiting(bot)
        PeriodicTasks.update_changed()
        ClockStep.objects.create(since=now - _UNNOTICED, until=swept_at + _UNNOTICED)


def rewound(moment: datetime) -> datetime:
    """The earliest stamp that a change can have, if it was made after the clock showed `moment`."""
    recover()
    if clock.is_ahead(moment):  # no sweep may have run, to measure the step by
        moment = clock.now() - _UNNOTICED
    for step in ClockStep.objects.order_by("pk"):
        if step.since < moment <= step.until:
            moment = step.since
    return moment


def _timers() -> Iterator[tuple[QuerySet[Model], str]]:
    for field in Pace._meta.fields:
        if isinstance(field, DateTimeField):
            yield Pace.objects.all(), field.name
    yield Heartbeat.objects.all(), "at"
    yield Worker.objects.all(), "seen_at"
    yield PeriodicTask.objects.filter(task__in=(queues.SWEEP, queues.CLEAN_UP)), "last_run_at"
    yield Reply.objects.all(), "due_at"
    yield Update.objects.filter(handled_at=None), "received_at"
    yield Poller.objects.all(), "caught_up_at"
    yield ApiKey.objects.all(), "used_at"
    yield Bot.objects.all(), "noticed_at"
    yield from registry.added().timers


def _leases() -> Iterator[tuple[QuerySet[Model], str, timedelta]]:
    yield Sender.objects.all(), "expires_at", senders.LEASE
    for model in apps.get_models():
        if issubclass(model, StoredWork):
            yield model._default_manager.all(), "lease_until", _LEASE
