"""Tells the operator once when a check starts to fail, and once when it passes again."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import httpx
from django.conf import settings
from django.core.mail import send_mail

from broadcasts.botapi.json_types import Json
from broadcasts.monitoring import alert_chats
from broadcasts.monitoring.checks import Check
from subscribers import languages, phrases
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
# While one of these fails, the checks after it are not made, so their absence is no recovery.
_BLINDING = {"disk", "database", "migrations", "broker"}
_FAILURES = (OSError, httpx.HTTPError, Refusal)

_Channel = Callable[[str, Check], object]  # takes the subject too


def are_wanted() -> bool:
    return bool(_channels() or settings.TELECAST_HEARTBEAT_URL)


def react(checks: list[Check]) -> None:
    alert_chats.remember_bot()
    incidents, channels = _incidents(_file()), _channels()
    failing = {check.key: check for check in checks if not check.passed}
    for key, check in failing.items():
        incident = incidents.setdefault(
            key, {"title": check.title, "since": time.time(), "told": []}
        )
        if time.time() - incident["since"] >= settings.TELECAST_ALERT_AFTER_SECONDS:
            for name in [name for name in channels if name not in incident["told"]]:
                _tell(name, check, incident)
    over = {check.key for check in checks} if _BLINDING & failing.keys() else set(incidents)
    for key in (over & incidents.keys()) - failing.keys():
        incident = incidents[key]
        title = next((check.title for check in checks if check.key == key), _(incident["title"]))
        for name in [name for name in channels if name in incident["told"]]:
            _tell(name, Check(key, title, True), incident)
        if not channels.keys() & incident["told"]:
            del incidents[key]
    _save()
    if settings.TELECAST_HEARTBEAT_URL and not failing:
        _attempt("heartbeat", partial(_request, "GET", settings.TELECAST_HEARTBEAT_URL))


def send_test() -> Iterator[tuple[str, str]]:
    """Each channel's name, and why it failed, if it did."""
    alert_chats.remember_bot()
    check = Check("test", "", True, _("Nothing is wrong. Real alerts will arrive here too."))
    for name, channel in _channels().items():
        try:
            channel(_("Telecast: a test alert"), check)
        except _FAILURES as error:
            yield name, _cause(error)
        else:
            yield name, ""


def _file() -> Path:
    return settings.TELECAST_HOME / "incidents.json"


@cache
def _incidents(path: Path) -> dict[str, Json]:
    """Kept in memory, and in a file for the next start, because the database may be failing."""
    return json.loads(path.read_text()) if path.exists() else {}


def _save() -> None:
    with suppress(OSError):  # a full disk must not stop the alert about it
        draft = _file().with_suffix(".new")
        draft.write_text(json.dumps(_incidents(_file())))
        draft.replace(_file())


def _tell(name: str, check: Check, incident: Json) -> None:
    """An alert is noted first, so that a watcher killed in mid-send does not repeat it."""
    before = incident["told"]
    incident["told"] = [each for each in before if each != name] + [name] * (not check.passed)
    _save()
    words = _("Telecast, well again: %s") if check.passed else _("Telecast, trouble: %s")
    subject = words % check.title
    if not _attempt(name, partial(_channels()[name], subject, check)):
        incident["told"] = before
        _save()


def _channels() -> dict[str, _Channel]:
    channels: dict[str, _Channel] = {
        f"chat {chat_id}": partial(_to_chat, chat_id) for chat_id in settings.TELECAST_ALERT_CHATS
    }
    if settings.TELECAST_ALERT_EMAILS:
        channels["e-mail"] = _by_mail
    if settings.TELECAST_ALERT_URL:
        channels["webhook"] = _to_webhook
    return channels


def _to_chat(chat_id: int, subject: str, check: Check) -> None:
    with languages.speaking(alert_chats.language_of(chat_id)):
        text = f"{phrases.worded(subject)}\n{phrases.worded(check.cure)}"
    alert_chats.send(chat_id, text.strip())


def _by_mail(subject: str, check: Check) -> None:
    send_mail(" ".join(subject.split()), check.cure, None, settings.TELECAST_ALERT_EMAILS)


def _to_webhook(subject: str, check: Check) -> None:
    news = {"check": check.key, "passed": check.passed, "text": f"{subject}\n{check.cure}".strip()}
    _request("POST", settings.TELECAST_ALERT_URL, news)


def _request(method: str, address: str, body: object = None) -> None:
    httpx.request(method, address, json=body, timeout=_TIMEOUT_SECONDS).raise_for_status()


def _attempt(name: str, send: Callable[[], object]) -> bool:
    try:
        send()
    except alert_chats.Unconfirmed as error:
        logger.warning("The alert to %s may be lost. %s", name, error)
    except _FAILURES as error:
        logger.warning("The %s failed, and will be tried again: %s", name, _cause(error))
        return False
    return True


def _cause(error: Exception) -> str:
    """The address stays out of it, since it may be a secret."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return str(error) or type(error).__name__
