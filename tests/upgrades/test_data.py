"""An install that the first release wrote, opened by this code."""

from collections import Counter

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.db import connection

from broadcasts.campaigns import campaigns
from broadcasts.composing import versions
from broadcasts.models import Approval, Campaign, Click, Run, Schedule
from broadcasts.scheduling import firing
from broadcasts.team import approvals, roles
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot
from tests.harness.data import fresh, outcomes, settled, totals
from tests.harness.telegram import Telegram
from tests.upgrades import releases


@pytest.fixture
def old(throwaway_db, install, settings, tmp_path):
    return releases.load(1, install, settings, tmp_path)


def rights_of(role):
    return set(Group.objects.get(name=role).permissions.values_list("codename", flat=True))


def test_an_upgraded_install_goes_on_where_it_stopped(old, install, client, monkeypatch):
    assert len(releases.migrate_and_compare()["subscribers_consentevent"]) == 5
    bot = Bot.objects.get()
    telegram = Telegram(bot.telegram_id)
    telegram.configure(limit=0)

    # Staff had taken this right away.
    assert {"recall_run", "send_campaign"} & rights_of("Sender") == {"send_campaign"}

    # Managers could switch approval off, and still can. The approval has got its names.
    assert "switch_off_approval" in rights_of("Manager") - rights_of("Sender")
    approval = Approval.objects.get()
    assert approval.decided_by_name == approval.decided_by.username

    # Old keys return their runs.
    repeat = client.post(**old.api_call)
    assert (repeat.status_code, repeat.json()["id"]) == (200, old.api_run)
    assert (
        campaigns.send_text(bot, "By command", "caller:sample", OPERATOR, ["Offers"]).pk
        == old.command_run
    )

    # The links in old messages work.
    assert client.get(old.tracked_link)["Location"] == "https://example.org/sale"
    assert Click.objects.get().subscriber.chat_id == 2
    client.post(old.unsubscribe_link)
    assert not bot.subscribers.get(chat_id=2).subscribed

    # An open run keeps its totals through the migration that adds its counter.
    half_sent = Run.objects.get(pk=old.half_sent_run)
    assert totals(half_sent) == Counter(half_sent.deliveries.values_list("state", flat=True))

    # The half-sent run finishes, with the photo from the old uploads.
    worker = install.worker(**old.keys)
    states = outcomes(settled(Run.objects.get(pk=old.half_sent_run)))
    worker.kill()
    copies = telegram.copies() + Counter(old.received)
    assert set(copies.values()) == {1} and 0 < len(old.received) < len(copies)
    assert set(states.values()) == {"sent", "unknown worker_lost"}
    assert {chat for chat, state in states.items() if state == "sent"} <= set(copies)
    assert set(states) == set(range(1, 30))
    assert telegram.counts()["uploads"] == 1

    # The approval stands, for the campaign as this code reads it and for its schedule.
    campaign, schedule = Campaign.objects.get(pk=old.approved_campaign), Schedule.objects.get()
    assert bot.requires_approval and not approvals.is_missing(versions.draft(campaign))
    monkeypatch.setattr(clock, "now", lambda due=schedule.next_due_at: due)
    firing.fire(schedule.pk)
    assert outcomes(fresh(schedule).occurrences.get(outcome="started").run) == {1: "pending"}


def test_a_role_gets_a_new_right_once(db, monkeypatch):
    roles.install()
    viewers = Group.objects.get(name="Viewer").permissions
    monkeypatch.setitem(roles._ROLES, "Viewer", roles._ROLES["Viewer"] + " view_worker")
    try:
        roles.install()
        assert "view_worker" in rights_of("Viewer") & rights_of("Manager")

        viewers.remove(viewers.get(codename="view_worker"))
        roles.install()
        assert "view_worker" not in rights_of("Viewer")
    finally:
        Group.permissions.through.objects.filter(permission__codename="view_worker").delete()


def test_whoever_only_wrote_to_the_release_has_not_joined(old):
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE subscribers_subscriber SET subscribed = %s, joined_by = 'bot'", [False]
        )
        cursor.execute("UPDATE subscribers_consentevent SET kind = 'subscribed' WHERE id = 1")

    call_command("migrate", verbosity=0)

    people = Bot.objects.get().subscribers
    started = set(people.filter(events__kind="subscribed"))
    assert set(people.exclude(joined_by="")) == started
    assert 0 < len(started) < people.count()
