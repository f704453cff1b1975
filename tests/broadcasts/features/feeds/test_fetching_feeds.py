import gzip
from pathlib import Path

import pytest

from broadcasts.features.feeds import downloads
from subscribers.errors import Refusal
from tests.harness.feeds import post, rss, site

pytestmark = pytest.mark.any_database

SAMPLES = Path(__file__).parents[3] / "samples/feeds"
DATE = "2026-03-03T08:30:00+00:00"
EXPECTED = {
    "wordpress": {
        "title": "Tea & poems: it’s back",
        "link": "https://blog.example.org/tea/?utm_source=rss&utm_medium=rss",
        "summary": "Doors open at 19:00. Bring a poem […]",
        "author": "Ada Sample",
        "date": DATE,
        "categories": ["Events"],
    },
    "hugo": {"title": "Why Vec<T> grows", "summary": "Write a < b and {{ first_name }}."},
    "releases": {
        "title": "v2.0.0 <beta>",
        "link": "https://code.example.org/sample/tool/releases/tag/v2.0.0",
        "summary": "Changes Faster Smaller",
        "date": DATE,
    },
    "mastodon": {"title": "Open late today #books"},
    "podcast": {"link": "https://files.example.org/episode%2012.mp3", "summary": "On maps."},
    "rdf": {"title": "Fish & chips today", "link": "https://news.example.org/", "date": DATE},
    "windows-1251": {"title": "Новые книги", "date": ""},
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_generators_feed_becomes_plain_values(blog, name):
    blog.body = gzip.compress((SAMPLES / f"{name}.xml").read_bytes())
    (entry,) = downloads.fetch(blog.url).document.entries
    assert {field: entry.item[field] for field in EXPECTED[name]} == EXPECTED[name]


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("status 500", {"status": 500}),
        ("status 304", {"status": 304}),
        ("not give an RSS", {"body": b"<!doctype html><html><p>Log in</p></html>"}),
        ("not give an RSS", {"body": str(SAMPLES / "hugo.xml").encode()}),
        ("is empty", {"body": b"\n"}),
        ("breaks off", {"body": rss([post(1), post(2)])[:-90]}),
        ("at most 5 MB", {"body": gzip.compress(b" " * 6 * 2**20)}),
        ("at most 5 MB", {"body": b" " * 6 * 2**20}),
        ("entities", {"body": b'<!DOCTYPE rss [<!ENTITY a "b">]>' + rss([post(1)])}),
        ("redirects more than 5", {"status": 302, "headers": {"Location": "/again"}}),
        ("whole address", {"status": 302, "headers": {"Location": "gopher://127.0.0.1/"}}),
    ],
)
def test_what_is_no_whole_feed_is_refused(blog, words, answer):
    vars(blog).update(answer)
    with pytest.raises(Refusal, match=words):
        downloads.fetch(blog.url)


def test_a_silent_server_is_given_up(blog, monkeypatch):
    monkeypatch.setattr(downloads, "SECONDS", 0.2)
    blog.answering.clear()
    with pytest.raises(Refusal, match="in time"):
        downloads.fetch(blog.url)


def test_a_private_address_is_refused_also_after_a_redirect(blog, settings):
    with site() as other:
        other.posts = [post(1)]
        blog.status, blog.headers = 301, {"Location": other.url}
        assert downloads.fetch(blog.url).document.entries

        def forbid_and_answer():
            settings.TELECAST_ALLOWED_NETWORKS = []

        blog.answering.wait = forbid_and_answer
        for _redirected_then_direct in range(2):
            with pytest.raises(Refusal, match="private"):
                downloads.fetch(blog.url)
        assert (blog.answers, other.answers) == ([301, 301], [200])
