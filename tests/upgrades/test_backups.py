"""The backup before an upgrade, and restoring what an older version wrote."""

import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from broadcasts.maintenance.backups import snapshots
from broadcasts.models import Run
from broadcasts.runtime import backup_folder, migrating
from subscribers import consent
from subscribers.models import Route, Subscriber
from tests.upgrades import releases


@pytest.fixture
def old(throwaway_db, install, settings, tmp_path, monkeypatch):
    facts = releases.load(1, install, settings, tmp_path)
    settings.TELECAST_BACKUP_DIR = tmp_path / "backups"
    facts.keys["TELECAST_BACKUP_DIR"] = str(settings.TELECAST_BACKUP_DIR)
    for name, value in facts.keys.items():  # so that a restore leaves the shared home's keys alone
        monkeypatch.setenv(name, value)
    return facts


def test_an_upgrade_makes_one_backup_which_can_be_restored(old, install, settings):
    settings.TELECAST_LOW_DISK_MB, steps = 10**9, len(migrating.pending())
    with pytest.raises(CommandError, match="Nothing was upgraded"):
        call_command("migrate")
    settings.TELECAST_LOW_DISK_MB = 1
    assert len(migrating.pending()) == steps
    call_command("migrate", "broadcasts", "0003", verbosity=0)  # as far as an interrupted one got

    with ThreadPoolExecutor(2) as pool:
        starts = list(pool.map(lambda _: install.command("migrate", "-v0", **old.keys), range(2)))

    assert [start.returncode for start in starts] == [0, 0]
    assert sorted("step 2 of" in start.stderr for start in starts) == [False, True]
    (backup,) = backup_folder.kept()
    person = Subscriber.objects.filter(subscribed=True).first()
    consent.unsubscribe(person, consent.Cause.now(Route.BOT))

    call_command("restore", backup.path)

    assert not migrating.is_behind() and not Subscriber.objects.get(pk=person.pk).subscribed
    assert Run.objects.get(pk=old.half_sent_run).state == "paused"


def test_the_first_releases_own_backup_is_restored_over_its_database(old, tmp_path, capsys):
    """That backup has no label and no mark."""
    database, archive = snapshots.of_this_install(), tmp_path / "old.tar.gz"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM INTO %s", [str(tmp_path / database.file_name)])
        else:
            database.write(tmp_path / database.file_name)
        cursor.execute("UPDATE subscribers_subscriber SET subscribed = %s", [False])
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(tmp_path / database.file_name, database.file_name)

    call_command("restore", archive)

    assert "since the backup" not in capsys.readouterr().out, "all of it could be read"
    assert Run.objects.get(pk=old.half_sent_run).state == "paused"
    assert Subscriber.objects.exists() and not Subscriber.objects.filter(subscribed=True)
