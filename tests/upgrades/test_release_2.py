"""An install that the second release wrote with every feature in use, opened by this code."""

from collections import Counter
from datetime import datetime, timedelta

from django.apps import apps
from django.contrib import admin as django_admin
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.features.webhooks import caller
from broadcasts.models import Campaign, Click, Enrolment, Feed, Run, Schedule, Version
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing
from broadcasts.team import approvals
from subscribers import admission, clock, selection
from subscribers.models import Bot, Status
from tests.harness import api, automations, logins, posts, site_map, webhooks
from tests.harness.by_hand import Hand
from tests.harness.data import fresh, make_staff, outcomes
from tests.harness.staff import session_of
from tests.harness.telegram import Telegram
from tests.upgrades import releases


def test_an_upgraded_install_goes_on_where_it_stopped(
    throwaway_db, install, settings, tmp_path, monkeypatch, server
):
    """One test, because migrating takes most of its time."""
    old = releases.load(2, install, settings, tmp_path)
    offset = datetime.fromisoformat(old.written_at) - timezone.now()
    monkeypatch.setattr(clock, "now", lambda: timezone.now() + offset)

    releases.migrate_and_compare()

    bot = Bot.objects.get(pk=old.bot)
    bot.telegram, call = Telegram(bot.telegram_id), api.caller(bot, secret=old.secret)
    bot.telegram.configure(limit=0, latency=0)
    check_rows(old, call)
    check_pages()
    check_overview(bot, call)
    check_secrets(old, bot, call)
    offset += timedelta(hours=2)
    check_webhook_calls(old, bot, server, settings)
    check_open_work(old, bot)

    # The approval stands, for the campaign as this code reads it and for its schedule.
    Bot.objects.filter(pk=bot.pk).update(requires_approval=True)
    schedule = Schedule.objects.get(pk=old.schedule)
    assert not approvals.is_missing(versions.draft(schedule.campaign))
    offset += schedule.next_due_at - clock.now()
    firing.fire(schedule.pk)
    assert set(outcomes(schedule.occurrences.get(outcome="started").run)) == {1, 2, 3, 4, 5}


def check_overview(bot, call):
    found = call("GET ~/overview?since=2000-01-01").json()
    active = bot.subscribers.filter(Status.ACTIVE.condition, chat_type="private").count()
    assert found["audience"]["at_end"] == active > 0
    compared = call("GET ~/comparison?since=2000-01-01T00:00:00Z").json()
    assert found["totals"]["clicked"] == sum(line["clicked"] for line in compared) > 0


def as_far_as_known(now, then):
    """Without the fields that the API has gained since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_far_as_known(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(as_far_as_known, now, then))
    return now


def check_rows(old, call):
    for model in apps.get_models():
        assert all(str(row) is not None for row in model._base_manager.all()), model
    for path, then in old.api.items():
        assert as_far_as_known(call(f"GET {path}").json(), then) == then, path
    assert {str(c.pk): versions.draft(c).digest for c in Campaign.objects.all()} == old.digests
    for version in Version.objects.all():
        assert Message.of(version).as_stored() == version.message
    feed = Feed.objects.get()
    waiting = {item.data["title"] for item in feed.items.filter(state="waiting")}
    assert len(waiting) == 3 and feed.newest[0]["title"] in waiting
    audience = versions.draft(Campaign.objects.get(pk=old.to_selection)).audience
    assert [each.chat_id for each in selection.recipients(old.bot, audience)] == [1]


def check_pages():
    """Each row's own page, and its other pages too. Of a long list, it takes the newest rows."""
    client = session_of(make_staff())
    shown = {}
    for model, model_admin in django_admin.site._registry.items():
        listed = client.get(address(model))
        assert listed.status_code == 200, model
        shown[model._meta.model_name] = model_admin.get_queryset(listed.wsgi_request)
    for name, page, pattern in site_map.own_routes():
        if pattern.pattern.converters:
            rows = shown[name].order_by("-pk")
            is_long = name in ("subscriber", "delivery", "auditentry") or page != "change"
            for row in rows[:2] if is_long else rows:
                path = reverse(f"admin:{pattern.name}", args=[row.pk])
                status = client.get(path, follow=page == "change").status_code
                assert status == 200 if page == "change" else status < 500, (name, page, row.pk)


def check_secrets(old, bot, call):
    """Keys, links and bans are stored as hashes or signed."""
    for request, body, key, first in old.keyed_calls:
        repeat = call(request, body, key)
        assert (repeat.status_code, repeat.json()["id"]) == (200, first), key
    alert = {"data": {"what": "fire"}, "content_type": "application/json"}
    repeat = Client().post(old.hook, **alert, headers={"Idempotency-Key": "alert"})
    assert repeat.status_code == 200

    assert Client().get(old.tracked_link)["Location"] == "https://example.org/shop"
    assert {click.subscriber.chat_id for click in Click.objects.filter(link__run__bot=bot)} == {
        1,
        2,
    }
    posts.hear_of(bot, old.tap)
    assert bot.subscribers.get(tags__name="coming").chat_id == 2

    assert [n for n in range(1, 10) if admission.is_banned(bot, n)] == [7, 8]
    assert b'type="password"' in Client().get(old.login_link, follow=True).content
    app = User.objects.get(username="sample-sender").authenticator_set.get(type="totp")
    assert app.wrap().validate_code(logins.code_of())


def check_webhook_calls(old, bot, server, settings):
    bot.webhooks.update(url=server.url)
    settings.TELECAST_WEBHOOK_URL, settings.TELECAST_WEBHOOK_SECRET = server.url, webhooks.SECRET
    caller.work(stay_seconds=0)
    settings.TELECAST_WEBHOOK_URL = ""
    news = {body["event"]: body for body in webhooks.bodies(server)}
    assert len(server.calls) == 2
    assert news["subscriber.unsubscribed"]["chat_id"] == 6
    assert news["run.finished"]["run"]["id"] == old.operator_run


def check_open_work(old, bot):
    hand = Hand(bot)
    run = posts.as_far_as_it_goes(hand, Run.objects.get(pk=old.half_sent_run))
    automations.go_on(hand)

    received = [[message["chat_id"], message["text"]] for message in bot.telegram.received()]
    expected = [(chat, text) for chat in range(1, 6) for text in ("Half", "Other half")]
    expected += [(5, "Order 17"), (4, "Last")]
    assert old.received
    assert Counter(map(tuple, old.received + received)) == Counter(expected)
    assert fresh(run).state == Run.State.FINISHED
    enrolment = Enrolment.objects.get(pk=old.enrolment)
    assert enrolment.ending == "finished" and not enrolment.subscriber.tags.exists()
