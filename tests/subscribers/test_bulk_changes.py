"""Whom a bulk change covers, and what it reports."""

import pytest

from broadcasts.models import Delivery
from broadcasts.runtime.admin_urls import address
from subscribers import batches, bulk, selection
from subscribers.models import BulkChange, Import, Subscriber
from tests.harness.data import add_people, fresh, send
from tests.harness.forms import hidden_inputs, words_on
from tests.harness.lists import column, load


def carried_out(admin, page, form):
    assert admin.post(page, form).status_code == 302
    job = BulkChange.objects.latest("pk")
    bulk.work_on(job.pk, lambda: False)
    return fresh(job)


def chat_ids(people):
    return sorted(people.values_list("chat_id", flat=True))


def test_a_selection_holds_every_filter_of_a_run_s_deliveries(bot, admin):
    run = send(bot, "Hello")
    link = run.links.create(address="https://example.org")
    filters = {"state": "open", "reason": "capped", "left": "blocked", "arm": 0, "q": "Ada"}
    filters |= {"run": run.pk, "link": link.pk, "clicked": 1, "goal": "clicked"}
    form = admin.get(address(Delivery, **filters)).context["cl"].filter_form

    assert form.is_valid()
    assert len(form.selection()) == 10
    assert not selection.selected(form.selection()).exists()


@pytest.mark.parametrize("action", ["tag", "untag", "unsubscribe"])
def test_only_those_who_were_counted_and_still_match_are_changed(bot, admin, action, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: 2)
    add_people(bot, [4, 5, 6])
    bot.subscribers.filter(chat_id__in=[1, 4, 5, 6]).update(source="fair")
    tag, page = bot.tags.create(name="vip"), address(Subscriber, action, bot=bot.pk, source="fair")
    confirmation = admin.get(page)
    assert "Subscribers selected: 4." in words_on(confirmation)

    add_people(bot, [7], source="fair")
    bot.subscribers.filter(chat_id__in=[2, 3]).update(source="fair")
    bot.subscribers.filter(chat_id=5).update(source="")
    if action == "untag":
        tag.subscribers.set(bot.subscribers.all())
    job = carried_out(admin, page, hidden_inputs(confirmation) | {"name": "vip"})

    changed = {
        "tag": tag.subscribers,
        "untag": bot.subscribers.filter(tags=None),
        "unsubscribe": bot.subscribers.filter(subscribed=False),
    }
    assert (chat_ids(changed[action]), job.done) == ([1, 4, 6], 3)


@pytest.mark.any_database
def test_a_form_that_comes_back_keeps_its_people_and_their_number(bot, admin):
    page = address(Subscriber, "tag", bot=bot.pk)
    form = hidden_inputs(admin.get(page))
    add_people(bot, [4])

    again = admin.post(page, form | {"name": "a,b"})

    assert "Subscribers selected: 3." in words_on(again)
    assert carried_out(admin, page, hidden_inputs(again) | {"name": "a"}).done == 3
    damaged = admin.post(page, {"name": "b", "counted": "x"}, follow=True)
    assert "Open it again" in damaged.text and BulkChange.objects.count() == 1


def test_it_reports_those_whom_it_changed(bot, admin):
    first = bot.subscribers.get(chat_id=1)
    first.tags.add(bot.tags.create(name="a"), bot.tags.create(name="b"))
    bot.subscribers.filter(chat_id=1).update(subscribed=False)

    for action, name, changed in [("tag", "a", 2), ("untag", "b", 1), ("unsubscribe", "", 2)]:
        job = carried_out(admin, address(Subscriber, action, bot=bot.pk), {"name": name})
        assert (job.done, job.kept_out) == (changed, 0), action


def test_an_undo_restores_only_those_whom_it_counted(bot, admin):
    load(bot, "chat_id,status\n1,stopped")
    load(bot, "chat_id,status\n1,stopped\n2,stopped")
    first, second = (address(job, "undo") for job in Import.objects.order_by("pk"))
    confirmation = admin.get(second)
    assert "taken back: 1." in confirmation.text

    carried_out(admin, first, {})
    carried_out(admin, second, hidden_inputs(confirmation))

    assert column(bot, "status") == ["unsubscribed", "active", "active"]
    assert "taken back: 1." in admin.get(second).text
