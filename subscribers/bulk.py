"""Makes one change to a selection of any size, a batch at a time.

It covers those whom its confirmation counted, as long as they still match the selection.
"""

from collections.abc import Callable, Iterator

from django.db import transaction
from django.db.models import Q

from subscribers import batches, consent, id_lists, import_undo, locks, selection, tagging
from subscribers.audiences import Selection
from subscribers.leases import Lease, leased
from subscribers.models import BulkChange, Job, Route, Status, Subscriber, Tag

LEASE_SECONDS = 30


def work_on(job_id: int, should_stop: Callable[[], bool]) -> None:
    row = BulkChange.objects.filter(pk=job_id, state=Job.State.WORKING)
    with leased(row, LEASE_SECONDS) as lease:
        if not lease:
            return
        job = row.get()
        counted = set(id_lists.unpack(job.counted)) if job.counted else None
        found = batches.of_ids(selection.selected(job.selection), after=job.cursor)
        while matching := _next(found, lease):
            ids = matching if counted is None else sorted(counted.intersection(matching))
            with lease.step() as job:
                done, kept_out = _apply(job, matching, ids)
                row.update(
                    cursor=matching[-1], done=job.done + done, kept_out=job.kept_out + kept_out
                )
            if should_stop():
                break
            batches.let_others_write()
        else:
            with lease.step() as job:
                row.update(state=Job.State.DONE, counted="")
                if job.action == BulkChange.Action.DELETE_TAG and job.tag:
                    _delete_with_holders(job.tag)


@transaction.atomic(savepoint=False)
def delete_tag(tag: Tag) -> BulkChange | None:
    """Returns the job that must follow, if it has more holders than can lose it at once."""
    if not tag.tagging_set.all()[batches.size() :].exists():
        _delete_with_holders(tag)
        return None
    BulkChange.objects.filter(tag=tag).delete()
    # No other name has a separator, so this frees the name and matches no message's condition.
    tag.name, tag.deleted = f"{Tag.SEPARATORS}{tag.pk}", True
    tag.save()
    holders: Selection = {"bot": tag.bot_id, "tag": tag.pk}
    return BulkChange.objects.create(
        bot=tag.bot,
        action=BulkChange.Action.DELETE_TAG,
        selection=holders,
        tag=tag,
        state=Job.State.WORKING,
    )


def _delete_with_holders(tag: Tag) -> None:
    Tag.with_deleted.select_for_update().filter(pk=tag.pk).first()  # so that nobody gains it now
    tagging.change(remove=list(tag.tagging_set.values_list("subscriber", "tag")))
    tag.delete()


def _next(found: Iterator[list[int]], lease: Lease[BulkChange]) -> list[int]:
    with lease.kept_alive():
        return next(found, [])


def _apply(job: BulkChange, matching: list[int], ids: list[int]) -> tuple[int, int]:
    """Returns how many of `ids` it changed, and how many their own choice kept from a tag."""
    cause = consent.Cause.now(Route.ADMIN, job.started_by_id)
    if job.action == BulkChange.Action.UNDO_IMPORT:
        return import_undo.undo(job.selection["named_by_import"], matching, ids, cause), 0
    if job.action == BulkChange.Action.UNSUBSCRIBE:
        locks.lock(ids)  # so that no other change falls between the count and this one
        people = Subscriber.objects.filter(pk__in=id_lists.as_sql(ids))
        leaving = people.filter(Q(subscribed=True) | Status.WAITING.condition).count()
        consent.unsubscribe_many(ids, cause)
        return leaving, 0
    assert job.tag_id
    pairs = [(pk, job.tag_id) for pk in ids]
    if job.action == BulkChange.Action.TAG:
        return tagging.change(add=pairs)
    return tagging.change(remove=pairs)
