"""Takes an erased person out of what a bot's imports have kept."""

from subscribers import batches
from subscribers.errors import Refusal
from subscribers.importing import cells
from subscribers.importing.columns import Role
from subscribers.mentions import Mentions
from subscribers.models import Import, Job, RejectedRow, Subscriber
from subscribers.phrases import gettext_lazy as _
from subscribers.redaction import Redactor

FILE_IS_GONE = _("The file was deleted, after a week or to erase someone: upload it again.")


def forget(subscriber: Subscriber) -> None:
    jobs = Import.objects.filter(bot=subscriber.bot_id)
    jobs.filter(state=Job.State.CHECKING).update(
        state=Job.State.STOPPED, problem=str(FILE_IS_GONE), lease_token=None, lease_until=None
    )
    # One person cannot be cut out of a spreadsheet, so files go whole. One that is being
    # stored goes when it is done.
    for job in jobs.exclude(file="").exclude(state=Job.State.WORKING):
        job.forget_file()

    mentions = Mentions(subscriber)
    for job in jobs.filter(mentions.may_be_in("problem")):
        if mentions.are_in(job.problem):
            jobs.filter(pk=job.pk).update(problem=mentions.blanked_in(job.problem))
    redactor = Redactor(subscriber)
    for job in jobs:
        for ids in batches.of_ids(job.rejected_rows.all()):
            rows, theirs = RejectedRow.objects.filter(pk__in=ids), []
            for pk, row, reason in list(rows.values_list("pk", "cells", "reason")):
                if _may_be_theirs(row, job.roles, subscriber.chat_id, redactor):
                    theirs.append(pk)
                elif any(map(mentions.are_in, row)):
                    blanked = list(map(mentions.blanked_in, row))
                    rows.filter(pk=pk).update(cells=blanked, reason=mentions.blanked_in(reason))
            RejectedRow.objects.filter(pk__in=theirs).delete()


def _may_be_theirs(row: list[str], roles: list[str], chat_id: int, redactor: Redactor) -> bool:
    """A row with a chat id is that chat's. One without is kept only if it names somebody else."""
    by_role = dict(zip(roles, row, strict=False))
    given_id = by_role.get(Role.CHAT_ID, "")
    try:
        return cells.chat_id(given_id) == chat_id
    except Refusal:
        has_username = by_role.get(Role.USERNAME, "").strip() or cells.is_username(given_id)
        return not has_username or redactor.record(row) != row
