"""The nightly backup. It is due until it exists, so a machine that was off at night catches up."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from broadcasts.maintenance.backups import making
from broadcasts.models import Heartbeat
from broadcasts.runtime import backup_folder, home_locks, logs, queues
from broadcasts.runtime.backup_folder import Occasion

logger = logging.getLogger(__name__)

_HOUR = 4  # after the clean-up
_LOOK_EVERY_SECONDS = 30
_RETRY_SECONDS = 3600
_EXAMINE_EVERY_SECONDS = 6 * 3600


def wake_when_due(now: datetime) -> None:
    """The sweep itself stays out of the folder, which may be on a server that hangs."""
    if Heartbeat.age("backups") > _LOOK_EVERY_SECONDS:
        Heartbeat.beat("backups")
        queues.publish(queues.BACK_UP)


def work() -> None:
    with home_locks.in_turn("nightly", waits=False) as is_ours:
        if not is_ours:
            return
        if Heartbeat.age("backup_expiry") > _RETRY_SECONDS:  # first, since that makes room
            Heartbeat.beat("backup_expiry")
            with logs.survived("Deleting expired backups"):
                making.expire()
        if Heartbeat.age("backup_damage") > _EXAMINE_EVERY_SECONDS:
            Heartbeat.beat("backup_damage")
            with logs.survived("Reading the last backup"):
                backup_folder.examine()
        if _is_due():
            _make()


def _make() -> None:
    # Noted beforehand, so that a backup which kills its worker is not tried again at once.
    note = backup_folder.failure_note()
    note.touch()
    try:
        making.into_folder(Occasion.NIGHTLY)
    except Exception as error:
        logger.error("The nightly backup failed: %s", error)
        note.write_text(str(error) or type(error).__name__, "utf-8")


def _is_due() -> bool:
    if not settings.TELECAST_BACKUPS_KEPT:
        return False
    now = timezone.now().astimezone(timezone.get_default_timezone())
    note = backup_folder.failure_note()
    if note.exists() and abs(now.timestamp() - note.stat().st_mtime) < _RETRY_SECONDS:
        return False
    night = (now - timedelta(hours=_HOUR)).replace(hour=_HOUR, minute=0, second=0, microsecond=0)
    nightly = (each for each in backup_folder.kept() if each.label.occasion == Occasion.NIGHTLY)
    return not any(each.label.made_at >= night and each.is_good for each in nightly)
