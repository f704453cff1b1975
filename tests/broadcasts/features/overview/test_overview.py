"""Runs and automations side by side, on the page, in the workbook and through the API."""

import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unittest.mock import patch
from uuid import uuid4

import pytest
from django.db.models import F
from python_calamine import CalamineWorkbook

from broadcasts.campaigns import events
from broadcasts.features.automations import enrolment_store
from broadcasts.features.inbox import staff_replies
from broadcasts.features.overview.periods import Period
from broadcasts.models import Answer, Conversation, Run
from broadcasts.reporting import clicks, direct
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.api import caller, refusal
from tests.harness.automations import automation, go_on
from tests.harness.by_hand import Hand, hear
from tests.harness.cleanup import clean_up_after
from tests.harness.data import fresh, make_bot, make_staff, start
from tests.harness.direct import message, published
from tests.harness.forms import as_shown, words_on
from tests.harness.overview import overview_of
from tests.harness.posts import as_far_as_it_goes, written

SELLING = {
    "buttons": [{"label": "Shop", "value": "https://example.org/"}],
    "track_clicks": True,
    "goal": {"event": "purchase", "days": 2},
}


@pytest.fixture(autouse=True)
def public(settings):
    settings.PUBLIC_URL = "https://telecast.example"


def sold(hand, name, value):
    """Everyone gets it, and the first person clicks and buys."""
    run = as_far_as_it_goes(hand, start(written(hand.bot, "Hi", name=name, **SELLING)))
    buyer = hand.bot.subscribers.get(chat_id=1)
    clicks.record(run.links.get(), buyer.pk)
    events.record(buyer, "purchase", str(uuid4()), OPERATOR, value=Decimal(value))
    return run


def test_results_are_right_at_once_and_outlive_the_clean_up(db, settings):
    bot = make_bot(people=4, currency="EUR")
    hand, call = Hand(bot), caller(bot)
    sale = sold(hand, "Sale", "10.5")
    plain = as_far_as_it_goes(hand, start(written(bot, "Plain")))
    series = automation(bot, "One", "Two", name="Welcome")
    enrolment_store.enrol(series, [bot.subscribers.get(chat_id=2).pk])
    go_on(hand)
    answer = Answer.objects.create(run=plain, delivery=plain.deliveries.first(), keys="yes")

    found = call("GET ~/overview").json()
    names = ("kind", "run_id", "reached", "clicked", "answered", "goals", "value")
    assert [[line[name] for name in names] for line in found["runs"]] == [
        ["automation", None, 2, 0, 0, 0, 0],
        ["run", plain.pk, 4, 0, 1, 0, 0],
        ["run", sale.pk, 4, 1, 0, 1, 10.5],
    ]
    assert (found["totals"]["reached"], found["totals"]["rates"]["clicked"]) == (10, 0.25)
    assert (found["currency"], found["runs"][1]["rates"]["clicked"]) == ("EUR", None)
    assert found["previous"]["totals"]["reached"] == 0

    for keys, answered in (("", 0), ("no", 1)):
        Answer.objects.filter(pk=answer.pk).update(keys=keys)
        assert overview_of(bot).totals.shares["answered"].count == answered

    clicks.record(sale.links.get(), bot.subscribers.get(chat_id=3).pk)
    settings.TELECAST_RETENTION_DAYS = 10
    Run.objects.filter(pk=sale.pk).update(ended_at=sale.started_at)
    clean_up_after(20)
    bot.subscribers.mark_changed()
    after = call("GET ~/overview").json()
    assert fresh(sale).cleaned and after["totals"]["clicked"] == 2
    assert [(s["new"], s["clicked"], s["reached_goal"]) for s in after["sources"]] == [(4, 2, 1)]


@pytest.mark.any_database
def test_currencies_stay_apart_and_staff_see_only_their_bots(db, admin, login):
    euros, dollars = make_bot(people=2), make_bot(people=4, currency="USD")
    form = as_shown(admin.get(address(euros)))
    assert "three letters" in words_on(admin.post(address(euros), form | {"currency": "EUX"}))
    admin.post(address(euros), as_shown(admin.get(address(euros))) | {"currency": "eur"})
    sold(Hand(euros), "=Small", "1200.5"), sold(Hand(dollars), "Large", "7")

    def page(client=admin, name="overview", **query):
        return words_on(client.get(address(Run, name, **query))).replace("\xa0", " ")

    for words in (page(), page(name="overview_brief")):
        assert "Messages sent 6" in words and "2 · 33.3%" in words
        assert "1,200.50 EUR, 7 USD" in words
    for order, first in (("-reached", "Large"), ("-clicked_rate", "=Small"), ("name", "=Small")):
        assert first in page(order=order).partition("The period before")[2][:60], order
    viewer = login(make_staff("Viewer", bots=[dollars]))
    for words in (page(viewer), page(viewer, "overview_brief"), page(bot=dollars.pk)):
        assert "7 USD" in words and "EUR" not in words
    assert "Messages sent" not in page(viewer, bot=euros.pk)

    content = b"".join(admin.get(address(Run, "overview_export")).streaming_content)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    summary = {row[0]: row[1] for row in book.get_sheet_by_name("Summary").to_python()}
    assert [summary[name] for name in ("At the end", "Value EUR", "Value USD")] == [6, 1200.5, 7]
    small = book.get_sheet_by_name("Runs and automations").to_python()[2]
    assert [small[0], *small[4:7], *small[-2:]] == ["=Small", 2, 1, 0.5, 1200.5, "EUR"]


@pytest.mark.any_database
def test_periods(bot, admin):
    call = caller(bot)
    assert refusal(call("GET ~/overview?since=2026-02-02&until=2026-02-01")) == (422, "until")
    assert refusal(call("GET ~/overview?since=0001-01-01"))[0] == 422
    assert refusal(call("GET ~/overview?since=soon")) == (422, "since")
    for query, words in (
        ({"since": "2026-02-02", "until": "2026-02-01"}, "ends before it begins"),
        ({"until": "9999-12-31"}, "between the years"),
        ({"since": "soon"}, "valid date"),
        ({"since": "1900-01-01", "until": "2999-12-31", "order": "?"}, "At the end 3"),
        ({"since": "2998-01-01"}, "At the start 3"),
    ):
        assert words in words_on(admin.get(address(Run, "overview", **query)))
        assert admin.get(address(Run, "overview_export", **query)).status_code in (200, 302)

    def previous(*days):
        return [str(day) for day in vars(Period(*map(date.fromisoformat, days)).previous).values()]

    assert previous("2026-03-01", "2026-03-31") == ["2026-02-01", "2026-02-28"]
    assert previous("2026-01-01", "2026-03-31") == ["2025-10-01", "2025-12-31"]
    assert previous("2026-03-02", "2026-03-08") == ["2026-02-23", "2026-03-01"]


def test_a_programs_messages_count_on_the_bots_day(db):
    bot = make_bot(people=3, time_zone="Asia/Shanghai")
    receipt, midnight = published(bot), datetime(2026, 11, 30, 16, tzinfo=UTC)
    for chat_id, hours in ((1, -1), (2, 1), (3, 9)):
        with patch.object(clock, "now", return_value=midnight + timedelta(hours=hours)):
            message(receipt, chat_id, order="A")
    Run.objects.update(sent=F("recipients"))

    december = overview_of(bot, date(2026, 12, 1), date(2026, 12, 31))
    assert (december.previous.totals.reached, december.totals.reached) == (1, 2)
    assert [(day.day.day, day.total) for day in direct.Report(receipt).days] == [(1, 2), (30, 1)]


@pytest.mark.any_database
def test_only_what_a_program_has_sent_is_called_so(bot, admin):
    hear(bot, 1, "Hello?")
    staff_replies.reply(Conversation.objects.get(), "Hello", None, OPERATOR, 0)
    page = admin.get(address(Run, "overview")).text
    assert f'{address(Conversation, bot=bot.pk)}">Replies from the inbox' in page
    assert "by a program" not in page

    campaign = published(bot, "Shipped", service=True)
    assert "Let a program send it…" in admin.get(address(campaign)).text
    message(campaign, 1)
    assert "Let a program" not in admin.get(address(campaign)).text
    assert "Sent by a program" in admin.get(address(Run, "overview")).text
