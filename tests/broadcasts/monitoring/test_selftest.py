from io import StringIO

import pytest
from django.core.management import call_command

from broadcasts.monitoring import selftest

pytestmark = pytest.mark.any_database
CHAT = 5012345671


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(selftest, "PAUSE_SECONDS", {False: 0, True: 0})


def report(chat_id, output=None):
    call_command("selftest", str(chat_id), stdout=(output := output or StringIO()))
    return output.getvalue()


@pytest.mark.parametrize(("chat_id", "kind"), [(CHAT, "private"), (-(10**12) - 5, "channel")])
def test_it_tries_every_kind_on_one_chat_and_leaves_nothing_there(bot, chat_id, kind):
    bot.telegram.configure(chats={chat_id: {"type": kind}})

    text = report(chat_id)

    sent = bot.telegram.received()
    assert {message["chat_id"] for message in sent} == {chat_id}
    assert {message["file"]["kind"] for message in sent if "file" in message} == {
        "photo",
        "video",
        "animation",
        "audio",
        "document",
        "voice",
        "video_note",
        "sticker",
    }
    for mark in ("album", "poll", "edits", "pinned"):
        assert any(message.get(mark) for message in sent), mark
    assert all(message["deleted"] for message in sent)
    assert text.endswith("Problems: 0.\n") and "skipped" not in text
    for secret in (bot.token.partition(":")[2], bot.username, str(chat_id), "127.0.0.1"):
        assert secret not in text


def test_it_names_a_request_that_is_answered_otherwise_and_still_cleans_up(bot):
    bot.telegram.fail(status=400, description=f"odd {bot.token}", method="sendPoll")

    with pytest.raises(SystemExit):
        report(CHAT, output := StringIO())

    (problem,) = [line for line in output.getvalue().splitlines() if line.startswith("PROBLEM")]
    assert problem.startswith("PROBLEM  sendPoll: Expected accepted, but got refused.")
    assert "odd" in problem and bot.token not in problem
    assert all(message["deleted"] for message in bot.telegram.received())
