"""Wakes whatever stored work nobody is doing, so that no lost message or dead task matters."""

from datetime import datetime

from django.db import transaction

from broadcasts import registry
from broadcasts.bot import replies, telegram_setup, updates
from broadcasts.campaigns import attribute_changes
from broadcasts.maintenance import clock_steps
from broadcasts.maintenance.backups import nightly as nightly_backup
from broadcasts.models import Heartbeat, PauseReason, Run
from broadcasts.reporting import direct_outcomes, notices, timeline
from broadcasts.runtime import logs, queues
from broadcasts.scheduling import firing
from broadcasts.sending import bounces, lifecycle, planning, repeats, rolling_runs, senders
from subscribers import clock, leases
from subscribers.models import BulkChange, Import, Job
from subscribers.phrases import gettext as _


def sweep() -> None:
    clock_steps.recover()
    Heartbeat.beat("sweep")
    steps = (
        senders.end_lapsed,
        replies.wake_overlooked,  # and with them every bot that has deliveries due
        bounces.settle_due,
        direct_outcomes.report_due,
        _tend_runs,
        firing.look_at_all,
        _wake_jobs,
        attribute_changes.wake_overlooked,
        updates.wake_overlooked,
        telegram_setup.wake_when_due,
        nightly_backup.wake_when_due,
        *registry.added().sweep_steps,
    )
    for step in steps:
        with logs.survived(f"The sweep's {step.__name__}"):
            step(clock.now())


def _tend_runs(now: datetime) -> None:
    open_runs = Run.objects.filter(ended_at=None)
    for crashing in leases.end_lapsed(open_runs).filter(state=Run.State.SENDING):
        with transaction.atomic():
            lifecycle.pause(lifecycle.lock(crashing.pk), PauseReason.CRASHES)
    rolling_runs.close_past_days(now)
    for run in [*open_runs.broadcasts().prefetch_related("version"), *rolling_runs.to_tend()]:
        with logs.survived(f"Tending run {run.pk}"):
            if not run.is_rolling:
                timeline.sample(run, now)
                for step in registry.added().open_run_steps:
                    step(run, now)
            if not planning.has_work(run, now):
                if not repeats.keeps_open(run, now):
                    lifecycle.end_if_done(run)
            elif not run.lease_token:
                queues.publish(queues.PLAN, run_id=run.pk)
    notices.send_due()


def _wake_jobs(now: datetime) -> None:
    for model, task in ((Import, queues.IMPORT), (BulkChange, queues.BULK_CHANGE)):
        busy = model.objects.filter(state__in=Job.BUSY)
        for job in leases.end_lapsed(busy):
            problem = _("Its task died three times without progress. Read the worker's log.")
            busy.filter(pk=job.pk).update(state=Job.State.STOPPED, problem=problem, lapses=0)
        for job_id in busy.filter(lease_token=None).values_list("pk", flat=True):
            queues.publish(task, job_id=job_id)
