"""The task that fetches the files that people have sent, several at a time."""

import asyncio
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from broadcasts.botapi import limits
from broadcasts.botapi.client import NOT_SERVED, UPLOAD_SECONDS
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Incoming
from broadcasts.runtime import logs, queues, telegram_client
from broadcasts.runtime.exclusive_tasks import ExclusiveTask, SecondsLeft
from subscribers import clock

MOST_ATTEMPTS = 6
_MOST_AT_ONCE = 8
_LOOK_EVERY_SECONDS = 0.25
_FIRST_WAIT = timedelta(seconds=5)  # and four times as long after each further failure
_File = Incoming.FileState

TASK = ExclusiveTask(
    queues.FETCH_FILES,
    UPLOAD_SECONDS + 60,  # enough for the slowest download that can succeed
    lambda now: Incoming.objects.filter(fetch_at__lte=now).exists(),
)


def work() -> None:
    TASK.run(_fetch_due)


def _fetch_due(seconds_left: SecondsLeft) -> None:
    fetching: dict[asyncio.Task[Outcome], Incoming] = {}
    with asyncio.Runner() as runner:  # which cancels what is still open at its end
        while seconds_left():
            while len(fetching) < _MOST_AT_ONCE and (row := _claim(fetching.values())):
                with logs.survived(f"Fetching the file of incoming message {row.pk}"):
                    download = _download(row.bot.token, row.file_id)
                    fetching[runner.get_loop().create_task(download)] = row
            if not fetching:
                return
            done, _open = runner.run(
                asyncio.wait(
                    fetching, timeout=_LOOK_EVERY_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
            )
            for task in done:
                row = fetching.pop(task)
                with logs.survived(f"Fetching the file of incoming message {row.pk}"):
                    _record(row, task.result())
    for row in fetching.values():  # the successor starts these again, and no attempt is lost
        _unchanged(row).update(
            file_state=_File.WAITING, fetch_at=clock.now(), attempts=row.attempts - 1
        )


def _claim(busy: Iterable[Incoming]) -> Incoming | None:
    """Claims one file at a time for each chat, so that nobody's wait behind one person's."""
    due = Incoming.objects.filter(fetch_at__lte=clock.now()).select_related("bot")
    free = due.exclude(conversation__in=[row.conversation_id for row in busy])
    if row := free.order_by("fetch_at").first():
        # The next attempt is booked first, so that one which dies with its task is made again.
        row.attempts += 1
        _unchanged(row).update(
            file_state=_File.FETCHING, fetch_at=_next_attempt(row), attempts=row.attempts
        )
    return row


def _unchanged(row: Incoming) -> QuerySet[Incoming]:
    """An edit that replaces the file also gives the row another path."""
    return Incoming.objects.filter(pk=row.pk, file_path=row.file_path, fetch_at__isnull=False)


def _next_attempt(row: Incoming) -> datetime:
    return clock.now() + _FIRST_WAIT * 4 ** (min(row.attempts, MOST_ATTEMPTS - 1) - 1)


async def _download(token: str, file_id: str) -> Outcome:
    async with telegram_client.client() as client:
        return await client.download(token, file_id, limits.DOWNLOAD_BYTES)


def _record(row: Incoming, outcome: Outcome) -> None:
    same = _unchanged(row)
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
        same.update(file_state=_File.WAITING, fetch_at=_next_attempt(row))


def _store(row: Incoming, content: bytes) -> bool:
    with logs.survived(f"Storing the file of incoming message {row.pk}"):
        default_storage.delete(row.file_path)  # what an attempt that died has left
        default_storage.save(row.file_path, ContentFile(content))
        return True
    return False
