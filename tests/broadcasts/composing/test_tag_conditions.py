"""A message that tests its reader's tags."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from broadcasts.admin import previews
from broadcasts.campaigns import campaigns, runs, send_checks, tags_and_links
from broadcasts.composing import data_truncation, versions
from broadcasts.composing.message import Message
from broadcasts.sending import single_posts
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.by_hand import Hand, drained
from tests.harness.data import fresh, make_bot, make_campaign, send, set_text, start
from tests.harness.direct import send_all

pytestmark = pytest.mark.any_database

DIGEST = (
    'News{% if tags contains "sport" %} goals{% endif %}'
    "{% unless tags contains 'R&D' %} no labs{% endunless %}"
)
BY_CATEGORY = (
    "News{% for item in data.items %}"
    "{% if tags contains item.categories %} {{ item.title }}{% endif %}{% endfor %}"
)


@pytest.fixture
def bot(db):
    bot = make_bot(people=3)
    for chat_id, name in ((1, "Sport"), (2, "R&D")):
        bot.subscribers.get(chat_id=chat_id).tags.add(bot.tags.create(name=name))
    return bot


def last_texts(bot, *chat_ids):
    return [bot.telegram.chat(chat_id)[-1]["text"] for chat_id in chat_ids]


def test_each_reader_gets_their_own_topics_as_previews_and_tests_show(bot):
    campaign, hand = make_campaign(bot, DIGEST), Hand(bot)
    message, fan = Message.of(start(campaign).version), bot.subscribers.get(chat_id=1)
    send_all(hand)
    assert last_texts(bot, 1, 2, 3) == ["News goals no labs", "News", "News no labs"]

    single_posts.send(bot, message, 77, like=fan)
    assert last_texts(bot, 77) == [previews.of(message, campaign, fan).html] == last_texts(bot, 1)

    items = [{"title": "a", "categories": ["x", "SPORT"]}, {"title": "b", "categories": "r&d"}]
    start(make_campaign(bot, BY_CATEGORY), data={"items": items})
    send_all(hand)
    assert last_texts(bot, 1, 2, 3) == ["News a", "News b", "News"]


def test_another_message_reads_no_tags(bot):
    hand = Hand(bot)
    with CaptureQueriesContext(connection) as queries:
        send(bot, "Our tags, {{ first_name }}")
        send_all(hand)
    assert bot.telegram.count() == 3
    assert not [query for query in queries if 'FROM "subscribers_tagging"' in query["sql"]]


def test_faults_and_lengths_are_found_before_sending(bot):
    def checked(text):
        return send_checks.check(versions.draft(make_campaign(bot, text)))

    def section(tag, length):
        return f'{{% if tags contains "{tag}" %}}{"x" * length}{{% endif %}}'

    with pytest.raises(Refusal, match="has no tag “sprot”"):
        checked("News" + section("sprot", 1))
    with pytest.raises(Refusal, match="cannot show tags"):
        checked("{{ tags }}" + section("sport", 1))
    assert "fail for 1 of the first 3" in checked("News" + section("r&d", 4096))[0]
    assert "all the tags" in checked("News" + section("sport", 3000) + section("r&d", 3000))[0]

    message = Message.of(versions.draft(make_campaign(bot, BY_CATEGORY)))
    items = [{"title": "x" * 200, "categories": ["sport"]}] * 40
    cut = data_truncation.to_fit(message, {"items": items})
    assert not previews.of(
        message, make_campaign(bot), bot.subscribers.get(chat_id=1), data=cut
    ).problem


def test_a_tag_keeps_its_name_while_a_draft_or_a_published_version_tests_it(bot):
    campaign, tag = make_campaign(bot, DIGEST), bot.tags.get(name="Sport")

    def is_kept():
        for change in (tags_and_links.check_name, tags_and_links.delete_tag):
            with pytest.raises(Refusal, match="“News” uses it"):
                change(tag, "Games" if change is tags_and_links.check_name else OPERATOR)

    is_kept()
    tags_and_links.check_name(tag, "SPORT")
    campaigns.publish(versions.draft(campaign), OPERATOR)
    set_text(campaign, "Plain")
    is_kept()
    campaigns.publish(versions.draft(fresh(campaign)), OPERATOR)
    run = start(sent := make_campaign(bot, DIGEST))
    campaigns.set_archived(sent, True, OPERATOR)
    is_kept()
    drained(run)
    tags_and_links.delete_tag(tag, OPERATOR)
    with pytest.raises(Refusal, match="“sport”, which has been renamed or deleted"):
        runs.retry(run, OPERATOR)
