"""Makes test data, and empties the database again."""

from itertools import count
from uuid import uuid4

from django.contrib.auth.models import Group, Permission, User
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from broadcasts.campaigns import runs
from broadcasts.composing import versions
from broadcasts.models import BotLimit, Campaign, Run, Sender
from broadcasts.reporting.summary import Summary
from broadcasts.team.actors import OPERATOR
from config import periodic
from subscribers import batches, keys
from subscribers.models import Bot, Subscriber
from tests.harness.processes import wait_for
from tests.harness.telegram import Telegram

_numbers = count(100_001)
_KEPT = (
    "django_migrations",
    "django_content_type",
    "auth_permission",
    "auth_group",
    "telecast_live",
)
_installed = []  # the rows of beat's tables, as `periodic.install` last left them
_NAMES = ("Ada", "Bo", "Chen", "Dara", "Emeka", "Farah", "Gus")


def new_token():
    return f"{next(_numbers)}:AAH-secret-{uuid4().hex}"


def make_bot(people=0, limit=0, latency=0.005, **fields):
    """Unless asked otherwise, neither side limits the rate much, so that tests are quick."""
    token = new_token()
    number = int(token.partition(":")[0])
    bot = Bot.objects.create(
        telegram_id=number,
        encrypted_token=keys.encrypt(token),
        **{"username": f"sample{number}_bot", "name": "Sample bot", "rate": 300, **fields},
    )
    bot.telegram = Telegram(number)
    bot.telegram.configure(limit=limit, latency=latency)
    add_people(bot, range(1, people + 1))
    return bot


def add_people(bot, chat_ids, **fields):
    blank = Subscriber(bot=bot, joined_at=timezone.now(), **fields)
    stored = [f.attname for f in Subscriber._meta.fields[1:] if f.editable]
    row = {name: getattr(blank, name) for name in stored}
    for start in range(0, len(chat_ids), 20_000):
        rows = [
            row | {"chat_id": n, "first_name": fields.get("first_name", _NAMES[n % len(_NAMES)])}
            for n in chat_ids[start : start + 20_000]
        ]
        batches.insert(Subscriber, rows)


def make_campaign(bot, text="Hello", **fields):
    """`fields` are the campaign's, or its first part's."""
    of_part = {name: fields.pop(name) for name in list(fields) if not hasattr(Campaign, name)}
    campaign = Campaign.objects.create(bot=bot, **{"name": "News", **fields})
    campaign.parts.create(text=text, **of_part)
    return campaign


def set_text(campaign, text):
    campaign.parts.filter(pk=campaign.first_part.pk).update(text=text)


def make_staff(role=None, bots=None, permissions=(), name=None):
    """Without a role or permissions, a superuser."""
    user = User.objects.create(
        username=name or f"{role or 'admin'}{next(_numbers)}".lower(),
        is_staff=True,
        is_superuser=not (role or permissions),
    )
    user.groups.set(Group.objects.filter(name=role))
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    if bots is not None:
        BotLimit.objects.create(user=user).bots.set(bots)
    return user


def start(campaign, actor=OPERATOR, **options):
    campaign.refresh_from_db()
    return runs.start_run(versions.draft(campaign), str(uuid4()), actor, **options)[0]


def send(bot, text="Hello", **fields):
    return start(make_campaign(bot, text, **fields))


def fresh(row):
    row.refresh_from_db()
    return row


def settled(run, seconds=60):
    """Wait until the run has ended, or is paused with nothing in flight."""

    def is_settled():
        if fresh(run).state == Run.State.PAUSED:
            return not run.deliveries.filter(state="sending").exists()
        return run.ended_at

    wait_for(is_settled, seconds, every=0.1)
    return run


def totals(run):
    return {str(state): n for state, n in Summary(fresh(run)).counts.items() if n}


def outcomes(run):
    rows = run.deliveries.values_list("chat_id", "state", "reason")
    return {chat_id: f"{state} {reason}".strip() for chat_id, state, reason in rows}


def empty_database(workers_are_running=False):
    if workers_are_running:
        Run.objects.filter(ended_at=None).update(state=Run.State.PAUSED)
        wait_for(lambda: not Sender.objects.filter(expires_at__gt=timezone.now()).exists())
    tables = [t for t in connection.introspection.table_names() if not t.startswith(_KEPT)]
    of_beat = [table for table in tables if table.startswith("django_celery_beat")]
    # Most tests leave beat's entries alone, and installing them takes longer than all the rest.
    if is_installed := _rows_of(of_beat) == _installed:
        tables = [table for table in tables if table not in of_beat]
    deletions = [f"DELETE FROM {table}" for table in tables]

    def emptied():
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                if connection.vendor == "postgresql":
                    cursor.execute(f"LOCK {', '.join(tables)} NOWAIT")
                    # Without checks of foreign keys, which can take minutes after a large test.
                    cursor.execute("SET LOCAL session_replication_role = replica")
                    cursor.execute(";".join(deletions))
                else:
                    for deletion in deletions:
                        cursor.execute(deletion)
        except OperationalError:  # a worker is in mid-transaction
            return False
        return True

    wait_for(emptied)
    if not is_installed:
        periodic.install()
        _installed[:] = _rows_of(of_beat)


def _rows_of(tables):
    with connection.cursor() as cursor:
        return [cursor.execute(f"SELECT * FROM {table}").fetchall() for table in tables]
