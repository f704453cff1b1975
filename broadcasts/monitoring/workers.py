"""Whether anything is there to do the work, judged by what has lately been done."""

from datetime import datetime, timedelta

from django.db.models import Max, QuerySet
from django_celery_beat.models import PeriodicTask

from broadcasts.botapi.json_types import Json
from broadcasts.models import Heartbeat, Run, Worker
from broadcasts.runtime import queues
from broadcasts.sending import send_task, senders
from subscribers import clock

_OVERDUE_SECONDS = 12
# A worker with the solo pool says nothing for as long as a send task lasts.
SILENT_SECONDS = 30


def note(report: Json) -> None:
    Worker.objects.bulk_create(
        [Worker(seen_at=clock.now(), **report)],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["queues", "vitals", "seen_at"],
    )


def note_busy(name: str) -> None:
    """Reports from within a long task, which may leave its worker no process to report with."""
    now = clock.now()
    quiet = Worker.objects.filter(name=name, seen_at__lt=now - timedelta(seconds=_OVERDUE_SECONDS))
    if quiet.exists():
        quiet.update(seen_at=now)


def alive() -> QuerySet[Worker]:
    now = clock.now()
    lately = now - timedelta(seconds=SILENT_SECONDS), now + clock.SLACK
    return Worker.objects.filter(seen_at__range=lately).order_by("name")


def unattended_queues() -> list[str]:
    consumed = {queue for worker in alive() for queue in worker.queues}
    return [queue for queue in queues.NAMES if queue not in consumed]


def beat_age() -> float:
    last = PeriodicTask.objects.filter(task=queues.SWEEP).aggregate(at=Max("last_run_at"))["at"]
    # Beat stores its own machine's time, which may differ from the database's either way.
    return abs(clock.now() - last).total_seconds() if last else float("inf")


def none_running() -> bool:
    return Heartbeat.age("sweep") > _OVERDUE_SECONDS and Heartbeat.age("send") > SILENT_SECONDS


def none_sending(run: Run, now: datetime) -> bool:
    overdue = senders.runs_due(now - timedelta(seconds=_OVERDUE_SECONDS)).filter(pk=run.pk)
    return (
        Heartbeat.age("send") > send_task.WORK_SECONDS + _OVERDUE_SECONDS
        and run.bot_id in senders.unattended(now)
        and overdue.exists()
    )
