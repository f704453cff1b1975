import shutil
import tarfile
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.utils import timezone

from broadcasts.maintenance.backups import archives, nightly, room
from broadcasts.models import Heartbeat, Worker
from broadcasts.monitoring import checks, metrics
from broadcasts.runtime import backup_folder
from broadcasts.runtime.admin_urls import address
from subscribers.models import Bot
from tests.harness.processes import wait_for


@pytest.fixture
def folder(bot, settings, tmp_path):
    settings.TELECAST_BACKUP_DIR, settings.TELECAST_BACKUPS_KEPT = tmp_path / "backups", 2
    notes = [backup_folder.failure_note(), settings.TELECAST_HOME / ".last-backup"]
    notes.append(settings.TELECAST_HOME / ".damaged-backups")
    notes[1].unlink(missing_ok=True)
    yield settings.TELECAST_BACKUP_DIR
    for note in notes:
        note.unlink(missing_ok=True)


def on_day(number, hour=12):
    return time_machine.travel(timezone.now().replace(hour=hour) + timedelta(days=number))


def nights(*days):
    for day in days:
        with on_day(day):
            Heartbeat.objects.all().delete()  # which PostgreSQL's clock has set
            nightly.work()
            kept = [backup.path for backup in backup_folder.kept()]
    return kept


def check():
    return next(each for each in checks.run_all(Bot.objects.none()) if each.key == "backup")


def test_a_worker_makes_the_first_one_at_once_and_everything_says_so(folder, install, admin):
    assert not check().passed and "no backup yet" in check().cure
    assert b"telecast_backup_age_seconds +Inf" in metrics.render()
    chosen = {"TELECAST_BACKUP_DIR": str(folder), "TELECAST_BACKUPS_KEPT": "2"}

    install.worker(app="tests.harness.quick_app", **chosen)

    (backup,) = wait_for(backup_folder.kept, 60)
    assert backup.path.stat().st_mode & 0o077 == folder.stat().st_mode & 0o077 == 0
    doctor = install.command("doctor", "--only", "backup", **chosen)
    assert doctor.returncode == 0
    for said in (doctor.stdout, admin.get(address(Worker)).text):
        assert backup.path.name in said and "same disk" in said
    assert b"telecast_backup_same_disk 1.0" in metrics.render()
    with on_day(3):
        assert "days" in check().cure and "same disk" in check().cure


@pytest.mark.any_database
def test_one_a_night_is_made_and_only_its_own_expire(folder, settings):
    (first,) = nights(0, 0)
    with on_day(1, hour=3):
        nightly.work()
    assert list(folder.iterdir()) == [first]
    foreign = [folder / "telecast-2001-01-01-000000-nightly.tar.gz", folder / "telecast-my.tar.gz"]
    shutil.copy(first, foreign[0])
    call_command("backup", foreign[1])

    newest, older = nights(1, 5)

    assert set(folder.iterdir()) == {newest, older, *foreign}
    # The last good one outlasts its age, even when a newer one has been damaged since.
    settings.TELECAST_BACKUPS_KEPT = 0
    newest.write_bytes(newest.read_bytes()[:-2000])
    assert older in nights(30)
    settings.TELECAST_BACKUPS_KEPT = 2
    assert set(folder.iterdir()) >= {*foreign} and len(nights(31)) == 1
    assert all(map(Path.exists, foreign))


@pytest.mark.any_database
def test_one_that_is_cut_short_or_deleted_stops_counting_and_is_made_again(folder):
    (first,) = nights(0)
    with on_day(0, hour=13):
        assert check().passed
        first.write_bytes(first.read_bytes()[:-2000])
        assert not check().passed
        nightly.work()
        assert check().passed
        backup_folder.last_good().path.unlink()
        assert not check().passed


@pytest.mark.any_database
def test_one_that_is_damaged_in_the_middle_stops_counting_and_is_made_again(folder, capsys):
    (first,) = nights(0)
    whole = first.read_bytes()
    damaged = whole[:-3000] + bytes(16) + whole[-2984:]
    with on_day(0, hour=13):
        first.write_bytes(damaged)
        with pytest.raises(SystemExit):
            call_command("doctor", "--only", "backup")
        assert f"{first} is damaged" in capsys.readouterr().out and not check().passed
        first.write_bytes(whole)  # put back from a copy
        call_command("doctor", "--only", "backup")

    first.write_bytes(damaged)
    assert len(nights(0)) == 2
    with on_day(0, hour=13):
        assert check().passed and backup_folder.last_good().path != first


@pytest.mark.any_database
def test_one_that_fails_leaves_nothing_and_is_reported(folder, monkeypatch):
    (good,) = nights(-20)
    usage = shutil.disk_usage(folder)

    def filling(path):
        has_begun = any(folder.glob(".*/archive"))
        return usage._replace(free=2**20) if has_begun else usage

    with monkeypatch.context() as full:
        full.setattr(room.shutil, "disk_usage", filling)
        nightly.work()
    assert list(folder.iterdir()) == [good] and "not enough room" in check().cure
    nightly.work()
    assert list(folder.iterdir()) == [good], "it rests for an hour"

    verify = archives.verify
    with monkeypatch.context() as faulty:
        faulty.setattr(archives, "verify", lambda path: (path.write_bytes(b"x"), verify(path)))
        assert nights(1) == [good] and "damaged" in check().cure
    with on_day(2):
        nightly.work()
        assert check().passed and not good.exists()


@pytest.mark.any_database
def test_the_command_takes_a_folder_and_overwrites_only_when_told(folder, tmp_path, capsys):
    with time_machine.travel(timezone.now(), tick=False):
        for _ in range(3):
            call_command("backup", tmp_path / "mine")
    written = set(map(Path, capsys.readouterr().out.split()))
    assert len(written) == 3 and written == set((tmp_path / "mine").iterdir())
    assert check().passed

    (file := tmp_path / "notes.tar.gz").write_text("mine")
    with pytest.raises(CommandError, match="--overwrite"):
        call_command("backup", file)
    assert file.read_text() == "mine"
    call_command("backup", file, "--overwrite")
    assert tarfile.is_tarfile(file)
