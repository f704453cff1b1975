"""Tags, untags or unsubscribes a selection of any size, a batch at a time."""

from collections.abc import Callable

from subscribers import batches, consent, selection
from subscribers.leases import leased
from subscribers.models import BulkChange, Job, Route, Tagging

LEASE_SECONDS = 30


def work_on(job_id: int, should_stop: Callable[[], bool]) -> None:
    row = BulkChange.objects.filter(pk=job_id, state=Job.State.WORKING)
    with leased(row, LEASE_SECONDS) as lease:
        if not lease:
            return
        job = row.get()
        for ids in batches.of_ids(selection.selected(job.selection), after=job.cursor):
            with lease.step() as job:
                _apply(job, ids)
                row.update(cursor=ids[-1], done=job.done + len(ids))
            if should_stop():
                break
            batches.let_others_write()
        else:
            row.update(state=Job.State.DONE)


def _apply(job: BulkChange, ids: list[int]) -> None:
    if job.action == BulkChange.Action.UNSUBSCRIBE:
        consent.unsubscribe_many(ids, consent.Cause.now(Route.ADMIN, job.started_by_id))
    elif job.action == BulkChange.Action.TAG:
        batches.insert(Tagging, [{"subscriber_id": pk, "tag_id": job.tag_id} for pk in ids])
    else:
        Tagging.objects.filter(subscriber__in=ids, tag=job.tag).delete()
