import json
import signal
import subprocess
import tarfile
import time

import pytest
from django.core.management import call_command
from django.db import connection

from broadcasts.bot import updates
from broadcasts.maintenance import restored_backups
from broadcasts.models import AuditEntry, Reply, Update
from tests.harness import dumps
from tests.harness.by_hand import Hand
from tests.harness.data import fresh, make_campaign, send, settled, start, totals
from tests.harness.files import attach, photo
from tests.harness.processes import wait_for

MADE_SAFE = ("paused", {"sent": 1, "unknown": 2})


def restore(install, archive):
    """Over the install's own database. Returns the folder that it was unpacked into."""
    home = archive.with_name("home")
    with tarfile.open(archive) as packed:
        packed.extractall(home, filter="data")
    dumps.drop_everything(install)
    if install.database:
        load = [install.database.tool("pg_restore"), "-d", install.database.url]
        subprocess.run([*load, home / "telecast.pgdump"], check=True)
    else:
        (install.home / "telecast.sqlite3").write_bytes((home / "telecast.sqlite3").read_bytes())
    return home


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "backup.tar.gz"


@pytest.fixture
def run(bot, archive):
    """It was backed up after its first message, and has since reached all three people."""
    attach(campaign := make_campaign(bot), photo())
    run, sender = start(campaign), Hand(bot)
    sender.send()
    call_command("backup", archive)
    sender.send()
    assert bot.telegram.count() == 3
    return run


def standing(run):
    return fresh(run).state, totals(run)


def times_made_safe():
    return AuditEntry.objects.filter(action="restore").count()


def test_a_backup_unpacks_into_a_home_that_is_safe_at_its_first_use(run, archive, install):
    home = restore(install, archive)
    there = {"TELECAST_HOME": str(home)}

    report = json.loads(install.command("report", run.pk, "--json", **there).stdout)

    assert [report[name] for name in ("state", "sent", "unknown", "pending")] == ["paused", 1, 2, 0]
    file = run.campaign.first_part.attachments.get().file
    assert (home / "uploads" / file.name).read_bytes() == photo()
    assert "Tokens encrypted" in install.command("rotate_key", **there).stdout
    assert archive.stat().st_mode & 0o077 == 0


def test_a_worker_makes_a_copy_safe_once_and_then_sends_what_is_new(run, bot, archive, install):
    restore(install, archive)

    install.worker()

    assert standing(run) == MADE_SAFE
    assert settled(send(bot)).sent == 3
    assert (bot.telegram.count(), times_made_safe()) == (6, 1)


@pytest.mark.postgresql_only
def test_a_worker_that_ran_through_the_restore_sends_nothing_again(run, bot, archive, install):
    worker = install.worker(queues="fast,slow")
    worker.signal_all(signal.SIGSTOP)
    connection.cursor().execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    restore(install, archive)
    worker.signal_all(signal.SIGCONT)

    wait_for(times_made_safe, 60)
    assert standing(run) == MADE_SAFE


@pytest.mark.any_database
def test_the_web_server_makes_a_copy_safe_before_it_takes_work(run, archive, install):
    restore(install, archive)

    install.web()

    assert standing(run) == MADE_SAFE


def test_an_update_that_was_waiting_counts_and_is_not_answered_again(bot, archive, install):
    chat = {"id": 1, "type": "private", "first_name": "Bo"}
    message = {"message_id": 1, "date": int(time.time()) + 1, "chat": chat, "from": chat}
    updates.store(bot, {"update_id": 1, "message": message | {"text": "/stop"}})
    call_command("backup", archive)
    restore(install, archive)

    call_command("migrate", verbosity=0)

    assert bot.subscribers.get(chat_id=1).status == "unsubscribed"
    assert not Update.objects.filter(handled_at=None) and not Reply.objects.all()


def test_the_backup_before_an_upgrade_is_marked_too(bot, archive, install):
    run = send(bot)
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE telecast_live")  # as in a database of an earlier release
    call_command("backup", archive)
    restore(install, archive)

    call_command("migrate", verbosity=0)

    assert standing(run) == ("paused", {"unknown": 3})


def test_the_live_database_is_not_marked(run):
    call_command("report", run.pk)

    assert (totals(run), times_made_safe()) == ({"sent": 3}, 0)


def test_the_mark_outlasts_a_failure_and_another_backup(run, archive, install, monkeypatch):
    restore(install, archive)
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(restored_backups.planning, "complete", lambda run: 1 / 0)
        call_command("report", run.pk)
    call_command("backup", archive, "--overwrite")

    call_command("report", run.pk)

    assert (standing(run), times_made_safe()) == (MADE_SAFE, 1)


def test_the_command_makes_any_copy_safe_once(run, bot, archive, install, capsys):
    restore(install, archive)
    call_command("restored")
    assert (standing(run), times_made_safe()) == (MADE_SAFE, 1)
    assert capsys.readouterr().out.endswith("resume them: 1\n")

    unmarked = send(bot)
    call_command("restored")
    assert standing(unmarked) == ("paused", {"unknown": 3})


@pytest.mark.postgresql_only
def test_a_copy_that_is_half_loaded_is_neither_used_nor_called_safe(run, archive, install):
    dump = restore(install, archive) / "telecast.pgdump"
    dumps.drop_everything(install)
    load = [install.database.tool("pg_restore"), "-d", install.database.url, dump]
    subprocess.run([*load, "--section=pre-data", "--section=data"], check=True)
    refusal = install.command("report", run.pk).stderr
    subprocess.run([*load, "--section=post-data"], check=True)

    assert "not been loaded whole" in refusal and times_made_safe() == 0
