"""What a sign-up link does for someone who is no newcomer."""

import pytest

from broadcasts.bot import admission_decisions
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import consent
from subscribers.models import Route, Subscriber
from tests.harness.api import caller
from tests.harness.data import add_people, make_bot
from tests.harness.forms import words_on


def link_with_tag(bot, code, **fields):
    link = bot.links.create(code=code, **fields)
    link.tags.add(bot.tags.create(name=code))
    return link


def start(bot, chat_id, code=""):
    answer = caller(bot)(f"POST ~/subscribers/{chat_id}/start" + (code and f"?code={code}"))
    assert answer.status_code == 200
    return bot.subscribers.get(chat_id=chat_id)


@pytest.mark.any_database
@pytest.mark.parametrize(("again", "tag"), [("door", "door"), ("", "door"), ("window", "window")])
@pytest.mark.parametrize("single_use", [False, True])
def test_someone_who_was_declined_gets_their_links_tags_on_acceptance(db, again, tag, single_use):
    bot = make_bot(joining="approval")
    link_with_tag(bot, "door", single_use=single_use)
    link_with_tag(bot, "window")
    admission_decisions.decline(start(bot, 7, "door"), OPERATOR)

    admission_decisions.accept(person := start(bot, 7, again), OPERATOR)

    assert [str(each) for each in person.tags.all()] == [tag]


@pytest.mark.any_database
def test_an_old_link_gives_nothing_to_someone_who_was_removed(db):
    bot = make_bot(joining="approval")
    link_with_tag(bot, "door")
    admission_decisions.accept(person := start(bot, 7, "door"), OPERATOR)
    person.tags.clear()
    consent.unsubscribe_many([person.pk], consent.Cause.now(Route.ADMIN))

    admission_decisions.accept(start(bot, 7, "door"), OPERATOR)

    assert not person.tags.exists()


@pytest.mark.parametrize("joining", ["invitation", "approval"])
def test_a_links_page_lists_the_former_subscribers_whom_it_let_in(db, admin, joining):
    bot, other = make_bot(joining=joining), make_bot()
    add_people(bot, [1], source="poster", subscribed=False)
    add_people(bot, [2], source="poster")
    add_people(other, [4], subscribed=False)
    link = link_with_tag(bot, "door")
    link_with_tag(other, "door")
    start(other, 4, "door")

    for chat_id in (1, 2, 3):
        admission_decisions.accept(start(bot, chat_id, "door"), OPERATOR)

    page = admin.get(address(link))
    assert "Subscribers brought 2" in words_on(page)
    listed = address(Subscriber, bot=bot.pk, link="door")
    assert listed in page.text.replace("&amp;", "&")
    people = admin.get(listed).context["cl"].result_list
    assert {each.chat_id: each.source for each in people} == {1: "poster", 3: "door"}
    assert caller(bot)("GET ~/sign-up-links").json()["items"][0]["subscribers"] == 2
