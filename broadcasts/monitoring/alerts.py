"""Tells the operator once when a check starts to fail, and once when it passes again."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx
from django.conf import settings
from django.core.mail import send_mail
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.monitoring.checks import Check

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
# While one of these fails, the checks after it are not made, so their absence is no recovery.
_BLINDING = {"disk", "database", "migrations", "broker"}


def are_wanted() -> bool:
    return bool(_channels() or settings.TELECAST_HEARTBEAT_URL)


def react(checks: list[Check]) -> None:
    path = settings.TELECAST_HOME / "incidents.json"
    incidents = _incidents(path)
    failing = {check.key: check for check in checks if not check.passed}
    for key, check in failing.items():
        incident = incidents.setdefault(
            key, {"title": check.title, "since": time.time(), "told": []}
        )
        if time.time() - incident["since"] >= settings.TELECAST_ALERT_AFTER_SECONDS:
            unnotified = [name for name in _channels() if name not in incident["told"]]
            incident["told"] += [name for name in unnotified if _notify(name, check)]
    over = {check.key for check in checks} if _BLINDING & failing.keys() else set(incidents)
    for key in (over & incidents.keys()) - failing.keys():
        recovery, notified = Check(key, incidents[key]["title"], True), incidents[key]["told"]
        notified[:] = [
            name for name in notified if name in _channels() and not _notify(name, recovery)
        ]
        if not notified:
            del incidents[key]
    with suppress(OSError):  # a full disk must not stop the alert about it
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(incidents))
        draft.replace(path)
    if settings.TELECAST_HEARTBEAT_URL and not failing:
        _attempt("heartbeat", _request, "GET", settings.TELECAST_HEARTBEAT_URL)


@cache
def _incidents(path: Path) -> dict[str, Json]:
    """Kept in memory, and in a file for the next start, because the database may be failing."""
    return json.loads(path.read_text()) if path.exists() else {}


def _channels() -> list[str]:
    wanted = {"e-mail": settings.TELECAST_ALERT_EMAILS, "webhook": settings.TELECAST_ALERT_URL}
    return [name for name, setting in wanted.items() if setting]


def _notify(channel: str, check: Check) -> bool:
    words = _("Telecast, well again: %s") if check.passed else _("Telecast, trouble: %s")
    subject = words % " ".join(check.title.split())
    if channel == "e-mail":
        return _attempt(
            channel, send_mail, subject, check.cure, None, settings.TELECAST_ALERT_EMAILS
        )
    news = {"check": check.key, "passed": check.passed, "text": f"{subject}\n{check.cure}".strip()}
    return _attempt(channel, _request, "POST", settings.TELECAST_ALERT_URL, news)


def _request(method: str, address: str, body: object = None) -> None:
    httpx.request(method, address, json=body, timeout=_TIMEOUT_SECONDS).raise_for_status()


def _attempt(channel: str, send: Callable[..., object], *arguments: object) -> bool:
    try:
        send(*arguments)
    except (OSError, httpx.HTTPError) as error:
        logger.warning("The %s failed, and will be tried again: %s", channel, type(error).__name__)
        return False
    return True
