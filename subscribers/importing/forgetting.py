"""Takes an erased person out of what a bot's imports have kept."""

from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext_lazy as _

from subscribers.errors import Refusal
from subscribers.importing import cells
from subscribers.importing.columns import Role
from subscribers.mentions import Mentions
from subscribers.models import Import, Job, RejectedRow, Subscriber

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
        jobs.filter(pk=job.pk).update(problem=mentions.blanked_in(job.problem))
    roles_by_job = dict(jobs.values_list("pk", "roles"))
    rows = RejectedRow.objects.filter(job__in=jobs).annotate(text=Cast("cells", TextField()))
    for row in list(rows.filter(mentions.may_be_in("text"))):
        if _is_theirs(row.cells, roles_by_job[row.job_id], subscriber.chat_id, mentions):
            row.delete()
        elif any(map(mentions.are_in, row.cells)):
            row.cells = [mentions.blanked_in(cell) for cell in row.cells]
            row.reason = mentions.blanked_in(row.reason)
            row.save(update_fields=["cells", "reason"])


def _is_theirs(row: list[str], roles: list[str], chat_id: int, mentions: Mentions) -> bool:
    """A row with a chat id is that chat's. Only one without can be known by other marks."""
    by_role = dict(zip(roles, row, strict=False))
    given_id = by_role.get(Role.CHAT_ID, "")
    try:
        return cells.chat_id(given_id) == chat_id
    except Refusal:
        has_username = any(map(mentions.is_username, (given_id, by_role.get(Role.USERNAME, ""))))
        return has_username or any(map(mentions.are_in, row))
