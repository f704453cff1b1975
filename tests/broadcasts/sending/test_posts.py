"""Posts of several messages, judged by what the simulator has received."""

from datetime import time

import pytest

from broadcasts.campaigns import amendments, campaigns, runs
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.features.questions import answer_counts
from broadcasts.models import Delivery
from broadcasts.reporting.recipient_export import recipient_rows
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import planning, single_posts
from broadcasts.team.actors import OPERATOR
from subscribers import batches, clock
from subscribers.errors import Refusal
from subscribers.models import Bot
from tests.harness.api import caller, refusal
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, fresh, make_bot, outcomes, send, settled, start, totals
from tests.harness.direct import message, send_all
from tests.harness.files import attach, photo
from tests.harness.forms import words_on
from tests.harness.posts import as_far_as_it_goes, following, hear_of, texts_in, tick, written

LINK = {"label": "Shop", "value": "https://example.org/"}
POLL = {"options": [{"label": "Tea"}, {"label": "Coffee"}]}


def add_photo(campaign, colour, part=None):
    file = attach(campaign, photo(colour))
    file.part = part or file.part
    file.save()
    return file


def correct(run, key="correct"):
    return amendments.correct(run, versions.draft(fresh(run.campaign)), key, OPERATOR)[0]


def test_everyone_gets_the_parts_in_order_and_together(worker):
    bot = make_bot(people=12, limit=30, rate=30, latency=0.02, updates="relay")
    parts = [{"text": "Two", "buttons": [LINK]}, {"text": "Three?", "poll": POLL}]
    campaign = written(bot, parts=parts, pin=True, unsubscribe_button=True)
    add_photo(campaign, "red"), add_photo(campaign, "blue")

    run, other = start(campaign), start(written(bot, "a", parts=following("b")))

    assert totals(settled(run)) == totals(settled(other)) == {"sent": 12}
    post = ["One", "", "Two", "Three?"]
    for chat_id in range(1, 13):
        assert texts_in(bot, chat_id) in ([*post, "a", "b"], ["a", "b", *post])
    own = [m for m in bot.telegram.chat(1) if m["text"] in post]
    assert [bool(m.get("disable_notification")) for m in own] == [False, False, True, True]
    assert [bool(m.get("pinned")) for m in own] == [True, False, False, False]
    assert [[row[0]["text"] for row in m["buttons"]] for m in own[2:]] == [
        ["Shop"],
        ["Unsubscribe"],
    ]
    assert set(run.deliveries.values_list("attempts", flat=True)) == {1}
    assert bot.telegram.counts()["429"] == 0


def test_a_post_that_has_begun_goes_before_new_recipients_and_through_quiet_hours(db):
    bot = make_bot(people=40, rate=5)
    hand, run = Hand(bot), start(written(bot, parts=following("Two", "Three")))
    for _ in range(4):
        tick(hand)
    begun = set(
        run.deliveries.filter(part__gt=0, state="pending").values_list("chat_id", flat=True)
    )
    assert begun and {outgoing.chat_id for outgoing in tick(hand)} >= begun

    Bot.objects.update(quiet_from=time(0), quiet_until=time(23, 59, 59, 999999), cap_per_day=1)
    as_far_as_it_goes(hand, run)

    assert set(bot.telegram.copies().values()) == {3}
    assert set(outcomes(run).values()) == {"sent", "pending quiet_hours"}


def test_an_unknown_part_stops_the_post_and_a_resend_goes_on_from_it(bot, admin):
    bot.telegram.fail(chat_id=2, after=1, status=502)
    hand, run = Hand(bot), start(written(bot, parts=following("Two", "Three")))

    assert totals(as_far_as_it_goes(hand, run)) == {"sent": 2, "unknown": 1}
    assert texts_in(bot, 2) == ["One"]
    assert "Stopped at part 2: 1." in words_on(admin.get(address(run)))
    stopped = words_on(admin.get(address(run.deliveries.get(chat_id=2))))
    assert "Stopped at Part 2" in stopped and "Two" in stopped and "Three" not in stopped
    assert [row[-1] for row in recipient_rows(run.deliveries.all())] == [
        "parts_accepted",
        3,
        1,
        3,
    ]

    runs.resend_unknown(run, OPERATOR, clock.now())

    assert totals(as_far_as_it_goes(hand, run)) == {"sent": 3}
    assert texts_in(bot, 2) == ["One", "Two", "Three"]


def test_a_later_part_that_telegram_rejects_pauses_the_run_after_one_person(bot):
    bot.telegram.fail(after=1, times=9, status=400, description="Bad Request: can't parse entities")
    hand, run = Hand(bot), start(written(bot, parts=following("Two")))

    assert as_far_as_it_goes(hand, run).pause_reason == "content"
    assert totals(run) == {"pending": 3} and bot.telegram.count() == 1


def test_a_correction_edits_what_changed_and_reaches_unfinished_posts(bot):
    campaign = written(bot, parts=following("Teh album", "Three"))
    _first, album, last = campaign.parts.all()
    add_photo(campaign, "red", album)
    wrong = add_photo(campaign, "blue", album)
    bot.telegram.fail(chat_id=2, method="sendMediaGroup", status=502)
    hand = Hand(bot)
    run = as_far_as_it_goes(hand, start(campaign))
    before = bot.telegram.chat(1)

    wrong.delete()
    right = add_photo(campaign, "green", album)
    campaign.parts.filter(pk=album.pk).update(text="The album")
    first = correct(run)
    runs.cancel(first, OPERATOR)  # so the next must make up for it
    campaign.parts.filter(pk=last.pk).update(text="The end")
    correction = as_far_as_it_goes(hand, correct(run, "again"))
    runs.resend_unknown(run, OPERATOR, clock.now())
    as_far_as_it_goes(hand, run)

    assert totals(correction) == {"sent": 3}
    for chat_id in (1, 2, 3):
        assert texts_in(bot, chat_id) == ["One", "The album", "", "The end"]
        files = [message["file"]["sha256"] for message in bot.telegram.chat(chat_id)[1:3]]
        assert files == [before[1]["file"]["sha256"], right.sha256]
    assert [message.get("edits", 0) for message in bot.telegram.chat(1)] == [0, 1, 1, 1]
    assert not any("edits" in message for message in bot.telegram.chat(2))

    last.delete()
    with pytest.raises(Refusal, match="cannot add or remove a part"):
        correct(run, "shorter")


def test_a_recall_deletes_unfinished_posts_and_a_part_that_was_reported_late(bot):
    hand, run = Hand(bot), start(written(bot, parts=following("Two", "Three")))
    tick(hand)
    hand.let_time_pass()
    frozen = hand.post(hand.claim())
    hand.lapse()
    assert run.deliveries.get(state="unknown").part == 1

    successor = Hand(bot)
    recall = as_far_as_it_goes(successor, amendments.recall(run, "key", OPERATOR)[0])
    assert texts_in(bot, 1) == ["Two"]
    hand.record(frozen)

    assert totals(as_far_as_it_goes(successor, recall)) == {"sent": 1}
    assert (texts_in(bot, 1), recall.sent, bot.telegram.count()) == ([], 1, 2)


def test_each_part_has_its_own_questions(db):
    bot = make_bot(people=1, updates="relay")
    yes = [{"kind": "answer", "label": "Yes", "value": "yes"}]
    parts = [{"text": "Drink?", "poll": POLL}, {"text": "Again?", "buttons": yes}]
    run = as_far_as_it_goes(Hand(bot), start(written(bot, buttons=yes, parts=parts)))
    asked = bot.telegram.chat(1)

    hear_of(bot, bot.telegram.act(1, vote=[1], message_id=2))
    tap = {"tap": asked[2]["buttons"][0][0]["callback_data"], "message_id": 3}
    hear_of(bot, bot.telegram.act(1, **tap))

    counted = {t.question: [bar.count for bar in t.bars] for t in answer_counts.tallies([run.pk])}
    assert counted == {"buttons": [0], "poll.2": [0, 1], "buttons.3": [1]}


def test_a_direct_message_and_a_test_bring_the_whole_post_in_the_readers_language(bot):
    bot.subscribers.update(language="pt-br")
    part = {"text": "Order {{ data.order }}", "translations": {"pt": "Pedido {{ data.order }}"}}
    campaign = written(bot, parts=[part])
    campaigns.publish(versions.draft(campaign), OPERATOR)

    with pytest.raises(Refusal, match="data.order"):
        message(campaign, 1, other=1)
    message(campaign, 1, order=7), message(campaign, 1, order=8)
    send_all(Hand(bot))
    single_posts.send(bot, Message.of(campaign.published), 2, bot.subscribers.first(), {"order": 9})

    assert texts_in(bot, 1) == ["One", "Pedido 7", "One", "Pedido 8"]
    assert texts_in(bot, 2) == ["One", "Pedido 9"]
    assert Delivery.objects.earliest("pk").text == "One\n\nPedido 7"
    assert "Part 1 has no translation into Portuguese" in str(
        caller(bot)(f"POST /campaigns/{campaign.pk}/check", {"data": {"order": 1}}).json()
    )


def test_groups_and_channels_go_first(db):
    bot = make_bot(people=batches.size() + 5)
    add_people(bot, [-7, -(10**12) - 5])
    run = send(bot)
    planning.work_on(run.pk, seconds=60)

    in_line = run.deliveries.order_by("due_at", "pk").values_list("chat_id", flat=True)
    assert list(in_line[:3]) == [-(10**12) - 5, -7, 1]
    assert fresh(run).recipients == len(in_line) == batches.size() + 7


@pytest.mark.any_database
def test_the_api_names_a_faulty_part_and_keeps_each_parts_files(bot):
    call, campaign = caller(bot), written(bot, parts=following("Two", "Three"))
    add_photo(campaign, "red", campaign.parts.all()[1])
    path = f"PUT /campaigns/{campaign.pk}"

    assert refusal(call(path, {"text": "a", "parts": following("b", "<b>c")})) == (
        422,
        "parts.1.text",
    )
    assert refusal(call(path, {"text": "a", "parts": following(*"0123456789")})) == (422, "parts")
    assert call(path, {"text": "a", "parts": following("b")}).status_code == 200

    copy = campaigns.duplicate(fresh(campaign), bot, OPERATOR)[0]
    for each in (campaign, copy):
        post = Message.of(versions.draft(each)).posts[0]
        assert [(m.variants[""]["text"], len(m.media)) for m in post] == [("a", 0), ("b", 1)]
