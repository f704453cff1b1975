"""What can be wrong with an install, and how to mend it: for doctor, the status page and alerts."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.template.defaultfilters import filesizeformat

from broadcasts.bot import telegram_setup
from broadcasts.models import PauseReason, Poller, Run
from broadcasts.monitoring import backup_state, broker, disk, workers
from broadcasts.runtime import (
    backup_folder,
    command_line,
    encryption_key,
    migrating,
    pooler,
    queues,
    signing_key,
)
from broadcasts.sending import senders
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

MOST_BACKLOG = 1500
# The last is the name by which Prometheus calls the service inside Compose.
_INNER_HOSTS = {"127.0.0.1", "localhost", "[::1]", "web"}
_STALLED_AFTER = timedelta(minutes=1)
_LONG_HOLD = timedelta(minutes=10)


@dataclass(frozen=True)
class Check:
    key: str
    title: str
    passed: bool
    cure: str = ""
    note: str = ""  # what there is to know even when it passes


def run_all(
    bots: QuerySet[Bot], ask_telegram: bool = False, read_backup: bool = False
) -> list[Check]:
    found = list(storage())
    if all(check.passed for check in found):
        found += _database_use()
        found += _processes()
        for bot in bots.select_related("pace"):
            found += _bot(bot, ask_telegram)
        found += _runs(bots)
        if read_backup:
            backup_folder.examine()
        found.append(_backup())
    return [*found, _disk_space(), *_settings()]


def storage() -> Iterator[Check]:
    """What must be well for Telecast to do anything."""
    if full := disk.where_full():
        cure = _("The disk of %s is full, so nothing can be sent. Make room, and all goes on.")
        yield Check("disk", _("Room to write"), False, cure % full)
        return
    yield Check("disk", _("Room to write"), True)
    try:
        is_current, newer = not migrating.is_behind(), migrating.newer_problem()
    except DatabaseError as error:
        connection.close()
        cause = str(error).strip().partition("\n")[0]
        yield Check(
            "database", _("Database"), False, _("Start it, or mend DATABASE_URL: %s") % cause
        )
        return
    yield Check("database", _("Database"), True)
    cure = _("Run “%s”.") % command_line.of("migrate")
    yield Check("migrations", _("Migrations"), is_current and not newer, newer or cure)


def _database_use() -> Iterator[Check]:
    problem = signing_key.problem()
    yield Check("signing_key", _("Signing key"), not problem, problem)
    problem = encryption_key.problem()
    yield Check("encryption_key", _("Encryption key"), not problem, problem)
    if connection.vendor == "postgresql":
        problem = pooler.problem()
        yield Check("sessions", _("Database sessions"), not problem, problem)


def _backup() -> Check:
    note, cure = backup_state.read()
    return Check("backup", _("Backups"), not cure, cure and phrases.join(" ", [note, cure]), note)


def _disk_space() -> Check:
    folder, free = min(disk.free_bytes().items(), key=lambda found: found[1])
    cure = _("Only %(free)s are free in %(folder)s. Sending stops when its disk is full.")
    is_enough = free >= settings.TELECAST_LOW_DISK_MB * 2**20
    left = {"free": filesizeformat(free), "folder": folder}
    return Check("disk_space", _("Free disk space"), is_enough, cure % left)


def _processes() -> Iterator[Check]:
    try:
        backlog = broker.ask_for_backlog()
    except broker.Unreachable as cause:
        yield Check(
            "broker", _("Broker"), False, _("Start it, or mend CELERY_BROKER_URL: %s") % cause
        )
        return
    yield Check("broker", _("Broker"), True)
    missing = workers.unattended_queues()
    for queue in queues.NAMES:
        cure = _("Run “%(start)s”, or start a worker of your own with “-Q %(queue)s”.")
        cure %= {"start": command_line.start(), "queue": queue}
        yield Check(
            f"worker:{queue}", _("A worker for the queue “%s”") % queue, queue not in missing, cure
        )
    is_short = max(backlog.values()) <= MOST_BACKLOG
    cure = _("Over %d tasks are waiting: add workers.") % MOST_BACKLOG
    yield Check("backlog", _("Backlog"), is_short, cure)
    cure = _("Run “%s”, or start your own beat. Until then the workers stand in.")
    cure %= command_line.start()
    yield Check("beat", _("Beat"), workers.beat_age() < workers.SILENT_SECONDS, cure)


def _bot(bot: Bot, ask_telegram: bool) -> Iterator[Check]:
    problem = ""
    try:
        token = bot.token
        if ask_telegram:
            telegram_setup.ask(token, "getMe")
            if bot.updates == Bot.Updates.WEBHOOK:
                telegram_setup.look_at_webhook(bot)
    except Refusal as refusal:
        problem = str(refusal)
    if bot.token_revoked:
        problem = _("Telegram no longer accepts the token of %s: replace it first.") % bot
    yield Check(f"token:{bot.pk}", _("The token of %s") % bot, not problem, problem)

    key, title, now = f"updates:{bot.pk}", _("The updates of %s") % bot, clock.now()
    if bot.updates == Bot.Updates.WEBHOOK and not problem:
        yield Check(key, title, not bot.webhook_problem, bot.webhook_problem)
    elif bot.updates == Bot.Updates.POLL and not problem:
        is_polled = Poller.objects.filter(bot=bot, lease_until__gt=now).exists()
        cure = _("Run “%(start)s”, or “%(poll)s” by itself.")
        cure %= {"start": command_line.start(), "poll": command_line.of("poll")}
        yield Check(key, title, is_polled, cure)
    elif bot.lost_updates_at:
        cure = _("Another program took the updates of %s, so polling was switched off.") % bot
        yield Check(key, title, False, cure)

    pace = getattr(bot, "pace", None)
    if pace and senders.runs_due(now).filter(bot=bot).exists():
        is_held = pace.probe or (pace.hold_until and pace.hold_until > now + _LONG_HOLD)
        cure = _("Its runs wait, and go on by themselves. The last answer: %s") % pace.hold_detail
        yield Check(f"hold:{bot.pk}", _("Telegram takes messages from %s") % bot, not is_held, cure)


def _runs(bots: QuerySet[Bot]) -> Iterator[Check]:
    now = clock.now()
    overdue = senders.runs_due(now - _STALLED_AFTER).filter(bot__in=bots)
    is_stalled = any(workers.none_sending(run, now) for run in overdue)
    cure = _("Deliveries are due and nothing sends them. Read the log of the “send” worker.")
    yield Check("sending", _("Sending"), not is_stalled, cure)
    paused = Run.objects.filter(ended_at=None, state=Run.State.PAUSED, bot__in=bots)
    for run in paused.exclude(pause_reason=PauseReason.STAFF).select_related("campaign"):
        yield Check(f"run:{run.pk}", str(run), False, run.get_pause_reason_display())


def _settings() -> Iterator[Check]:
    is_public = set(settings.ALLOWED_HOSTS) - _INNER_HOSTS
    faults = [
        (settings.DEBUG, _("Switch DEBUG off: error pages show private data.")),
        ("*" in settings.ALLOWED_HOSTS, _("List host names in ALLOWED_HOSTS, and not *.")),
        (
            is_public and not settings.PUBLIC_URL.startswith("https://"),
            _("Logins can be overheard: use an HTTPS proxy, and give its address as PUBLIC_URL."),
        ),
        (len(settings.SECRET_KEY) < 32, _("Give SECRET_KEY at least 32 random characters.")),
    ]
    cures = [cure for applies, cure in faults if applies]
    yield Check("settings", _("Safe settings"), not cures, phrases.join(" ", cures))
