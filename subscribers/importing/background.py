"""Checks or imports a file, for the page and the command alike. It resumes after a crash."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import IO

from django.conf import settings
from django.db import transaction
from django.utils import translation

from subscribers import batches, clock, consent, tags
from subscribers.errors import Refusal
from subscribers.importing import batch_store, columns, findings, parallel_batches, tables
from subscribers.importing.batch import Batch
from subscribers.importing.choices import Choices
from subscribers.importing.columns import Role
from subscribers.importing.erased_people import FILE_IS_GONE
from subscribers.importing.records import Reader
from subscribers.importing.tables import Table
from subscribers.leases import Lease, leased
from subscribers.models import Import, Job, RejectedRow, Route, Subscriber
from subscribers.phrases import gettext_lazy as _

# Opening a large workbook is one long step.
LEASE_SECONDS = 45
INTERRUPTED = _("The command was interrupted. Run it again to finish.")

_FROM_THE_START = {"cursor": 0, "counts": {}, "people": {}, "stored_ahead": {}}


def open_table(file: IO[bytes], choices: Choices) -> Table:
    return tables.read(file, choices.encoding, choices.sheets)


@contextmanager
def uploaded_file(job: Import) -> Iterator[IO[bytes]]:
    if not job.file or not job.file.storage.exists(str(job.file.name)):
        raise Refusal(FILE_IS_GONE)
    with job.file.storage.open(str(job.file.name)) as file:
        yield file


def check(job: Import, roles: list[Role], choices: Choices) -> None:
    """Starts a dry run. Columns that outlast a change of encoding or sheets keep their roles."""
    earlier = Choices(**job.choices)
    header, sample, changes = job.header, job.examples, {}
    if (choices.encoding, choices.sheets) != (earlier.encoding, earlier.sheets):
        with uploaded_file(job) as file:
            table = open_table(file, choices)
        header, sample, changes = table.header, table.sample, findings.of_table(table)
    if header != job.header:
        by_heading = dict(zip(job.header, roles, strict=True))
        kept = {n: by_heading.pop(name) for n, name in enumerate(header) if name in by_heading}
        roles, choices = columns.guess(header, sample, kept), replace(choices, meanings={})
    columns.check(roles, sample, header)
    _start_dry_run(job, changes | {"roles": roles, "choices": asdict(choices)})


@transaction.atomic
def _start_dry_run(job: Import, changes: Mapping[str, object]) -> None:
    idle = Import.objects.filter(pk=job.pk, was_confirmed=False).exclude(state__in=Job.BUSY)
    if idle.update(state=Job.State.CHECKING, problem="", **changes, **_FROM_THE_START):
        job.rejected_rows.all().delete()


@transaction.atomic
def confirm(job: Import) -> None:
    checked = Import.objects.filter(pk=job.pk, state=Job.State.CHECKED)
    if checked.update(state=Job.State.WORKING, was_confirmed=True, **_FROM_THE_START):
        job.rejected_rows.all().delete()


def work_on(job_id: int, should_stop: Callable[[], bool]) -> None:
    row = Import.objects.filter(pk=job_id, state__in=Job.BUSY)
    with leased(row, LEASE_SECONDS) as lease:
        if not lease:
            return
        job = row.get()
        try:
            with _in_language_of(job):
                if not job.file and job.was_confirmed and not job.started_by_id:
                    raise Refusal(INTERRUPTED)
                with uploaded_file(job) as file:
                    run(job, open_table(file, Choices(**job.choices)), lease, should_stop)
        except Refusal as problem:
            row.update(state=Job.State.STOPPED, problem=str(problem))
        job.refresh_from_db()
        if job.state == Job.State.DONE or not job.file:
            job.forget_file()


def run(job: Import, table: Table, lease: Lease[Import], should_stop: Callable[[], bool]) -> None:
    """`should_stop` is asked after each batch."""
    reader = Reader(table, [Role(role) for role in job.roles], Choices(**job.choices), job.bot)
    total = reader.survey(tags.split(job.tag), lease.renew)
    # Before a file without a usable row is refused, so that staff can see why and mend it.
    with lease.step() as current:
        current.lines, current.findings = total, findings.of_survey(table, reader, total)
        current.save(update_fields=["lines", "findings"])
    reader.count_rows()

    def still_to_do() -> Iterator[Batch]:
        for batch in reader.batches(already_read=job.cursor):
            is_done = batch.rows_read <= job.cursor or str(batch.rows_before) in job.stored_ahead
            if is_done or batch.rows_before == batch.rows_read:
                lease.renew()
            else:
                yield batch

    with _with_few_collections():
        for _batch, _counts in parallel_batches.apply(partial(_take, job, lease), still_to_do()):
            if should_stop():
                return
    if job.was_confirmed and total > batches.size():
        batches.analyze(Subscriber, "bot_id")
    with lease.step() as done:
        done.state = Job.State.DONE if done.was_confirmed else Job.State.CHECKED
        done.save(update_fields=["state"])


def _take(job: Import, lease: Lease[Import], batch: Batch) -> Counter[str]:
    label = tags.split(job.tag)
    batches.let_others_write()
    with _in_language_of(job):
        if not job.was_confirmed:
            return _note_progress(lease, batch, batch_store.preview(job.bot, batch, label))
        cause = consent.Cause(Route.IMPORT, clock.now(), None, job.started_by_id, job.pk)
        with transaction.atomic():
            return _note_progress(lease, batch, batch_store.store(job.bot, batch, label, cause))


def _note_progress(lease: Lease[Import], batch: Batch, counts: Counter[str]) -> Counter[str]:
    with lease.step() as job:
        rejected = [
            {"job_id": job.pk, "line": row.line, "reason": row.reason, "cells": row.cells}
            for row in batch.rejections
        ]
        batches.insert(RejectedRow, rejected)
        job.counts = Counter(job.counts) + counts
        people = Counter(job.people)
        people.update(batch.people)  # unlike +, it can take away
        job.people = people
        # Two batches are stored at once, so the later may be first to finish.
        job.stored_ahead[str(batch.rows_before)] = batch.rows_read
        while str(job.cursor) in job.stored_ahead:
            job.cursor = job.stored_ahead.pop(str(job.cursor))
        job.save(update_fields=["counts", "people", "cursor", "stored_ahead"])
    return counts


def _in_language_of(job: Import) -> translation.override:
    return translation.override(job.choices.get("language") or settings.LANGUAGE_CODE)


@contextmanager
def _with_few_collections() -> Iterator[None]:
    """By default, each batch would set the garbage collector off dozens of times."""
    before = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
