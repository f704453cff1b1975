from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from broadcasts.bot import replies
from broadcasts.features.overview import weekly_summary
from broadcasts.models import Heartbeat, Reply, Run, StaffChat
from broadcasts.runtime.admin_urls import address
from subscribers import clock
from tests.harness.data import make_bot, make_staff
from tests.harness.forms import as_shown, words_on

MONDAY_AT_NINE_IN_TOKYO = datetime(2026, 3, 9, tzinfo=UTC)
WEEK = timedelta(weeks=1)


def at(moment):
    return patch.object(clock, "now", return_value=moment)


@pytest.mark.any_database
def test_it_goes_once_a_week_to_those_who_ask_and_may_see_the_bot(db, login):
    bot, due = make_bot(time_zone="Asia/Tokyo"), MONDAY_AT_NINE_IN_TOKYO
    reader, moved, deactivated, silent = staff = [make_staff("Viewer", [bot]) for _ in range(4)]
    client, page = login(reader), address(Run, "weekly")
    assert "Link your chat" in words_on(client.get(page))
    for chat_id, user in enumerate(staff, 1):
        StaffChat.objects.create(user=user, bot=bot, chat_id=chat_id)
    with at(due - timedelta(days=2)):
        client.post(page, as_shown(client.get(page)) | {"bots": [bot.pk]})
        weekly_summary.choose(moved, [bot]), weekly_summary.choose(deactivated, [bot])
    moved.bot_limit.bots.clear()
    deactivated.is_active = False
    deactivated.save()

    def recipients(now):
        weekly_summary.send_due(now)
        return list(Reply.objects.values_list("chat_id", flat=True))

    assert recipients(due - timedelta(minutes=1)) == []
    with patch.object(replies, "say", side_effect=RuntimeError):
        assert recipients(due) == []
    assert recipients(due) == recipients(due + timedelta(days=6)) == [1]
    assert "2 Mar 2026 – 8 Mar 2026" in Reply.objects.get().params["text"]
    with at(due + WEEK):
        weekly_summary.write_off_due()
    assert recipients(due + WEEK) == [1]
    assert recipients(due + 4 * WEEK) == [1, 1]
    weekly_summary.choose(reader, [])
    assert recipients(due + 5 * WEEK) == [1, 1]


@pytest.mark.any_database
def test_a_worker_counts_and_sends_it(bot, worker):
    bot.subscribers.update(joined_at=clock.now() - 5 * WEEK)
    last = (clock.now() - 3 * WEEK).date()
    StaffChat.objects.create(user=make_staff("Viewer"), bot=bot, chat_id=9, summarised_until=last)
    Heartbeat.objects.filter(name="overview").delete()

    bot.telegram.wait_for(1)

    assert "Subscribers: 3 (the week before: 3)" in bot.telegram.texts()[9]
