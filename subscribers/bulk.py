"""Makes one change to a selection of any size, a batch at a time."""

from collections.abc import Callable

from subscribers import batches, consent, selection, tagging, undoing
from subscribers.leases import leased
from subscribers.models import BulkChange, Job, Route

LEASE_SECONDS = 30


def work_on(job_id: int, should_stop: Callable[[], bool]) -> None:
    row = BulkChange.objects.filter(pk=job_id, state=Job.State.WORKING)
    with leased(row, LEASE_SECONDS) as lease:
        if not lease:
            return
        job = row.get()
        for ids in batches.of_ids(selection.selected(job.selection), after=job.cursor):
            with lease.step() as job:
                done = _apply(job, ids)
                row.update(
                    cursor=ids[-1], done=job.done + done, kept_out=job.kept_out + len(ids) - done
                )
            if should_stop():
                break
            batches.let_others_write()
        else:
            row.update(state=Job.State.DONE)


def _apply(job: BulkChange, ids: list[int]) -> int:
    """Returns for how many it was done. The others' own choice stands in the way."""
    cause = consent.Cause.now(Route.ADMIN, job.started_by_id)
    if job.action == BulkChange.Action.UNDO_IMPORT:
        return undoing.undo(job.selection["named_by_import"], ids, cause)
    if job.action == BulkChange.Action.UNSUBSCRIBE:
        consent.unsubscribe_many(ids, cause)
        return len(ids)
    assert job.tag_id
    pairs = [(pk, job.tag_id) for pk in ids]
    if job.action == BulkChange.Action.TAG:
        return len(ids) - len(tagging.change(add=pairs))
    tagging.change(remove=pairs)
    return len(ids)
