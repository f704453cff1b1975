"""Articles, from a draft to the simulator's chats."""

from datetime import timedelta

import pytest

from broadcasts.campaigns import amendments, campaigns
from broadcasts.composing import feed_data, versions
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Conversation, PauseReason, Schedule, Step
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import single_posts
from broadcasts.team import approvals, descriptions
from broadcasts.team.actors import OPERATOR, Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Route
from tests.harness import direct
from tests.harness.aiogram_models import checked_requests
from tests.harness.api import caller, refusal
from tests.harness.automations import automation, give, go_on
from tests.harness.by_hand import Hand, hear
from tests.harness.data import (
    add_people,
    fresh,
    make_bot,
    make_staff,
    outcomes,
    set_text,
    settled,
    start,
)
from tests.harness.files import attach, photo
from tests.harness.forms import as_shown, campaign_form
from tests.harness.posts import as_far_as_it_goes, following, texts_in, written
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database

TEXT = (
    '<h1>For {{ first_name }}</h1><img src="https://example.org/top.png">'
    '<p><a href="https://example.org/a">Read</a> or <a href="mailto:a@example.org">write</a></p>'
    '<details><summary>More</summary><img src="red.png"></details><img src="blue.png">'
)
BUTTONS = [{"label": "Shop", "value": "https://example.org/"}]


def with_photos(campaign, *colours):
    for colour in colours:
        file = attach(campaign, photo(colour))
        file.file_name = f"{colour}.png"
        file.save()
    return campaign


def names_in(message):
    return [file["file_name"].rpartition("/")[2] for file in message["files"]]


def test_a_worker_sends_it_in_each_language_and_uploads_each_file_once(worker):
    bot = make_bot(people=3)
    add_people(bot, [4], language="de")
    draft = {"translations": {"de": "<h1>Hallo</h1>"}, "parts": following("After")}
    campaign = written(bot, TEXT, article=True, buttons=BUTTONS, **draft)
    with pytest.raises(Refusal, match="shows “red.png”, but has no such file"):
        start(campaign)

    run = settled(start(with_photos(campaign, "blue", "red")))

    assert set(outcomes(run).values()) == {"sent"} and bot.telegram.counts()["uploads"] == 2
    for chat_id in (1, 2, 3):
        first, second = bot.telegram.chat(chat_id)
        assert names_in(first) == ["top.png", "red.png", "blue.png"] and first["buttons"]
        assert second["text"] == "After" and "article" not in second
    assert names_in(bot.telegram.chat(4)[0]) == ["blue.png", "red.png"]


@pytest.mark.slow  # aiogram takes seconds to import
def test_aiogram_takes_the_requests_and_the_simulators_answer(db):
    from aiogram.types import RichMessage

    bot = make_bot(people=2)
    campaign = written(bot, f"{TEXT}<table><tr><td>1</table><ul><li>A</ul><hr>", article=True)
    video = attach(
        campaign, (ROOT / "broadcasts/monitoring/samples/sample.mp4").read_bytes(), "video"
    )
    hand = Hand(bot)
    with checked_requests() as names:
        run = as_far_as_it_goes(hand, start(with_photos(campaign, "red", "blue")))
        set_text(campaign, "<h1>New</h1>")
        as_far_as_it_goes(hand, amendments.correct_from_draft(run, "fix", OPERATOR)[0])

    assert names == ["sendRichMessage"] * 2 + ["editMessageText"] * 2
    RichMessage.model_validate(bot.telegram.chat(1)[0]["article"])
    assert video.file_name in names_in(bot.telegram.chat(2)[0])
    assert bot.telegram.counts()["uploads"] == 3


def test_links_are_counted_and_a_correction_may_change_its_files(db, settings):
    settings.PUBLIC_URL = "https://telecast.example.org"
    bot = make_bot(people=2)
    many = '<a href="https://example.org/a">a</a> ' * 150
    campaign = written(bot, TEXT + many, article=True, track_clicks=True, utm_campaign="spring")
    hand = Hand(bot)
    run = as_far_as_it_goes(hand, start(with_photos(campaign, "red", "blue")))
    counted, mail, *others = bot.telegram.chat(1)[0]["links"]
    assert counted.startswith(f"{settings.PUBLIC_URL}/go/") and others == [counted] * 150
    assert mail == "mailto:a@example.org" and run.links.count() == 1

    campaign.first_part.attachments.filter(file_name="red.png").delete()
    set_text(with_photos(campaign, "green"), '<img src="blue.png">New<img src="green.png">')
    as_far_as_it_goes(hand, amendments.correct_from_draft(run, "fix", OPERATOR)[0])

    for message in bot.telegram.received():
        assert (message["text"], names_in(message)) == ("New", ["blue.png", "green.png"])
    assert bot.telegram.counts()["uploads"] == 3
    as_far_as_it_goes(hand, amendments.recall(fresh(run), "recall", OPERATOR)[0])
    assert texts_in(bot, 1) == texts_in(bot, 2) == []


def test_only_someone_whose_values_pass_a_limit_goes_without(db):
    bot = make_bot(people=1)
    add_people(bot, [2], first_name="x" * 60)
    campaign = written(
        bot, "<h1>{{ first_name }}</h1>" + "<b>y</b>" * 2000 + "y" * 30_750, article=True
    )

    run = as_far_as_it_goes(Hand(bot), start(campaign))

    assert outcomes(run) == {1: "sent", 2: "failed bad_values"}


def test_a_server_without_the_method_pauses_the_run_until_it_is_an_ordinary_post(admin):
    bot = make_bot(people=2)
    bot.telegram.fail(method="sendRich", status=404, description="Not Found: method not found")
    hand = Hand(bot)
    run = as_far_as_it_goes(hand, start(written(bot, "<h1>Title</h1>", article=True)))
    assert run.pause_reason == PauseReason.NO_ARTICLES
    assert set(outcomes(run).values()) == {"pending"}

    form = as_shown(admin.get(address(run, "correct")))
    assert form.pop("article") == "on"
    assert admin.post(address(run, "correct"), form).status_code == 302

    assert set(outcomes(as_far_as_it_goes(hand, run)).values()) == {"sent"}
    assert bot.telegram.chat(2)[0]["html"] == "<b>Title</b>"


def test_a_feeds_item_is_cut_to_the_limits_and_goes_without_pictures_that_cannot_be_fetched(db):
    bot, picture = make_bot(people=2), '<p>Words</p><img src="https://example.org/a.png">'
    bot.telegram.fail(after=1, status=400, description="failed to get HTTP URL content")
    campaign = written(bot, "{{ data.item.content | formatted }}", article=True)
    item = feed_data.EXAMPLE["item"] | {"content": picture * 60}
    plain = Message.of(versions.draft(written(bot, "{{ data.item.title }}")))
    assert "content" not in feed_data.for_message({}, [item], plain)["item"]
    data = feed_data.for_message({}, [item], Message.of(versions.draft(campaign)))

    run = as_far_as_it_goes(Hand(bot), start(campaign, data=data))

    assert set(outcomes(run).values()) == {"sent"}
    assert [len(message["files"]) for message in bot.telegram.received()] == [50, 0]


def test_a_run_learns_from_its_first_message_that_a_picture_cannot_be_fetched(db):
    bot = make_bot(people=3)
    bot.telegram.fail(status=400, description="failed to get HTTP URL content", times=1)
    campaign = written(bot, "{{ data.body | formatted }}", article=True)
    data = {"body": '<p>Words</p><img src="https://example.org/a.png">'}

    as_far_as_it_goes(Hand(bot), start(campaign, data=data))

    assert [(m["text"], m["files"]) for m in bot.telegram.received()] == [("Words", [])] * 3


def test_it_is_named_after_its_headline_and_goes_as_a_test_and_in_an_automation(db):
    bot = make_bot(people=1)
    campaign = with_photos(written(bot, TEXT, article=True), "red", "blue")
    assert campaign.name == "For [first_name]"
    single_posts.send(bot, Message.of(versions.draft(campaign)), 9, bot.subscribers.get())
    campaigns.publish(versions.draft(campaign), OPERATOR)
    tag = bot.tags.create(name="new")
    automation(bot, Step(kind="send", campaign=campaign), kind="tag", tag=tag)

    give(bot, tag, 1)
    go_on(Hand(bot))

    test, step = bot.telegram.received()
    assert names_in(test) == names_in(step) == ["top.png", "red.png", "blue.png"]
    assert bot.telegram.counts()["uploads"] == 2


def test_an_approver_reads_it_whole_and_the_calendar_has_its_words(admin):
    bot = make_bot(people=1, requires_approval=True)
    campaign = written(bot, "<h1>Title</h1><table><tr><td>Cell</table>", article=True)
    Campaign.objects.update(planned_at=clock.now() + timedelta(minutes=1))

    approvals.request(campaign, Actor(Route.ADMIN, make_staff("Editor")))

    assert "<td>Cell</td>" in admin.get(address(Approval.objects.get())).text
    assert "Title Cell" in admin.get(address(Schedule, "calendar", view="list")).text


def test_a_program_writes_one_and_sends_it_to_one_person(admin):
    bot = make_bot(people=1, has_inbox=True)
    call, table = (
        caller(bot),
        "<table>{% for n in data.a %}<tr><td>{{ n }}</tr>{% endfor %}</table>",
    )
    assert refusal(call("POST ~/campaigns", {"text": table})) == (422, "text")
    too_long = {"text": "A", "parts": [{"text": "x" * 32_769, "article": True}]}
    assert refusal(call("POST ~/campaigns", too_long)) == (422, "parts.0.text")
    campaign = direct.published(bot, table, article=True)
    assert call(f"GET /campaigns/{campaign.pk}").json()["draft"]["article"] is True
    assert descriptions.of_version(versions.draft(campaign))["article"] == "Yes"

    direct.message(campaign, 1, a=["<b>", "two"])
    direct.send_all(Hand(bot))

    assert texts_in(bot, 1) == ["<b>\ntwo"]
    hear(bot, 1, "Thanks")
    for page in (bot.subscribers.get(), Conversation.objects.get()):
        assert "<td>&lt;b&gt;</td>" in admin.get(address(page)).text


def test_it_is_offered_only_for_what_no_other_message_can_hold(admin, bot):
    page = address(Campaign, "preview", bot=bot.pk)
    offers = {"Hello": False, "<b>Open": False, "x" * 4097: True, "A<hr>B": True}

    def is_offered(text, **fields):
        return "Make it an article" in admin.post(page, campaign_form(text, **fields)).text

    assert {text: is_offered(text) for text in offers} == offers
    assert not is_offered("x" * 4097, article="on")
