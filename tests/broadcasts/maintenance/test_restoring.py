import json
from datetime import timedelta
from io import StringIO
from zoneinfo import ZoneInfo

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from broadcasts.bot import admission_decisions
from broadcasts.maintenance import backup_mark, person_erasure
from broadcasts.maintenance.backups import restoring
from broadcasts.models import Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import admission, clock, consent, erasure
from subscribers.models import Reachability, Route
from tests.harness import direct, dumps
from tests.harness.api import caller
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, fresh, make_campaign, start, totals
from tests.harness.files import attach, photo


@pytest.fixture
def archive(tmp_path, settings):
    settings.TELECAST_BACKUP_DIR = tmp_path / "backups"
    return tmp_path / "backup.tar.gz"


def restore(archive):
    call_command("restore", archive, stdout=(said := StringIO()))
    return said.getvalue()


def statuses(bot):
    return {person.chat_id: person.status for person in bot.subscribers.all()}


def leave(bot, chat_id):
    consent.unsubscribe(bot.subscribers.get(chat_id=chat_id), consent.Cause.now(Route.BOT))


def test_what_people_chose_and_were_sent_since_the_backup_holds(bot, archive):
    call, receipt, topic = caller(bot), direct.published(bot), bot.tags.create(name="Offers")
    attach(campaign := make_campaign(bot), photo())
    run, sender = start(campaign), Hand(bot)
    sender.send()
    add_people(bot, [4, 5, 6])
    person, cause = lambda n: bot.subscribers.get(chat_id=n), consent.Cause.now(Route.BOT)
    consent.choose_topic(person(5), topic, True, cause)
    schedule = Schedule(campaign=make_campaign(bot))
    schedules.save(schedule, Rule(ZoneInfo("UTC"), at=clock.now() + timedelta(days=1)), OPERATOR)
    call_command("backup", archive)

    sender.send()
    order = {"chat_id": 6, "data": {"order": 1}}
    calls = [
        (f"POST /campaigns/{receipt.pk}/messages", order, "order"),
        ("POST ~/broadcasts", {"text": "Sale"}, "sale"),
    ]
    assert [call(*each).status_code for each in calls] == [201, 201]
    start(schedule.campaign)
    add_people(bot, [7, 8, 9])
    for chat_id in (1, 7):
        leave(bot, chat_id)
    for chat_id in (2, 8):
        admission_decisions.ban(person(chat_id), OPERATOR)
    for chat_id in (3, 8):
        person_erasure.erase(person(chat_id), OPERATOR)
    consent.set_reachability(person(4), Reachability.BLOCKED, cause)
    consent.choose_topic(person(5), topic, False, cause)
    file = campaign.first_part.attachments.get().file
    file.storage.delete(file.name)

    said = restore(archive)

    left = {1: "unsubscribed", 2: "banned", 4: "blocked", 7: "unsubscribed"}
    assert statuses(bot) == left | {5: "active", 6: "active"} and not person(5).tags.exists()
    assert erasure.erased_among(bot, range(1, 10)) == {3, 8} and admission.is_banned(bot, 8)
    assert "opt-outs 4, bans 1, erasures 1" in said
    assert (fresh(run).state, totals(run)) == ("paused", {"sent": 2, "unknown": 1})
    assert [call(*each).status_code for each in calls] == [409, 409]
    assert call(*calls[0][:2], "another").status_code == 201
    assert fresh(schedule).paused and file.storage.open(file.name).read() == photo()


def test_a_restore_that_fails_or_is_killed_loses_nothing(bot, archive, monkeypatch):
    call_command("backup", archive)
    add_people(bot, [4])
    leave(bot, 1)
    run, before, whole = start(make_campaign(bot)), statuses(bot), archive.read_bytes()
    flipped = whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:]
    for content in (b"", b"text", whole[: len(whole) // 2], flipped):
        (damaged := archive.with_name("damaged")).write_bytes(content)
        with pytest.raises(CommandError, match="damaged"):
            restore(damaged)

    def failing(error):
        def fail(*arguments):
            raise error

        with monkeypatch.context() as broken, pytest.raises((CommandError, SystemExit)):
            broken.setattr(restoring, "_finish", fail)
            restore(archive)

    failing(OSError("No space left on device"))
    assert (statuses(bot), fresh(run).state, backup_mark.is_set()) == (before, "sending", False)

    failing(KeyboardInterrupt)
    with pytest.raises(CommandError, match="restore was interrupted"):
        call_command("staff", "list")
    restore(archive)
    assert statuses(bot) == {1: "unsubscribed", 2: "active", 3: "active"}


def test_a_home_in_use_and_a_newer_version_are_refused(bot, archive, install):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("broadcasts", "9999_later")
    try:
        call_command("backup", archive)
        for command in (["migrate"], ["staff", "list"]):
            with pytest.raises(CommandError, match="newer version"):
                call_command(*command)
        worker = install.spawn("worker", "celery", "-A", "config", "worker")
        assert worker.popen.wait(60) and "newer version" in worker.log.read_text()
    finally:
        recorder.record_unapplied("broadcasts", "9999_later")
    with pytest.raises(CommandError, match="newer version"):
        restore(archive)

    install.web()
    with pytest.raises(CommandError, match="Stop all its processes"):
        restore(archive)


@pytest.mark.any_database
def test_a_home_with_a_damaged_database_and_no_keys_gets_everything(bot, archive, install):
    run, home = start(make_campaign(bot)), archive.with_name("home")
    (settings := install.home / ".env").write_text("DATABASE_URL=sqlite:////live\nDEBUG=false\n")
    try:
        call_command("backup", archive)
    finally:
        settings.unlink()
    home.mkdir()
    (home / "telecast.sqlite3").write_bytes(b"damaged" * 1000)

    said = install.command("restore", archive, TELECAST_HOME=str(home))

    assert said.returncode == 0 and "cannot be carried over" in said.stdout
    assert (home / ".env").read_text() == "DEBUG=false\n"
    assert len(list(home.glob("damaged-*/telecast.sqlite3"))) == 1
    for name in ("secret.key", "signing.key", "encryption.key"):
        assert (home / name).read_text() == (install.home / name).read_text()
    report = install.command("report", run.pk, "--json", TELECAST_HOME=str(home)).stdout
    assert json.loads(report)["unknown"] == 3


@pytest.mark.postgresql_only
def test_another_machine_restores_into_an_empty_database_but_not_one_in_use(bot, archive, install):
    run, there = start(make_campaign(bot)), {"TELECAST_HOME": str(archive.with_name("home"))}
    call_command("backup", archive)
    beat = install.beat()
    assert "Stop all its processes" in install.command("restore", archive, **there).stderr
    beat.kill()
    dumps.drop_everything(install)

    install.command("restore", archive, **there).check_returncode()

    assert (fresh(run).state, totals(run)) == ("paused", {"unknown": 3})


@pytest.mark.any_database
def test_a_missing_encryption_key_is_refused_until_it_is_back(bot, install, settings, archive):
    file = install.home / "encryption.key"
    kept, settings.TELECAST_ENCRYPTION_KEYS = file.read_text(), []
    file.unlink()
    try:
        assert "encryption key is missing" in install.command("staff", "list").stderr
        with pytest.raises(CommandError, match="encryption key is missing"):
            call_command("backup", archive)
        assert not file.exists()
    finally:
        file.write_text(kept)

    call_command("staff", "list")
    assert bot.token
