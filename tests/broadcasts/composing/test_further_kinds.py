"""Voice notes, video notes, stickers, spoilers, covers, quizzes and large albums."""

import gzip
import io
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

from broadcasts.botapi import limits
from broadcasts.campaigns import amendments, campaigns, parts
from broadcasts.composing import media, versions
from broadcasts.composing.message import Message
from broadcasts.maintenance import uploads
from broadcasts.models import Campaign
from broadcasts.monitoring import samples
from broadcasts.reporting import forecast
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import single_posts
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.aiogram_models import checked_requests
from tests.harness.api import caller, refusal
from tests.harness.by_hand import Hand
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_campaign,
    outcomes,
    settled,
    start,
)
from tests.harness.files import attach, photo
from tests.harness.forms import as_shown, campaign_form, words_on
from tests.harness.posts import as_far_as_it_goes, following, hear_of, written

any_database = pytest.mark.any_database


def webp(size):
    Image.new("RGB", size).save(file := io.BytesIO(), "WEBP", method=0)
    return file.getvalue()


FILES = {
    **{
        path.name: path.read_bytes()
        for path in (Path(__file__).parents[2] / "samples/files").iterdir()
    },
    **{
        name: samples.read(name)
        for name in ("sample.ogg", "sample.mp3", "sample.mp4", "square.mp4")
    },
    "sticker.webp": webp((512, 300)),
    "wide.webp": webp((800, 300)),
    "sticker.tgs": gzip.compress(b'{"tgs": 1, "layers": []}'),
    "other.tgs": gzip.compress(b"[" * 10**7),
    "photo.png": photo(),
}


def file(name):
    return SimpleUploadedFile(name, FILES[name])


def upload(campaign, name, **fields):
    secret = api_keys.create("Shop", [campaign.bot], list(api_keys.SCOPES), OPERATOR)[1]
    path, headers = f"/api/v1/campaigns/{campaign.pk}/files", {"Authorization": f"Bearer {secret}"}
    return Client().post(path, {"file": file(name), **fields}, headers=headers)


def sent(campaign):
    return as_far_as_it_goes(hand := Hand(campaign.bot), start(campaign)), hand


@any_database
def test_a_kind_is_guessed_from_the_content_and_from_whether_there_is_a_caption():
    expected = {
        "sample.ogg": "voice voice",
        "vorbis.ogg": "document document",
        "sample.mp3": "audio audio",
        "square.mp4": "video_note video",
        "long.mp4": "video video",
        "sample.mp4": "video video",
        "sticker.webp": "sticker photo",
        "wide.webp": "photo photo",
        "sticker.webm": "sticker sticker",
        "sticker.tgs": "sticker sticker",
        "other.tgs": "document document",
    }

    assert expected == {
        name: " ".join(media.guess_from_content(file(name), name, has) for has in (False, True))
        for name in expected
    }


@any_database
def test_a_file_that_cannot_be_its_kind_is_refused_with_what_it_would_need():
    for name, kind in [("sample.mp3", "voice"), ("voice.m4a", "voice"), ("wide.webp", "sticker")]:
        media.check_file(file(name), kind)
    for name, kind, words in [
        ("vorbis.ogg", "voice", "Ogg with Opus, MP3 or M4A"),
        ("sample.mp4", "voice", "Ogg with Opus"),
        ("sample.mp4", "video_note", "must be square.*is 320×"),
        ("long.mp4", "video_note", "up to a minute.*lasts 61 s"),
        ("photo.png", "video_note", "square MPEG-4"),
        ("photo.png", "sticker", "WebP picture, a TGS"),
        ("other.tgs", "sticker", "WebP picture, a TGS"),
    ]:
        with pytest.raises(Refusal, match=words):
            media.check_file(file(name), kind)


@any_database
def test_a_programs_upload_is_guessed_as_a_kind_that_its_message_can_have(bot):
    campaign = written(bot, parts=following("Two", "Three"))

    def kinds(name, **fields):
        return [each["kind"] for each in upload(campaign, name, **fields).json()]

    assert kinds("sample.ogg", kind="document") == ["document"]
    assert kinds("sample.ogg", part=1) == ["voice"]
    assert upload(campaign, "photo.png", part=1).status_code == 422
    assert campaign.parts.get(position=1).attachments.get().kind == "voice"
    assert kinds("vorbis.ogg", part=1) == ["document", "document"]
    assert upload(written(bot), "sticker.tgs").json()[0]["kind"] == "document"
    assert "clear_text" in upload(campaign, "sticker.webp", part=2, kind="sticker").text
    assert refusal(upload(campaign, "voice.m4a", part=2, spoiler=True)) == (422, "file")
    assert refusal(upload(campaign, "sample.mp4", part=2, cover=file("long.mp4"))) == (422, "cover")
    assert upload(campaign, "photo.png", part=2, kind="sticker", clear_text=True).status_code == 422
    assert campaign.parts.last().text == "Three"

    call, path = caller(bot), f"/campaigns/{campaign.pk}"
    (listed,) = call(f"GET {path}").json()["draft"]["files"]
    for wrong in ({"kind": "sticker"}, {"kind": "hologram"}, {"spoiler": True}, {"cover": "a"}):
        assert refusal(call(f"PATCH {path}", {"files": [listed | wrong]})) == (422, "files.0")
    assert call(f"PATCH {path}", {"files": [listed | {"kind": "voice"}]}).status_code == 200
    assert campaign.first_part.attachments.get().kind == "voice"


def post_of_every_kind(bot):
    button = {"label": "Shop", "value": "https://example.org/"}
    options = [{"label": "Red"}, {"label": "Blue", "correct": True}]
    later = [{"text": "x"}, {"text": "x", "buttons": [button]}]
    later += [{"text": "Film", "caption_above": True}, {"text": "Album", "caption_above": True}]
    later += [{"text": "Sky?", "poll": {"options": options, "explanation": "Look up."}}]
    campaign = written(bot, "Listen", parts=later)
    for part, name, fields in [
        (0, "sample.ogg", {}),
        (1, "square.mp4", {"clear_text": True}),
        (2, "sticker.webp", {"clear_text": True}),
        (3, "sample.mp4", {"spoiler": True, "cover": file("photo.png")}),
        (4, "wide.webp", {"spoiler": True}),
        (4, "long.mp4", {"cover": file("wide.webp")}),
    ]:
        assert upload(campaign, name, part=part, **fields).status_code == 200
    return campaign


@pytest.mark.postgresql_only
def test_every_kind_goes_through_a_worker_and_each_file_is_uploaded_once(worker):
    bot = make_bot(people=3, updates="poll")
    bot.telegram.configure(chats={3: {"state": "no_voice"}})

    run = settled(start(post_of_every_kind(bot)))

    assert outcomes(run) == {1: "sent", 2: "sent", 3: "failed no_voice"}
    assert bot.telegram.counts()["uploads"] == 8
    for chat_id in (1, 2):
        *with_files, quiz = bot.telegram.chat(chat_id)
        voice, note, sticker, film, picture, clip = (each["file"] for each in with_files)
        assert (voice["kind"], voice["duration"], sticker["kind"]) == ("voice", 3, "sticker")
        assert (note["kind"], note["length"]) == ("video_note", 240)
        assert film["has_spoiler"] and picture["has_spoiler"] and "has_spoiler" not in clip
        assert all(each["show_caption_above_media"] for each in (film, picture, clip))
        assert film["cover"]["sha256"] != clip["cover"]["sha256"]
        assert (quiz["poll"]["correct_option_ids"], quiz["poll"]["explanation"]) == (
            [1],
            "Look up.",
        )


@any_database
def test_a_copy_of_every_kind_is_sent_corrected_and_recalled_by_requests_of_the_right_shape(admin):
    bot = make_bot(people=1, updates="poll")
    campaign = campaigns.duplicate(post_of_every_kind(bot), bot, OPERATOR)[0]
    voice, _note, sticker, film, album, _quiz = campaign.parts.all()
    assert film.attachments.get().cover.name in set(uploads.folders()[0].paths_in_use())

    with checked_requests() as methods:
        run, hand = sent(campaign)
        form = as_shown(admin.get(address(run, "correct")))
        form |= {"text": "Hear this", "part0_2-buttons-0-value": "https://example.org/new"}
        del form["part0_3-spoiler_0"], form["part0_4-caption_above"]
        assert admin.post(address(run, "correct"), form).status_code == 302
        correction = as_far_as_it_goes(hand, run.children.get())
        chat = bot.telegram.chat(1)

        voice.attachments.update(kind="document")
        with pytest.raises(Refusal, match="cannot swap a voice note"):
            amendments.correct(fresh(run), versions.draft(campaign), "swap", OPERATOR)
        as_far_as_it_goes(hand, amendments.recall(fresh(run), "recall", OPERATOR)[0])

    assert outcomes(correction) == {1: "sent"}
    assert [bool(each.get("edits")) for each in chat] == [1, 0, 1, 1, 1, 0, 0]
    assert chat[0]["text"] == "Hear this" and chat[2]["buttons"][0][0]["url"].endswith("/new")
    assert chat[3]["file"]["cover"] and "has_spoiler" not in chat[3]["file"]
    assert not chat[4]["file"]["show_caption_above_media"] and chat[4]["file"]["has_spoiler"]
    assert {"editMessageReplyMarkup", "editMessageMedia", "sendVideoNote"} <= set(methods)
    assert all(each["deleted"] for each in bot.telegram.chat(1))


@any_database
def test_the_editor_guesses_and_a_stickers_text_moves_to_a_part_of_its_own(bot, admin):
    def save(campaign, name):
        row = {"attachments-TOTAL_FORMS": 1, "attachments-0-file": file(name)}
        admin.post(address(campaign), as_shown(admin.get(address(campaign))) | row)
        return campaign.first_part.attachments.get().kind

    assert save(make_campaign(bot, ""), "square.mp4") == "video_note"
    assert save(make_campaign(bot, "Our film"), "square.mp4") == "video"
    campaign = make_campaign(bot, "Hello")
    campaign.first_part.translations.create(language="de", text="Hallo")
    assert save(campaign, "sticker.tgs") == "sticker"
    with pytest.raises(Refusal, match="no text with “Sticker”"):
        versions.draft(campaign)

    parts.split(campaign.first_part, OPERATOR)

    post = Message.of(versions.draft(campaign)).posts[0]
    assert [each.variants["de"]["text"] for each in post] == ["", "Hallo"]
    assert admin.post(address(campaign), as_shown(admin.get(address(campaign)))).status_code == 302


@any_database
def test_a_campaign_without_words_is_named_after_its_file_until_it_has_some(bot, admin):
    row = {"attachments-TOTAL_FORMS": 1, "attachments-0-file": file("sample.ogg")}
    admin.post(address(Campaign, "add"), campaign_form("", name="") | row)
    campaign = bot.campaigns.get()
    assert campaign.name == "sample.ogg"

    admin.post(address(campaign), as_shown(admin.get(address(campaign))) | {"text": "Listen"})
    assert fresh(campaign).name == "Listen"


def test_a_quiz_is_translated_and_its_right_answers_are_counted(admin):
    bot, channel = make_bot(people=2, updates="poll"), -(10**12) - 1
    add_people(bot, [3], language="pt-br")
    bot.telegram.configure(chats={channel: {"type": "channel"}})
    add_people(bot, [channel], chat_type="channel")
    options = [{"label": "Red"}, {"label": "Blue", "correct": True}]
    poll = {
        "options": options,
        "explanation": "Look up.",
        "explanation_translations": {"pt": "Olhe."},
    }
    call = caller(bot)
    for wrong in (
        {"options": [{"label": "A"}, {"label": "B"}]},
        {"options": [{"label": label, "correct": True} for label in "AB"]},
        {"explanation": "1\n2\n3\n4"},
        {"explanation_translations": {"de": "Hoch."}},
    ):
        draft = {"text": "Sky?", "translations": {"pt": "Céu?"}, "poll": poll | wrong}
        assert call("POST ~/campaigns", draft).status_code == 422, wrong
    run, _hand = sent(written(bot, "Sky?", translations={"pt": "Céu?"}, poll=poll))

    for chat_id, member, option in [
        (1, 1, 1),
        (2, 2, 0),
        (3, 3, 1),
        (channel, 8, 1),
        (channel, 9, 0),
    ]:
        hear_of(bot, bot.telegram.act(chat_id, vote=[option], message_id=1, member=member))

    assert [bot.telegram.chat(n)[0]["poll"]["explanation"] for n in (1, 3)] == ["Look up.", "Olhe."]
    assert call(f"GET /runs/{run.pk}/answers/quizzes").json() == [
        {"question": "poll", "answers": 5, "right": 3, "share": 0.6, "right_values": ["Blue"]}
    ]
    listed = call(f"GET /runs/{run.pk}/answers").json()["items"]
    assert [each["correct"] for each in listed] == [True, False, True]
    assert "Right answers: 60% (3 of 5)" in words_on(admin.get(address(run)))


@any_database
def test_a_large_album_is_warned_of_until_a_test_has_uploaded_its_files(bot, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 1000)
    campaign = make_campaign(bot)
    for size in (300, 900, 400):
        attach(campaign, bytes(size), "document")
    version = versions.draft(campaign)
    assert "over 50 MB in all" in forecast.of(version).warnings[0]

    single_posts.send(bot, Message.of(version), 500, bot.subscribers.first())

    assert [each.get("deleted", False) for each in bot.telegram.chat(500)] == [1, 0, 0, 0]
    assert "50 MB" not in str(forecast.of(version).warnings)
    assert set(outcomes(sent(campaign)[0]).values()) == {"sent"}
    assert bot.telegram.counts()["uploads"] == 3


@any_database
def test_a_message_that_uses_none_of_this_is_stored_as_before(bot):
    campaign = make_campaign(bot, explanation="Left over", caption_above=True)
    attach(campaign, b"words", "document")

    stored = versions.draft(campaign).message

    assert "caption_above" not in stored
    assert stored["media"][0].keys() == {"kind", "key", "path", "name"}
