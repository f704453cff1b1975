"""What staff and programs can read of each kind of message. The shapes are the Bot API's."""

import pytest

from broadcasts.features.inbox import message_parser
from broadcasts.models import Conversation, Reply
from broadcasts.runtime.admin_urls import address
from tests.harness.api import caller
from tests.harness.by_hand import hear
from tests.harness.data import make_bot

pytestmark = pytest.mark.any_database
SHOP = "https://shop.example/kettles/204"
PLACE = {"latitude": 1.5, "longitude": 2}
GRETA = {"id": 6400500601, "is_bot": False, "first_name": "Greta", "last_name": "Lindqvist"}


def paragraph(text):
    return {"type": "paragraph", "text": text}


def item(label, *blocks, **more):
    return {"label": label, "blocks": list(blocks), **more}


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


def link(offset, length):
    return [{"type": "text_link", "offset": offset, "length": length, "url": SHOP}]


def forward(**origin):
    return {"text": "Cancel it", "forward_origin": {"date": 1780000000, **origin}}


LIST = {
    "type": "list",
    "items": [
        item("1.", paragraph("Tea"), {"type": "list", "items": [item("•", paragraph("green"))]}),
        item("2.", paragraph("Milk"), has_checkbox=True, is_checked=True),
    ],
}
TABLE = {
    "type": "table",
    "caption": "Order",
    "cells": [[{"text": "Kettle"}, {}, {"text": {"type": "bold", "text": "2"}}], [{"text": "Cup"}]],
}
INLINE = [
    "See ",
    {"type": "url", "text": {"type": "italic", "text": ["this", " one"]}, "url": SHOP},
    {"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "🙂"},
    {"type": "mathematical_expression", "expression": "x^2"},
    {"type": "anchor", "name": "top"},
]
PHOTO = {"type": "photo", "photo": [{"file_id": "a"}], "caption": {"text": "Dent", "credit": "Me"}}
KINDS = [
    (rich(LIST), "1. Tea\n   • green\n2. ☑ Milk"),
    (rich(TABLE), "Order\nKettle |  | 2\nCup"),
    (rich(paragraph(INLINE)), f"See this one ({SHOP})🙂x^2"),
    (rich(paragraph("long " * 6000)), "long " * 6000),
    (rich({"type": "details", "summary": "More", "blocks": [paragraph("In")]}), "More\nIn"),
    (rich({"type": "blockquote", "blocks": [paragraph("Hi")], "credit": "Bo"}), "Hi\n— Bo"),
    (rich({"type": "buttons", "buttons": [{"text": "Buy", "url": SHOP}]}), f"Buy ({SHOP})"),
    (rich({"type": "map", "location": PLACE, "zoom": 3}), "1.5 2"),
    (rich({"type": "collage", "blocks": [PHOTO]}), "[photo.jpg]\nDent\n— Me"),
    (rich({"type": "recipe", "steps": ["Boil"]}), "type: recipe\nsteps:\n  Boil"),
    (rich(7, paragraph("A") | {"cells": [3], "items": 1, "caption": 2}), "A"),
    ({"text": "On this page", "entities": link(3, 9)}, f"On this page ({SHOP})"),
    ({"text": "😀 here, 😀", "entities": link(3, 4)}, f"😀 here ({SHOP}), 😀"),
    ({"text": "a" * 4096, "entities": link(0, 4096)}, f"{'a' * 4096} ({SHOP})"),
    ({"caption": "here", "caption_entities": link(0, 4), "voice": {"a": 1}}, f"here ({SHOP})"),
    (forward(sender_user=GRETA), "[Forwarded from Greta Lindqvist]\nCancel it"),
    (forward(sender_user_name="Greta"), "[Forwarded from Greta]\nCancel it"),
    (forward(sender_chat={"title": "Club"}), "[Forwarded from Club]\nCancel it"),
    (
        forward(chat={"title": "News", "username": "news"}, author_signature="Bo"),
        "[Forwarded from News @news (Bo)]\nCancel it",
    ),
    (
        {"location": PLACE, "venue": {"location": PLACE, "title": "Café", "address": "Quay 1"}},
        "Café\nQuay 1\n1.5 2",
    ),
    ({"poll": {"question": "When?", "options": [{"text": "Now"}]}}, "When?\n• Now"),
    (
        {"dice": {"emoji": "🎲", "value": 4}, "group_chat_created": False, "date": 1},
        "dice:\n  emoji: 🎲\n  value: 4",
    ),
    (
        {"caption": "Look", "hologram": {"file_id": "a", "parts": [{"title": "Cat"}]}},
        "Look\nhologram:\n  parts:\n    title: Cat",
    ),
]


@pytest.mark.parametrize(("message", "text"), KINDS, ids=range(len(KINDS)))
def test_no_words_are_lost(message, text):
    assert message_parser.read(message).text == text


def test_a_rich_message_is_listed_found_and_shown_with_its_picture(admin):
    bot = make_bot(updates="poll")

    hear(bot, 7, **rich(TABLE, PHOTO), quote={"text": "Which one?"})

    (listed,) = caller(bot)("GET ~/incoming").json()["items"]
    assert (listed["kind"], listed["file"]["state"]) == ("photo", "waiting")
    ((conversation, _last),) = admin.get(address(Conversation, q="kettle")).context["rows"]
    page = admin.get(address(conversation)).text
    assert "Kettle |  | 2" in page and "Which one?" in page


def test_telegrams_own_notices_open_nothing_and_draw_no_answer(db):
    bot = make_bot(people=1, updates="poll", acknowledgement="Thanks")
    notices = """successful_payment refunded_payment web_app_data forum_topic_created gift
        unique_gift users_shared chat_shared write_access_allowed checklist_tasks_done"""

    for name in notices.split():
        hear(bot, 1, **{name: {}})

    assert not (Conversation.objects.exists() or Reply.objects.exists())
