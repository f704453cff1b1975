"""Which items count as new, from one state of a feed to the next."""

from uuid import uuid4

import pytest

from broadcasts.features.feeds import downloads, feed_reader, parser
from subscribers import clock
from tests.harness.data import make_bot, make_campaign
from tests.harness.feeds import post, rss

pytestmark = pytest.mark.any_database

NOW = "2026-03-03T09:00Z"
BARE = {"guid": None, "link": None}
OLD = [post(n) for n in range(10, 20)]


def each(numbers=range(10, 20), **changes):
    return [post(n, **changes) for n in numbers]


def unsent(*states):
    feed = make_campaign(make_bot()).feeds.create(address="unused", due_at=clock.now())
    for posts in states:
        feed_reader.store(feed, downloads.Fetched(parser.parse(rss(posts), {}), {}))
    rows = feed.items.exclude(data=None).order_by("pk")
    return [row.data["title"] + " held" * (row.state == "held") for row in rows]


NOTHING_NEW = {
    "reordered": [OLD, OLD[::-1]],
    "edited": [OLD, [p | {"title": p["title"] + "!", "pubDate": NOW} for p in OLD]],
    "ids made up": [[p | {"guid": uuid4().hex} for p in OLD] for _request in range(3)],
    "ids dropped and edited": [OLD, each(guid=None, title="Edited")],
    "moved with its dates": [OLD, each(host="new.example.org")],
    "id, then link and title": [
        OLD,
        [p | {"guid": p["title"]} for p in OLD],
        [p | {"guid": p["title"], "link": None, "title": "?", "pubDate": NOW} for p in OLD],
    ],
    "bare, title edited": [
        each(**BARE),
        [*each(range(10, 19), **BARE), post(19, **BARE, title="!")],
    ],
    "bare, text edited": [each(**BARE, pubDate=None), each(**BARE, pubDate=None, description="!")],
    "gone and back": [OLD, [], OLD[5:], OLD],
    "older ones come into view": [OLD, each(range(3, 19))],
}


@pytest.mark.parametrize("name", NOTHING_NEW)
def test_it_is_not_new(db, name):
    assert unsent(*NOTHING_NEW[name]) == []


@pytest.mark.parametrize(
    "shared",
    [
        {},
        BARE,
        BARE | {"pubDate": None, "description": None},
        {"link": "https://example.org/podcast"},
        {"guid": "one-for-all"},
        {"pubDate": NOW, "description": "The same words."},
    ],
)
@pytest.mark.parametrize("at_first", [1, 5])
def test_new_items_wait_oldest_first_whatever_they_share(db, shared, at_first):
    states = [each(range(5 - at_first, end), **shared) for end in (5, 7, 7)]
    assert unsent(*states) == ["Post 5", "Post 6"]


def test_a_title_may_come_again_and_a_waiting_item_follows_its_edits(db):
    daily = each(range(3), title="Today")
    assert unsent(daily[:1], daily[1:2], daily[2:]) == ["Today", "Today"]
    twice = [post(20), post(20, title="Mended")]
    assert unsent(OLD, [*OLD, post(20)], [*OLD, *twice]) == ["Mended"]


def test_a_move_is_held_but_a_burst_is_not(db):
    moved = each(host="new.example.org", pubDate=NOW)
    held = [f"Post {n} held" for n in range(10, 20)]
    assert unsent(OLD, [], moved, [*moved, post(20)]) == [*held, "Post 20"]
    assert unsent(OLD, each(range(10, 80))) == [f"Post {n}" for n in range(20, 80)]
