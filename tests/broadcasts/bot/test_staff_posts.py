"""/broadcast with a topic, as a draft, and with the further kinds of post."""

import pytest

from broadcasts.composing.message import Message
from broadcasts.models import Campaign, Reply, Run, StaffChat
from tests.harness.by_hand import hear
from tests.harness.data import make_bot, make_staff

pytestmark = pytest.mark.any_database
STAFF = 500
POST = {"message_id": 7, "date": 1, "chat": {"id": STAFF, "type": "private"}}


@pytest.fixture
def bot(db):
    bot = make_bot(people=3, updates="poll")
    StaffChat.objects.create(user=make_staff("Sender"), bot=bot, chat_id=STAFF)
    return bot


def said():
    """The bot's last words, and its buttons' data by label."""
    params = Reply.objects.filter(method__in=["sendMessage", "editMessageText"]).latest("pk").params
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    return params["text"], {each["text"]: each["callback_data"] for row in rows for each in row}


def tap(bot, data):
    query = {"id": "1", "from": {"id": STAFF}, "message": POST}
    hear(bot, STAFF, kind="callback_query", data=data, **query)
    return said()


def test_a_post_goes_to_the_chosen_topic_and_never_by_an_older_button(bot):
    bot.tags.create(name="Private")
    bot.tags.create(name="Empty", public=True)
    topic = bot.tags.create(name="Offers", public=True)
    topic.subscribers.add(bot.subscribers.first())
    hear(bot, STAFF, "/broadcast Hello")
    _words, first = said()

    _words, topics = tap(bot, first["Choose a topic"])
    assert list(topics) == ["Empty", "Offers", "All subscribers"]
    assert "audience is empty" in tap(bot, topics["Empty"])[0]
    words, last = tap(bot, topics["Offers"])
    assert "Recipients: 1.\nTopic: Offers." in words
    assert "has changed" in tap(bot, first["Send"])[0] and not Run.objects.exists()

    for data in (last["Send"], last["Send"], topics["All subscribers"]):
        assert "Sending has started" in tap(bot, data)[0]
    assert Run.objects.get().version.audience["tags"] == [topic.pk]


def test_a_text_that_is_kept_can_be_edited_and_a_sticker_stays_a_copy(bot):
    text = {"text": "A post", "entities": [{"type": "bold", "offset": 2, "length": 4}]}
    for post in (text, {"sticker": {"file_id": "a"}}):
        hear(bot, STAFF, "/broadcast", reply_to_message=POST | post)
        assert "Choose a topic" not in said()[1]
        assert "is in the admin" in tap(bot, said()[1]["Keep as a draft"])[0]

    words, sticker = (each.first_part for each in Campaign.objects.order_by("pk"))
    assert (words.text, words.copy_of, words.campaign.name) == ("A <b>post</b>", None, "A post")
    assert sticker.copy_of == {"chat_id": STAFF, "message_id": 7} and not Run.objects.exists()


def test_a_quiz_is_sent_as_one_whose_answers_count(bot):
    quiz = {"question": "1 < 2?", "options": [{"text": "No"}, {"text": "Yes"}], "type": "quiz"}
    hear(bot, STAFF, "/broadcast", reply_to_message=POST | {"poll": quiz})
    assert "hides a forwarded quiz" in said()[0]

    quiz |= {"correct_option_ids": [1], "explanation": "Count."}
    hear(bot, STAFF, "/broadcast", reply_to_message=POST | {"poll": quiz})
    tap(bot, said()[1]["Send"])

    preview = Reply.objects.get(method="sendPoll").params
    assert (preview["question"], preview["explanation"]) == ("1 < 2?", "Count.")
    assert [each.correct for each in Message.of(Run.objects.get().version).choices("")] == [0, 1]
