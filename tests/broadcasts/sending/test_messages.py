from itertools import pairwise

import pytest

from broadcasts.botapi.uploads import Upload
from broadcasts.runtime import telegram_client
from tests.harness.by_hand import Hand, drained
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_campaign,
    outcomes,
    send,
    start,
    totals,
)
from tests.harness.files import attach, photo
from tests.harness.processes import ROOT

pytestmark = pytest.mark.usefixtures("db")


@pytest.mark.any_database
def test_a_photo_to_a_thousand_people_is_uploaded_once():
    bot = make_bot(people=1000, rate=600)
    campaign = make_campaign(bot)
    attach(campaign, photo())

    assert totals(drained(start(campaign))) == {"sent": 1000}
    assert (len(bot.telegram.copies()), bot.telegram.counts()["uploads"]) == (1000, 1)


def test_a_refused_file_id_is_uploaded_again(bot):
    campaign = make_campaign(bot)
    attach(campaign, photo())
    drained(start(campaign))
    bot.telegram.configure(files={})

    assert totals(drained(start(campaign))) == {"sent": 3}
    assert bot.telegram.counts()["uploads"] == 2


@pytest.mark.any_database
def test_a_block_inside_an_albums_error_is_a_block(bot):
    campaign = make_campaign(bot)
    attach(campaign, photo("red"))
    attach(campaign, photo("blue"))
    bot.telegram.configure(chats={2: {"state": "blocked"}})

    assert outcomes(drained(start(campaign)))[2] == "failed blocked"
    assert bot.subscribers.get(chat_id=2).status == "blocked"
    assert bot.telegram.copies() == {1: 2, 3: 2}


@pytest.mark.any_database
def test_each_gets_their_language_and_their_name_as_typed():
    bot = make_bot()
    add_people(bot, [1], language="pt-br", first_name="<b>R&D {{ 7 }}")
    add_people(bot, [2], language="de", first_name="")
    campaign = make_campaign(bot, 'Hi {{ first_name | default: "friend" }}')
    campaign.first_part.translations.create(language="pt", text="Olá {{ first_name }}")

    drained(start(campaign))

    assert bot.telegram.texts() == {1: "Olá <b>R&D {{ 7 }}", 2: "Hi friend"}


@pytest.mark.any_database
def test_options_and_topics_reach_telegram():
    bot = make_bot()
    add_people(bot, [-1_000_000_000_001], chat_type="group", topic_id=9)
    bot.telegram.configure(chats={-1_000_000_000_001: {"is_forum": True}})

    drained(send(bot, silent=True, protected=True, link_preview=False, pin=True))

    (message,) = bot.telegram.received()
    assert message["disable_notification"] and message["protect_content"] and message["pinned"]
    assert message["link_preview_options"] == {"is_disabled": True}
    assert message["message_thread_id"] == 9


def test_the_unsubscribe_link_asks_before_it_acts(bot, client):
    drained(send(bot, unsubscribe_button=True))
    address = bot.telegram.chat(2)[0]["buttons"][0][0]["url"]
    person = bot.subscribers.get(chat_id=2)

    assert client.get(address).status_code == 200
    assert client.post(address[:-3] + "/").status_code == 404
    assert fresh(person).subscribed

    client.post(address)
    assert not fresh(person).subscribed


def test_clicks_are_counted_but_not_the_crawlers(bot, client):
    run = drained(send(bot, '<a href="https://example.org/?a=1&b=2">Go</a>', track_clicks=True))
    first, second = (bot.telegram.chat(n)[0]["entities"][0]["url"] for n in (1, 2))
    run.deliveries.all().delete()

    for _ in range(2):
        assert client.get(first)["Location"] == "https://example.org/?a=1&b=2"
    client.get(second, headers={"User-Agent": "TelegramBot (like TwitterBot)"})

    clicks = run.links.get().clicks.values_list("subscriber__chat_id", "count")
    assert list(clicks) == [(1, 2)]
    assert client.get(first.replace("/go/", "/go/1")).status_code == 404


@pytest.mark.parametrize("copies", [1, 2], ids=["alone", "in an album"])
def test_a_video_goes_with_its_size_and_length(bot, copies):
    campaign = make_campaign(bot)
    for _ in range(copies):
        attach(campaign, (ROOT / "tests/samples/video.mp4").read_bytes(), "video")

    drained(start(campaign))

    shape = {"width": 640, "height": 360, "duration": 3, "supports_streaming": True}
    files = [message["file"] for message in bot.telegram.received()]
    assert [{name: file.get(name) for name in shape} for file in files] == [shape] * 3 * copies


@pytest.mark.any_database
def test_a_renamed_document_goes_under_its_new_name_and_stays_a_document(bot):
    campaign = make_campaign(bot)
    attach(campaign, b"The same bytes", "document")
    for name in ("draft.webp", "final.webp"):
        campaign.first_part.attachments.update(file_name=name)
        drained(start(campaign))

    files = [message["file"] for message in bot.telegram.chat(3)]
    assert [file["file_name"] for file in files] == ["draft.webp", "final.webp"]
    assert all(file["disable_content_type_detection"] for file in files)


@pytest.mark.any_database
def test_the_general_thread_is_not_named():
    bot = make_bot()
    add_people(bot, [-1_000_000_000_001], chat_type="group", topic_id=1)
    bot.telegram.configure(chats={-1_000_000_000_001: {"is_forum": True}})

    assert totals(drained(send(bot))) == {"sent": 1}


@pytest.mark.any_database
def test_a_paid_runs_pins_keep_to_the_free_rate():
    bot = make_bot(people=20, paid=True, rate=1000)
    send(bot, paid=True, pin=True)
    sender = Hand(bot)
    sender.send()

    slots = [outgoing.send_at for outgoing in sender.claim()]

    assert len(slots) == 19 and min(b - a for a, b in pairwise(slots)) > 1 / 30


@pytest.mark.any_database
@pytest.mark.parametrize(
    "broken",
    ["django.core.files.storage.FileSystemStorage.open", "telegram.InputFile", "aiohttp.FormData"],
)
def test_a_request_that_never_left_is_not_unknown(bot, monkeypatch, broken):
    def fail(*arguments, **options):
        raise RuntimeError("The bucket is gone")

    campaign = make_campaign(bot)
    attach(campaign, photo())
    monkeypatch.setattr(broken, fail)

    run = drained(start(campaign))

    assert (run.state, totals(run)) == ("paused", {"pending": 3})
    assert "The bucket is gone" in run.pause_detail


@pytest.mark.any_database
def test_the_client_can_replace_a_messages_file(bot):
    campaign = make_campaign(bot)
    attach(campaign, photo("red"))
    drained(start(campaign))
    params = {"chat_id": 1, "message_id": 1, "new": Upload("blue.png", photo("blue"))}

    outcome = telegram_client.call_once(
        bot.token,
        "editMessageMedia",
        params | {"media": {"type": "photo", "media": "attach://new"}},
    )

    assert outcome.accepted and bot.telegram.chat(1)[0]["file"]["file_name"] == "blue.png"
