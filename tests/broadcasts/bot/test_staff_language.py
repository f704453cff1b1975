from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils import translation

from broadcasts.bot import staff_chats
from broadcasts.features.inbox import staff_notices
from broadcasts.features.newsletters import reminders
from broadcasts.features.overview import weekly_summary
from broadcasts.models import Conversation, Reply, Run, Schedule
from broadcasts.monitoring import alerts, checks
from broadcasts.reporting import notices
from subscribers import clock
from subscribers.models import Bot
from tests.harness.by_hand import hear
from tests.harness.data import fresh, make_bot, make_staff, send

pytestmark = pytest.mark.any_database


def link(bot, chat_id=7, language="ru"):
    return bot.staff_chats.create(user=make_staff(), chat_id=chat_id, language=language)


def last_text(chat_id=7):
    return Reply.objects.filter(chat_id=chat_id, method="sendMessage").latest("pk").params["text"]


def test_the_language_is_that_of_their_admin(db, login):
    bot, user = make_bot(), make_staff()
    with translation.override("ru"):
        code = staff_chats.offer_code(user, bot)
    hear(bot, 7, f"/start {code}")
    assert last_text().startswith("Этот чат привязан")

    chat, client = bot.staff_chats.get(), login(user)
    assert chat.language == "ru" and fresh(chat).language == "en"

    client.post("/language/", {"language": "ru"})
    client.post("/language/", {"language": "nonsense"})
    assert fresh(chat).language == "ru"
    assert "Рассылки" in client.get("/admin/").text


def test_notices_and_replies_follow_each_persons_language(bot):
    chat, _other = link(bot), link(bot, 8, language="")
    run = send(bot)

    Run.objects.update(started_by=chat.user, notice_due=True)
    notices.send_due()
    assert "Отправляется" in last_text()

    hear(bot, 7, "/broadcast")
    assert last_text().startswith("Напишите /broadcast")
    hear(bot, 7, "/broadcast Hello")
    assert last_text().startswith("Отправить? Получателей")

    Bot.objects.update(inbox_notices=True)
    hear(fresh(bot), 9, "/start")
    hear(fresh(bot), 9, "Hello")
    Conversation.objects.update(notice_due=True)
    staff_notices.send_due(clock.now())
    assert last_text().startswith("Людей, написавших") and last_text(8).startswith("People who")

    soon = clock.now() + timedelta(days=1)
    times = {"next_due_at": soon, "next_start_at": soon}
    Schedule.objects.create(campaign=run.campaign, needs_new_text=True, zone="UTC", **times)
    reminders.send_due(clock.now())
    assert "не готов выпуск" in last_text() and "has no issue ready" in last_text(8)

    bot.staff_chats.update(summarised_until=date(2020, 1, 5))
    weekly_summary.send_due(datetime(2020, 1, 14, tzinfo=UTC))
    assert "Итоги недели" in last_text() and "The week of" in last_text(8)


def test_alerts_to_a_linked_chat_follow_its_language(bot, settings, tmp_path):
    settings.TELECAST_HOME, settings.TELECAST_ALERT_AFTER_SECONDS = tmp_path, 0
    settings.TELECAST_ALERT_CHATS = [71, 72]
    settings.PUBLIC_URL = "https://example.org"
    link(bot, 71)

    for settings.DEBUG in (True, False):
        alerts.react(list(checks._settings()))

    texts = [(each["chat_id"], each["text"]) for each in bot.telegram.received()]
    assert [text for chat_id, text in texts if chat_id == 71] == [
        "Telecast, проблема: Безопасные настройки\n"
        "Выключите DEBUG: страницы ошибок показывают закрытые данные.",
        "Telecast, снова в норме: Безопасные настройки",
    ]
    assert texts[1][1].startswith("Telecast, trouble: Safe settings")
