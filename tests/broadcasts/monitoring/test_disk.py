"""The drills fill a real disk. These pretend to, since that needs root."""

from types import SimpleNamespace

import pytest
from django.core.management import call_command

from broadcasts.monitoring import alerts
from broadcasts.monitoring.checks import Check
from tests.harness.receiver import receiver


@pytest.mark.parametrize(
    ("megabytes", "ready", "words"), [(400, 200, "Only 400.0"), (0, 503, "is full")]
)
def test_doctor_warns_early_and_names_a_full_disk(
    db, client, settings, monkeypatch, capsys, megabytes, ready, words
):
    settings.TELECAST_LOW_DISK_MB = 500
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=megabytes * 2**20))

    with pytest.raises(SystemExit):
        call_command("doctor")

    assert words in capsys.readouterr().out
    assert client.get("/readyz").status_code == ready


@pytest.mark.any_database
def test_an_alert_is_sent_once_though_nothing_can_be_written(settings, tmp_path):
    settings.TELECAST_HOME, settings.TELECAST_ALERT_AFTER_SECONDS = tmp_path / "unwritable", 0
    with receiver() as hook:
        settings.TELECAST_ALERT_URL = hook.url
        for _ in range(2):
            alerts.react([Check("disk", "Disk", False, "Make room.")])

    assert len(hook.calls) == 1
