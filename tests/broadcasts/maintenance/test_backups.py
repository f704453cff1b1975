import json
import subprocess
import tarfile

from django.core.management import call_command

from tests.harness.by_hand import Hand
from tests.harness.data import make_campaign, start
from tests.harness.files import attach, photo


def test_a_backup_unpacks_into_a_home_that_sends_nothing_twice(bot, install, tmp_path):
    file = attach(campaign := make_campaign(bot), photo()).file
    run, sender = start(campaign), Hand(bot)
    sender.send()
    call_command("backup", tmp_path / "backup.tar.gz")
    sender.send()
    assert bot.telegram.count() == 3

    with tarfile.open(tmp_path / "backup.tar.gz") as archive:
        archive.extractall(tmp_path / "home", filter="data")
    if install.database:
        load = [
            install.database.tool("pg_restore"),
            "--clean",
            "--if-exists",
            "-d",
            install.database.url,
        ]
        subprocess.run([*load, tmp_path / "home/telecast.pgdump"], check=True)
    there = {"TELECAST_HOME": str(tmp_path / "home")}
    install.command("restored", **there).check_returncode()

    report = json.loads(install.command("report", run.pk, "--json", **there).stdout)
    assert [report[name] for name in ("state", "sent", "unknown", "pending")] == ["paused", 1, 2, 0]
    assert (tmp_path / "home/uploads" / file.name).read_bytes() == photo()
    assert "Tokens encrypted" in install.command("rotate_key", **there).stdout
    assert (tmp_path / "backup.tar.gz").stat().st_mode & 0o077 == 0
