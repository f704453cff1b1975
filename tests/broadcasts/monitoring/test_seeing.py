import json

import pytest
from aiosmtpd.controller import Controller
from celery import current_app
from prometheus_client.parser import text_string_to_metric_families

from broadcasts.bot import telegram_setup
from broadcasts.models import Worker
from broadcasts.monitoring import alerts, checks
from broadcasts.monitoring.checks import Check
from broadcasts.runtime import queues
from broadcasts.team.actors import OPERATOR
from subscribers.models import Bot
from tests.harness.data import send, settled
from tests.harness.processes import free_port, wait_for
from tests.harness.receiver import receiver
from tests.harness.telegram import direct

ALL_WORKERS = ("worker:fast", "worker:send", "worker:slow")


def failing(**options):
    return {c.key for c in checks.run_all(Bot.objects.all(), **options) if not c.passed}


@pytest.mark.any_database
def test_metrics_are_closed_without_their_token(client, db, settings):
    assert client.get("/metrics").status_code == 404
    settings.TELECAST_METRICS_TOKEN = "right"
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_metrics_and_logs_tell_what_the_workers_did(bot, client, install, settings):
    def scrape():
        text = client.get("/metrics", headers={"Authorization": "Bearer t"}).text
        return {
            (sample.name.removeprefix("telecast_"), *sorted(sample.labels.values())): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    settings.TELECAST_METRICS_TOKEN = "t"
    bot.telegram.fail(status=429, retry_after=1)
    run = send(bot)
    assert scrape()["queue_backlog", "send"] >= 1
    assert scrape()["oldest_due_delivery_seconds", bot.username] > 0
    worker = install.worker(TELECAST_LOG_FORMAT="json")
    settled(run)
    name = wait_for(Worker.objects.filter(name__endswith="@test").first).name
    wait_for(lambda: scrape().get(("queue_wait_seconds_count", "send", name)))

    found = scrape()
    assert found["requests_total", "accepted", bot.username] == 3
    assert found["requests_total", bot.username, "throttled"] == 1
    assert found["queue_consumers", "slow"] == 1 and found["worker_memory_bytes", name] > 10**7
    (line,) = [json.loads(x) for x in worker.log.read_text().splitlines() if "run is finished" in x]
    assert (line["run"], line["bot"], line["task"]) == (run.pk, bot.username, "telecast.sweep")


@pytest.mark.any_database
def test_doctor_names_what_is_wrong_until_it_is_mended(admin, bot, install, settings):
    settings.ALLOWED_HOSTS = ["127.0.0.1"]
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    bot.telegram.configure(webhook="https://elsewhere.example")
    assert failing(ask_telegram=True) == {*ALL_WORKERS, "beat", f"updates:{bot.pk}"}
    result = install.command("doctor", DEBUG="true", TELECAST_ENCRYPTION_KEYS="another")
    assert result.returncode == 1
    assert "Switch DEBUG off" in result.stdout and "another encryption key" in result.stdout

    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    install.beat()
    install.worker(queues="send,slow")
    wait_for(lambda: failing(ask_telegram=True) == {"worker:fast"})
    assert "these queues have no worker: fast." in admin.get("/admin/", HTTP_HOST="127.0.0.1").text
    assert install.command("doctor", "--only", "worker:send").returncode == 0
    install.worker(queues="fast")
    wait_for(lambda: not failing())
    assert "worker:slow, backlog" in install.command("doctor", "--only", "nope").stderr


@pytest.mark.any_database
def test_without_its_database_it_is_alive_not_ready_and_says_so(db, install, client):
    lost = {"DATABASE_URL": f"postgres://x@127.0.0.1:{free_port()}/x"}
    assert client.get("/readyz").status_code == 200
    with receiver() as server:
        install.web(**lost)
        options = {"TELECAST_ALERT_URL": server.url, "TELECAST_ALERT_AFTER_SECONDS": "0"}
        install.spawn("watch", "config", "watch", **lost, **options)
        (call,) = wait_for(lambda: server.calls)

    assert json.loads(call.body)["check"] == "database"
    assert direct.open(f"{install.url}/healthz").status == 200
    with pytest.raises(OSError, match="503"):
        direct.open(f"{install.url}/readyz")


@pytest.mark.any_database
def test_an_incident_is_told_once_and_so_is_its_end(settings, tmp_path):
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope.content.decode())
            return "250 OK"

    mail = Controller(mailbox := Mailbox(), "127.0.0.1", free_port())
    mail.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mail.port
    settings.TELECAST_HOME, settings.TELECAST_ALERT_EMAILS = tmp_path, ["ops@example.org"]
    down, up = [Check("beat", "Beat", False, "Start it.")], [Check("beat", "Beat", True)]
    with receiver() as hook, receiver() as heartbeat:
        settings.TELECAST_ALERT_URL, settings.TELECAST_HEARTBEAT_URL = hook.url, heartbeat.url
        for found in (down, up):
            alerts.react(found)
        assert not hook.calls, "a blip is no incident"

        settings.TELECAST_ALERT_AFTER_SECONDS = 0
        for hook.status, found in ((500, down), (200, down), (200, down), (200, up), (200, up)):
            alerts.react(found)
    mail.stop()

    assert [json.loads(call.body)["passed"] for call in hook.calls] == [False, False, True]
    assert ["well again" in message for message in mailbox] == [False, True]
    assert len(heartbeat.calls) == 3


@pytest.mark.any_database
def test_retries_and_time_limits_are_counted(db, install):
    install.worker(app="tests.drills.faulty_app", FAULT="ailing")

    queues.publish(queues.FIRE, schedule_id=1)
    current_app.send_task(queues.FIRE, kwargs={"schedule_id": 2}, soft_time_limit=1)

    wait_for(lambda: Worker.objects.filter(vitals__retries=2.0, vitals__time_limits=1.0).exists())
    assert Worker.objects.count() == 1
