import json

import pytest
from django.core.management import CommandError, call_command

from broadcasts.monitoring import alert_chats, alerts
from broadcasts.monitoring.checks import Check
from tests.harness.data import make_bot, new_token
from tests.harness.processes import free_port, wait_for
from tests.harness.receiver import receiver
from tests.harness.telegram import Telegram

pytestmark = pytest.mark.any_database
DOWN, UP = [Check("beat", "Beat <1>", False, "Start it.")], [Check("beat", "Beat <1>", True)]
TROUBLE, WELL = "Telecast, trouble: Beat <1>\nStart it.", "Telecast, well again: Beat <1>"


@pytest.fixture(autouse=True)
def chats(settings, tmp_path):
    settings.TELECAST_HOME, settings.TELECAST_ALERT_AFTER_SECONDS = tmp_path, 0
    settings.TELECAST_ALERT_CHATS = [71, 72]


def texts(telegram, chat_id):
    return [each["text"] for each in telegram.received() if each["chat_id"] == chat_id]


def test_each_chat_hears_once_though_telegram_refuses_or_gives_no_answer(bot):
    bot.telegram.fail(chat_id=71, times=1, status=400, description="Bad Request: odd")
    bot.telegram.fail(chat_id=72, times=1, status=502, deliver=True)

    for found in (DOWN, DOWN, DOWN, UP, UP):
        alerts.react(found)
        alerts._incidents.cache_clear()  # as after a restart

    assert texts(bot.telegram, 71) == texts(bot.telegram, 72) == [TROUBLE, WELL]


def test_a_watcher_that_dies_in_mid_send_does_not_repeat_it(bot, monkeypatch):
    def send_and_die(*arguments, send=alert_chats.send):
        send(*arguments)
        raise SystemExit

    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(alert_chats, "send", send_and_die)
        alerts.react(DOWN)
    alerts._incidents.cache_clear()
    alerts.react(DOWN)

    assert texts(bot.telegram, 71) == texts(bot.telegram, 72) == [TROUBLE]


def test_a_watcher_that_starts_without_database_broker_or_worker_still_tells(
    bot, install, tmp_path
):
    alerts.react(UP)
    assert bot.token not in (tmp_path / ".alert-bot").read_text()
    for name in ("secret.key", "encryption.key"):
        (tmp_path / name).write_text((install.home / name).read_text())

    install.spawn(
        "watch",
        *("config", "watch"),
        TELECAST_HOME=str(tmp_path),
        DATABASE_URL=f"postgres://nobody@127.0.0.1:{free_port()}/none",
        CELERY_BROKER_URL=f"redis://127.0.0.1:{free_port()}/0",
        TELECAST_ALERT_CHATS="71",
        TELECAST_ALERT_AFTER_SECONDS="0",
    )

    assert "trouble: Database" in wait_for(lambda: texts(bot.telegram, 71))[0]


def test_the_test_alert_tries_every_channel_and_names_what_failed(bot, settings, capsys):
    second, token = make_bot(username="second_bot"), new_token()
    second.telegram.fail(chat_id=72, status=400, description="chat not found")
    settings.TELECAST_ALERT_BOT = "@Second_bot"
    with receiver() as hook, pytest.raises(SystemExit):
        settings.TELECAST_ALERT_URL = hook.url
        call_command("test_alert")

    assert capsys.readouterr().out.splitlines() == [
        "sent     chat 71",
        "PROBLEM  chat 72: Telegram answered: Bad Request: chat not found.",
        "sent     webhook",
    ]
    assert [json.loads(hook.calls[0].body)["text"]] == texts(second.telegram, 71)
    assert not bot.telegram.received()

    settings.TELECAST_ALERT_URL, settings.TELECAST_ALERT_BOT = "", token
    call_command("test_alert")
    assert Telegram(token.partition(":")[0]).count() == 2

    settings.TELECAST_ALERT_BOT = "missing_bot"
    assert all("no bot to send it" in problem for _name, problem in alerts.send_test())
    settings.TELECAST_ALERT_CHATS = []
    with pytest.raises(CommandError, match="Set TELECAST_ALERT_CHATS"):
        call_command("test_alert")
