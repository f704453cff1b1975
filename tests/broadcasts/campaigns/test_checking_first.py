"""A key is looked for before anything is checked, and texts are checked before a lock is taken."""

import io
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.db import connection

from broadcasts.campaigns import campaigns
from broadcasts.composing import html_tokens, render_budget
from broadcasts.models import Campaign, Part, Run
from broadcasts.team.actors import OPERATOR
from subscribers.errors import KeyReused, Refusal
from tests.harness.api import json_caller
from tests.harness.data import make_campaign


@pytest.fixture
def tagged(bot):
    for name in ("vip", "news", "other"):
        bot.tags.create(name=name).subscribers.set(bot.subscribers.all())
    return bot


def test_a_repeated_broadcast_finds_its_run_after_a_tag_is_renamed(tagged):
    call, body = json_caller(tagged), {"text": "Hello", "tags": ["vip"]}
    first = call("POST ~/broadcasts", body)
    tagged.tags.filter(name="vip").update(name="gold")

    again = call("POST ~/broadcasts", body)

    assert (again.status_code, again.json()["id"]) == (200, first.json()["id"])
    assert call("POST ~/broadcasts", body | {"text": "<b>"}).status_code == 409
    assert Campaign.objects.count() == 1


def test_a_repeated_send_finds_its_run_after_the_draft_is_spoilt(bot):
    call, send = json_caller(bot), f"POST /campaigns/{make_campaign(bot).pk}/send"
    first = call(send, {})
    Part.objects.update(text="<b>")

    again = call(send, {})

    assert (again.status_code, again.json()["id"]) == (200, first.json()["id"])


def test_a_repeated_command_finds_its_run_after_a_tag_is_renamed(tagged):
    def send(text="<p>Hello", tags=("VIP", "news"), paid=False):
        return campaigns.send_text(tagged, text, "key", OPERATOR, tags, paid)

    first = send()
    tagged.tags.filter(name="vip").update(name="gold")

    assert send() == send(tags=["news", "gold"]) == first
    others = [["vip"], ["vip", "other"], ["gold", "news", "gone"], []]
    for change in [{"text": "Bye"}, {"paid": True}, *({"tags": tags} for tags in others)]:
        with pytest.raises(KeyReused):
            send(**change)
    assert Run.objects.count() == Campaign.objects.count() == 1


def test_a_refused_broadcast_leaves_no_campaign(bot):
    bot.subscribers.update(subscribed=False)

    assert json_caller(bot)("POST ~/broadcasts", {"text": "Hello"}).status_code == 422
    with pytest.raises(Refusal, match="audience is empty"):
        campaigns.send_text(bot, "Hello", "key", OPERATOR)
    assert not Campaign.objects.exists()


def _command(*words):
    return lambda bot, text: call_command(
        *words, text=text, stdout=io.StringIO(), stderr=io.StringIO()
    )


def _request(request, body=None):
    def call(bot, text):
        path = request.format(make_campaign(bot, text).pk)
        sent = {"text": text, "translations": {"de": f"{text}!"}} if body is None else body
        assert json_caller(bot)(path, sent).status_code < 300

    return call


ROUTES = {
    "broadcast": _command("broadcast"),
    "schedule": _command("schedule", "--cron=0 9 * * *"),
    "api broadcast": _request("POST ~/broadcasts"),
    "api create": _request("POST ~/campaigns"),
    "api replace": _request("PUT /campaigns/{}"),
    "api publish": _request("POST /campaigns/{}/publish", {}),
    "api schedule": _request("POST /campaigns/{}/schedules", {"cron": "0 9 * * *"}),
}


@pytest.mark.any_database
@pytest.mark.parametrize("route", ROUTES)
def test_texts_are_checked_outside_any_transaction(bot, monkeypatch, route):
    was_locked = []

    def watch(module, name):
        function = getattr(module, name)

        def watched(*args):
            was_locked.append(connection.in_atomic_block)
            return function(*args)

        monkeypatch.setattr(module, name, watched)

    watch(html_tokens, "tokens")
    watch(render_budget, "render")

    ROUTES[route](bot, f"<p>{uuid4()} {{{{ first_name }}}}")

    assert was_locked and not any(was_locked)
