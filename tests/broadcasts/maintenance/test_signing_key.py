import pytest
from django.core.management import CommandError, call_command

from broadcasts.bot import telegram_setup
from broadcasts.models import AuditEntry
from subscribers.models import Bot
from tests.harness.data import make_bot
from tests.harness.processes import free_port

OTHER = {"TELECAST_SIGNING_KEY": "another key"}


@pytest.fixture
def used(db):
    call_command("staff", "list")


@pytest.mark.any_database
@pytest.mark.parametrize(
    "program",
    [
        "config up --port {port}",
        "config poll",
        "celery -A config worker -c 1",
        "celery -A config beat",
        "gunicorn config.wsgi -b 127.0.0.1:{port} --no-control-socket",
    ],
)
def test_nothing_starts_under_another_key(used, install, program):
    process = install.spawn("program", *program.format(port=free_port()).split(), **OTHER)

    assert process.popen.wait(60)
    said = process.log.read_text()
    assert "telecast accept_signing_key" in said and "Traceback" not in said


def test_a_missing_key_is_refused_until_it_is_back(used, install, tmp_path):
    file, kept = install.home / "signing.key", tmp_path / "kept"
    kept.write_text(file.read_text())
    file.unlink()
    try:
        refusal = install.command("backup", tmp_path / "backup.tar.gz")
        doctor = install.command("doctor", "--only", "signing_key")
        up = install.command("up", "--port", free_port())
        assert not file.exists()
    finally:
        file.write_text(kept.read_text())

    assert refusal.returncode and str(file) in refusal.stderr
    assert up.returncode and "The signing key is missing" in up.stderr
    assert doctor.stdout.startswith("PROBLEM  Signing key")
    assert install.command("staff", "list").returncode == 0


def test_a_new_key_is_accepted_on_request_and_telegram_is_told(used, settings, monkeypatch):
    bot = make_bot(updates=Bot.Updates.WEBHOOK)
    settings.TELECAST_SIGNING_KEY = "another key"
    with pytest.raises(CommandError, match="signing key"):
        call_command("staff", "list")
    asked, ask = {}, telegram_setup.ask

    def noted(token, method, **params):
        asked[method] = params
        return ask(token, method, **params)

    monkeypatch.setattr(telegram_setup, "ask", noted)

    call_command("accept_signing_key")

    call_command("staff", "list")
    assert asked["setWebhook"]["secret_token"] == bot.webhook_secret
    assert AuditEntry.objects.get().subject == "Signing key"


def test_a_lost_key_is_replaced_only_on_request(used, install):
    file = install.home / "signing.key"
    kept = file.read_text()
    file.unlink()
    try:
        assert install.command("accept_signing_key").returncode == 0
        assert file.read_text() != kept and install.command("staff", "list").returncode == 0
    finally:
        file.write_text(kept)
