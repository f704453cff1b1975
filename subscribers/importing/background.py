"""Checks or imports an uploaded file in a task, and resumes where a dead task stopped."""

from collections import Counter
from collections.abc import Callable

from django.db import transaction
from django.utils.translation import gettext as _

from subscribers import batches, consent, tags
from subscribers.errors import Refusal
from subscribers.importing import storing, tables
from subscribers.importing.columns import Role
from subscribers.importing.records import Batch, Reader
from subscribers.leases import Lease, leased
from subscribers.models import Import, Job, RejectedRow, Route

# Opening a large workbook is one long step.
LEASE_SECONDS = 45


@transaction.atomic
def check(job: Import, roles: list[Role]) -> None:
    idle = Import.objects.filter(pk=job.pk, was_confirmed=False).exclude(state__in=Job.BUSY)
    if idle.update(state=Job.State.CHECKING, roles=roles, cursor=0, counts={}, problem=""):
        job.rejected_rows.all().delete()


@transaction.atomic
def confirm(job: Import) -> None:
    checked = Import.objects.filter(pk=job.pk, state=Job.State.CHECKED)
    if checked.update(state=Job.State.WORKING, was_confirmed=True, cursor=0, counts={}):
        job.rejected_rows.all().delete()


def work_on(job_id: int, should_stop: Callable[[], bool]) -> None:
    row = Import.objects.filter(pk=job_id, state__in=Job.BUSY)
    with leased(row, LEASE_SECONDS) as lease:
        if not lease:
            return
        try:
            _work(row.get(), lease, should_stop)
        except Refusal as problem:
            row.update(state=Job.State.STOPPED, problem=str(problem))


def _work(job: Import, lease: Lease[Import], should_stop: Callable[[], bool]) -> None:
    if not job.file or not job.file.storage.exists(str(job.file.name)):
        raise Refusal(_("The file was deleted, after a week or to erase someone: upload it again."))
    with job.file.storage.open(str(job.file.name)) as file:
        reader = Reader(tables.read(file), [Role(role) for role in job.roles])
        if job.state == Job.State.CHECKING and not job.cursor:
            lines = reader.count_rows(job.bot, tags.split(job.tag))
            Import.objects.filter(pk=job.pk).update(lines=lines)
        for batch in reader.batches(already_read=job.cursor):
            if batch.rows_read <= job.cursor:
                lease.renew()
                continue
            _take(job, batch, lease)
            if should_stop():
                return
            batches.let_others_write()
    with lease.step() as job:
        job.state = Job.State.DONE if job.was_confirmed else Job.State.CHECKED
        job.save(update_fields=["state"])
    if job.was_confirmed:
        job.forget_file()


def _take(job: Import, batch: Batch, lease: Lease[Import]) -> None:
    label = tags.split(job.tag)
    counts = None if job.was_confirmed else storing.preview(job.bot, batch, label)
    with lease.step() as current:
        if counts is None:
            cause = consent.Cause.now(Route.IMPORT, job.started_by_id)
            counts = storing.store(job.bot, batch, label, cause)
        rejected = [{"job_id": job.pk, **vars(rejection)} for rejection in batch.rejections]
        batches.insert(RejectedRow, rejected)
        current.counts = Counter(current.counts) + counts
        current.cursor = batch.rows_read
        current.save(update_fields=["counts", "cursor"])
