"""Whether anything is there to do the work, judged by what has lately been done."""

from datetime import datetime, timedelta

from broadcasts.models import Heartbeat, Run
from broadcasts.sending import relay, senders

_SILENT_SECONDS = 12


def none_running() -> bool:
    return Heartbeat.age("sweep") > _SILENT_SECONDS


def none_sending(run: Run, now: datetime) -> bool:
    overdue = senders.runs_due(now - timedelta(seconds=_SILENT_SECONDS)).filter(pk=run.pk)
    return (
        Heartbeat.age("send") > relay.LEG_SECONDS + _SILENT_SECONDS
        and run.bot_id in senders.unattended(now)
        and overdue.exists()
    )
