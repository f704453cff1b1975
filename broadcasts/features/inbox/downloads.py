"""Fetches the files that people have sent, in threads that a task only starts.

A slow download thus takes no place in any worker's pool. If its process ends, its lease runs out,
and the sweep has it made again.
"""

import asyncio
from datetime import datetime, timedelta
from threading import Lock, Thread

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from broadcasts.botapi import limits
from broadcasts.botapi.client import NOT_SERVED, UPLOAD_SECONDS
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Incoming
from broadcasts.runtime import logs, queues, telegram_client
from subscribers import clock

MOST_ATTEMPTS = 6
_MOST_THREADS = 4
_LEASE = timedelta(seconds=UPLOAD_SECONDS + 60)
_FIRST_WAIT = timedelta(seconds=5)  # and four times as long after each further failure
_File = Incoming.FileState

_threads: list[Thread] = []
_claiming = Lock()


def wake_due(now: datetime) -> None:
    if Incoming.objects.filter(fetch_at__lte=now).exists():
        queues.publish(queues.FETCH_FILES)


def start() -> None:
    """Returns at once."""
    _threads[:] = [thread for thread in _threads if thread.is_alive()]
    if len(_threads) < _MOST_THREADS:
        _threads.append(thread := Thread(target=_work_in_thread, daemon=True))
        thread.start()


def work() -> None:
    while row := _claim():
        _record(row, asyncio.run(_download(row.bot.token, row.file_id)))


def _work_in_thread() -> None:
    with logs.survived("Fetching files"):
        work()
    connection.close()


def _claim() -> Incoming | None:
    """One at a time for each chat, so that nobody's files wait behind one person's."""
    with _claiming:
        now = clock.now()
        busy = Incoming.objects.filter(fetch_at__gt=now, file_state=_File.FETCHING)
        due = Incoming.objects.filter(fetch_at__lte=now).select_related("bot")
        free = due.exclude(conversation__in=busy.values("conversation")).order_by("fetch_at")
        for row in free[:_MOST_THREADS]:
            row.attempts += 1
            lease = {"file_state": _File.FETCHING, "fetch_at": now + _LEASE}
            if due.filter(pk=row.pk).update(attempts=row.attempts, **lease):
                return row
    return None


async def _download(token: str, file_id: str) -> Outcome:
    async with telegram_client.client() as client:
        return await client.download(token, file_id, limits.DOWNLOAD_BYTES)


def _record(row: Incoming, outcome: Outcome) -> None:
    # An edit that replaces the file also gives the row another path.
    same = Incoming.objects.filter(pk=row.pk, file_path=row.file_path, fetch_at__isnull=False)
    if outcome.accepted and _store(row, outcome.result):
        same.update(file_state=_File.STORED, file_size=len(outcome.result), fetch_at=None)
        if not Incoming.objects.filter(pk=row.pk, file_path=row.file_path).exists():
            default_storage.delete(row.file_path)  # they were erased meanwhile
    elif outcome.verdict is Verdict.TOO_LARGE:
        same.update(file_state=_File.TOO_LARGE, file_size=0, fetch_at=None)
    elif outcome.verdict is Verdict.FILE_REFUSED or row.attempts >= MOST_ATTEMPTS:
        state = _File.UNSHARED if outcome is NOT_SERVED else _File.FAILED
        same.update(file_state=state, file_size=0, fetch_at=None)
    else:
        wait = _FIRST_WAIT * 4 ** (row.attempts - 1)
        same.update(file_state=_File.WAITING, fetch_at=clock.now() + wait)


def _store(row: Incoming, content: bytes) -> bool:
    with logs.survived(f"Storing the file of incoming message {row.pk}"):
        default_storage.delete(row.file_path)  # what an attempt that died has left
        default_storage.save(row.file_path, ContentFile(content))
        return True
    return False
