"""Log lines that name their task, run and bot, and never hold a token or a hook's secret."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from celery import current_task
from pythonjsonlogger.json import JsonFormatter

from broadcasts.botapi.tokens import RedactingFormatter

if TYPE_CHECKING:  # logging is set up before models can be imported
    from broadcasts.models import Run

_CONTEXT = ("task", "task_id", "bot", "run")


@contextmanager
def survived(work: str) -> Iterator[None]:
    """Log an error and go on, so that one broken row does not stop the recovery of the rest."""
    try:
        yield
    except Exception:
        logging.getLogger(__name__).exception("%s failed", work)


def about(run: "Run") -> dict[str, object]:
    """The `extra` of a line about a run."""
    return {"run": run.pk, "bot": run.bot.username}


class TaskFilter(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        if current_task and current_task.request.id:
            record.task, record.task_id = current_task.name, current_task.request.id
        return True


class _Discreet(RedactingFormatter):
    """Django logs the path of each request that it refuses."""

    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"hook_[\w-]{43}", "[secret]", super().format(record))


class Plain(_Discreet):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:
        context = (f"{name}={getattr(record, name)}" for name in _CONTEXT if hasattr(record, name))
        return " ".join([super().formatMessage(record), *context])


class Json(_Discreet, JsonFormatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")
