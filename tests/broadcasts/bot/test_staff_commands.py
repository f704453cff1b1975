import pytest

from broadcasts.bot import staff_chats
from broadcasts.models import Run, StaffChat
from subscribers.errors import Refusal
from tests.harness.data import add_people, make_bot, make_staff, settled
from tests.harness.processes import wait_for

STAFF = 500


@pytest.fixture
def bot(listening):
    bot = listening("webhook")
    add_people(bot, [1, 2])
    return bot


def link(bot, user):
    code = staff_chats.offer_code(user, bot)
    assert "now linked" in bot.telegram.ask(STAFF, text=f"/start {code}")["text"]
    return code


def confirm(bot, taps=1):
    question = wait_for(lambda: [m for m in bot.telegram.chat(STAFF) if m["buttons"]])[0]
    assert "Recipients: 2" in question["text"]
    for _ in range(taps):
        choice = question["buttons"][0][0]["callback_data"]
        bot.telegram.act(STAFF, tap=choice, message_id=question["message_id"])
    return settled(wait_for(Run.objects.first))


def test_broadcast_previews_sends_once_and_reports(bot):
    link(bot, make_staff("Sender"))
    preview = bot.telegram.ask(STAFF, html="/broadcast 😀 <b>R&amp;D</b> news")

    run = confirm(bot, taps=2)

    wait_for(lambda: "Sent: 2" in bot.telegram.chat(STAFF)[-1]["text"])
    assert f"/run/{run.pk}/" in bot.telegram.chat(STAFF)[-1]["text"]
    assert preview["html"] == "😀 <b>R&amp;D</b> news"
    assert [m["html"] for m in bot.telegram.chat(1)] == [preview["html"]]
    assert Run.objects.count() == 1


def test_a_reply_broadcasts_a_copy_of_the_post(bot):
    link(bot, make_staff("Sender"))
    post = bot.telegram.act(STAFF, html="<i>A post</i>")["message"]
    bot.telegram.act(STAFF, text="/broadcast", reply_to=post["message_id"])

    confirm(bot)

    assert [message["text"] for message in bot.telegram.chat(2)] == ["A post"]


def test_everyone_else_is_refused(bot):
    assert "Only staff" in bot.telegram.ask(1, text="/broadcast Hi")["text"]
    for user in (make_staff("Editor"), make_staff("Sender", bots=[make_bot()])):
        code = link(bot, user)
        assert "permission" in bot.telegram.ask(STAFF, text="/broadcast Hi")["text"]
    assert "expired or was used" in bot.telegram.ask(2, text=f"/start {code}")["text"]
    assert not bot.campaigns.exists()


def test_a_send_only_bot_links_by_a_code_that_cannot_be_guessed_at(bot):
    user = make_staff("Editor")
    staff_chats.send_code(user, bot, STAFF)
    for _ in range(5):
        with pytest.raises(Refusal, match="not the code"):
            staff_chats.accept_code(user, bot, "x")
    with pytest.raises(Refusal, match="too often"):
        staff_chats.accept_code(user, bot, bot.telegram.chat(STAFF)[-1]["text"][-7:-1])

    staff_chats.send_code(user, bot, STAFF)
    staff_chats.accept_code(user, bot, bot.telegram.chat(STAFF)[-1]["text"][-7:-1])

    assert StaffChat.objects.get().chat_id == STAFF
