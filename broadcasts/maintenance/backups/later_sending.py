"""What the database that a restore replaces has sent since the backup, and must not go again."""

from datetime import datetime
from typing import NamedTuple

from django.db import connection
from pydantic import BaseModel

from broadcasts.models import DirectMessage, Run, Schedule, SpentKey
from broadcasts.scheduling import beat_rows, schedules
from broadcasts.team.actors import OPERATOR


class Sent(NamedTuple):
    bot: int  # its Telegram id
    campaign: int
    key: str


class Sending(BaseModel):
    runs: list[Sent] = []
    spent_keys: list[str] = []


def read(since: datetime) -> Sending:
    """The database may be of any version."""
    tables = connection.introspection.table_names()
    runs = Run.objects.filter(started_at__gte=since)
    # Other routes make their keys of row numbers, which the restored database gives out again.
    called = runs.filter(route__in=SpentKey.ROUTES).values_list("key", flat=True)
    spent = list(map(SpentKey.of_run, called))
    if DirectMessage._meta.db_table in tables:
        messages = DirectMessage.objects.filter(created_at__gte=since)
        spent += [
            SpentKey.of_message(*row)
            for row in messages.values_list("bot__telegram_id", "key_digest")
        ]
    if SpentKey._meta.db_table in tables:
        spent += SpentKey.objects.values_list("pk", flat=True)
    sends = runs.filter(kind=Run.Kind.SEND).values_list("bot__telegram_id", "campaign", "key")
    return Sending(runs=list(map(Sent._make, sends)), spent_keys=spent)


def apply(sending: Sending) -> list[Schedule]:
    """Returns the single times that it paused, because their post has gone out ahead of them."""
    keys = [SpentKey(digest) for digest in sending.spent_keys]
    SpentKey.objects.bulk_create(keys, batch_size=500, ignore_conflicts=True)
    paused = []
    for schedule in Schedule.objects.filter(paused=False, next_due_at__isnull=False):
        campaign = schedule.campaign
        post = (campaign.bot.telegram_id, campaign.pk)
        sent = {run.key for run in sending.runs if (run.bot, run.campaign) == post}
        if sent - set(campaign.runs.values_list("key", flat=True)) and beat_rows.read(schedule).at:
            schedules.set_paused(schedule, True, OPERATOR)
            paused.append(schedule)
    return paused
