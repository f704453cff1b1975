"""A bot's webhook and its kinds of update, as Telegram keeps them."""

import pytest
from django.core.management import call_command

from broadcasts.bot import telegram_setup, updates
from broadcasts.maintenance import sweep
from broadcasts.models import Heartbeat, Update
from broadcasts.monitoring import checks
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from subscribers.models import Bot
from tests.harness.data import fresh
from tests.harness.processes import wait_for


def kinds(bot):
    return bot.telegram.counts()["allowed_updates"]


def complaint(bot, **options):
    found = checks._bot(fresh(bot), **{"ask_telegram": False} | options)
    return " ".join(check.cure for check in found if not check.passed)


@pytest.mark.any_database
def test_a_new_token_gets_the_webhook_again(bot):
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)

    telegram_setup.save_token(telegram_setup.identify(f"{bot.telegram_id}:new"), OPERATOR)

    assert telegram_setup.current_webhook(fresh(bot)) == telegram_setup.webhook_address(bot)


def test_a_new_token_is_kept_when_its_webhook_cannot_be_set(bot):
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    bot.telegram.fail(method="setWebhook", status=502)

    with pytest.raises(Refusal, match="token is saved"):
        telegram_setup.save_token(telegram_setup.identify(f"{bot.telegram_id}:new"), OPERATOR)

    assert fresh(bot).token.endswith(":new") and "could not be set" in complaint(bot)


@pytest.mark.any_database
def test_a_failing_webhook_is_noticed_by_itself_until_it_works(bot, worker, install):
    telegram_setup.switch_updates(bot, "webhook", OPERATOR)
    bot.telegram.act(1, text="/stop")
    wait_for(lambda: "last_error_date" in telegram_setup.ask(bot.token, "getWebhookInfo"))
    Heartbeat.objects.filter(name="connections").delete()

    sweep.sweep()

    wait_for(lambda: "Connection refused" in complaint(bot))
    install.web()
    wait_for(lambda: not complaint(bot, ask_telegram=True))
    wait_for(lambda: not bot.subscribers.get(chat_id=1).subscribed)


@pytest.mark.parametrize("earlier", [[], ["message", "chat_member"]])
@pytest.mark.parametrize("mode", ["poll", "webhook"])
@pytest.mark.any_database
def test_send_only_gives_back_the_kinds_of_update_and_takes_none(bot, mode, earlier):
    bot.telegram.configure(allowed_updates=earlier)
    telegram_setup.switch_updates(bot, mode, OPERATOR)
    bot.telegram.configure(allowed_updates=telegram_setup.UPDATE_KINDS)  # as the first poll does
    bot.telegram.act(1, text="For the next program")

    telegram_setup.switch_updates(fresh(bot), "off", OPERATOR)

    assert kinds(bot) == earlier
    assert len(telegram_setup.ask(bot.token, "getUpdates")) == 1


def test_the_kinds_are_given_back_later_if_telegram_is_away(bot, monkeypatch):
    Bot.objects.update(updates="poll")
    bot.telegram.configure(allowed_updates=telegram_setup.UPDATE_KINDS)
    bot.telegram.fail(method="getUpdates", status=502)
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", bot.token)
    call_command("add_bot", updates="off")
    assert (fresh(bot).updates, kinds(bot)) == ("off", telegram_setup.UPDATE_KINDS)

    telegram_setup.look_after_all()

    assert (kinds(bot), fresh(bot).earlier_update_kinds) == ([], None)


def test_a_huge_update_is_taken_so_that_telegram_does_not_repeat_it(bot, client):
    Bot.objects.update(updates="webhook")

    def post(update_id, name):
        chat = {"id": 1, "type": "private", "first_name": name}
        body = {"update_id": update_id, "message": {"chat": chat, "text": "/stop"}}
        secret = {"X-Telegram-Bot-Api-Secret-Token": bot.webhook_secret}
        address = telegram_setup.webhook_address(bot)
        return client.post(address, body, "application/json", headers=secret).status_code

    assert (post(1, "x" * 21 * 2**20), post(2, "x" * 3_000_000)) == (200, 200)
    updates.handle(Update.objects.get().pk)

    person = bot.subscribers.get(chat_id=1)
    assert (len(person.first_name), person.status) == (255, "unsubscribed")
