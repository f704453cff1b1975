"""What was revoked or sent between a backup and its restore stays so."""

from datetime import timedelta
from io import BytesIO, StringIO
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from broadcasts.campaigns import recipient_lists, runs
from broadcasts.features.hooks import hooks
from broadcasts.lists.reading import Choices
from broadcasts.models import ApiKey, Campaign, Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, moves, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team import accounts, api_keys, login_links
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness import direct
from tests.harness.api import caller
from tests.harness.automations import DAY, age, automation, go_on, texts
from tests.harness.by_hand import Hand, hear
from tests.harness.data import fresh, make_campaign, make_staff, start, totals


@pytest.fixture
def archive(tmp_path, settings):
    settings.TELECAST_BACKUP_DIR = tmp_path / "backups"
    return tmp_path / "backup.tar.gz"


def restore(archive):
    call_command("restore", archive, "--no-backup", stdout=(said := StringIO()))
    return said.getvalue()


def test_access_that_was_taken_away_does_not_come_back(bot, archive):
    owner, left, deleted, demoted, invited = (make_staff() for _ in range(5))
    revoked, kept = caller(bot), caller(bot)
    (browser := Client()).force_login(invited)
    invitation = login_links.make(make_staff("Viewer"), OPERATOR).split("/")[-2]
    poster, single, spare = (bot.links.create(code=code) for code in ("poster", "one", "spare"))
    campaign = direct.published(bot)
    secret = hooks.new_secret(campaign, OPERATOR)
    call_command("backup", archive)

    api_keys.revoke(ApiKey.objects.earliest("pk"), OPERATOR)
    accounts.deactivate(left, [], OPERATOR)
    accounts.delete(deleted, [], OPERATOR)
    User.objects.filter(pk=demoted.pk).update(is_superuser=False)
    accounts.limit_to(demoted, [])
    User.objects.filter(pk=owner.pk).update(password="changed")
    bot.links.filter(code="poster").update(revoked_at=clock.now())
    bot.links.filter(code="one").update(used_at=clock.now())
    hooks.new_secret(campaign, OPERATOR)
    newcomer = make_staff()
    api_keys.create("Later", [bot], api_keys.SCOPES, OPERATOR)
    call_command("backup", newer := archive.with_name("newer.tar.gz"))

    assert "“Shop” stays revoked" in restore(archive)

    assert [call("GET /bots").status_code for call in (revoked, kept)] == [401, 200]
    assert [fresh(user).is_active for user in (owner, left, deleted)] == [True, False, False]
    assert owner.password == "changed" and not fresh(demoted).is_superuser
    assert not demoted.bot_limit.bots.exists()
    assert [fresh(link).state for link in (poster, single, spare)] == ["revoked", "used", "open"]
    assert not hooks.find(secret) and not login_links.find(invitation)
    assert browser.get("/admin/").status_code == 302

    restore(newer)  # the database that this replaces lacks them, but has not deleted them
    assert fresh(newcomer).is_active


def test_resending_and_a_list_reach_nobody_twice(bot, archive):
    run, hand, coupons = start(make_campaign(bot, "News")), Hand(bot), make_campaign(bot, "Coupon")
    recipient_lists.upload(coupons, BytesIO(b"chat_id\n1\n"), "list.csv", Choices(), OPERATOR)
    call_command("backup", archive)
    hand.send()
    runs.pause(run, OPERATOR)
    start(coupons)
    direct.send_all(hand)

    restore(archive)

    assert totals(run) == {"sent": 1, "unknown": 2}
    runs.resend_unknown(run, OPERATOR, clock.now())
    runs.resume(run, OPERATOR)
    direct.send_all(Hand(bot))
    assert [texts(bot, chat_id).count("News") for chat_id in (1, 2, 3)] == [1, 1, 1]
    with pytest.raises(Refusal, match="was sent before a backup was restored"):
        start(coupons)


@pytest.mark.any_database
def test_a_post_that_was_sent_by_hand_since_does_not_look_unsent(bot, archive, login):
    post, unsent, owner = make_campaign(bot, "News"), make_campaign(bot), make_staff()
    once = Rule(ZoneInfo("UTC"), at=clock.now() + timedelta(days=1))
    schedules.save(schedule := Schedule(campaign=post), once, OPERATOR)
    call_command("backup", archive)
    start(post)
    start(make_campaign(bot, name="Written later"))

    assert "“Written later” was sent on" in restore(archive)
    restore(archive)  # which finds no run any more

    client = login(owner)
    for campaign in (post, unsent):
        confirmation = client.get(address(Campaign, "send", ids=campaign.pk)).text
        assert ("will get it again" in confirmation) == (campaign == post)
    with pytest.raises(Refusal, match="would get it twice"):
        schedules.set_paused(fresh(schedule), False, OPERATOR)
    schedules.delete(fresh(schedule), OPERATOR)
    (listed,) = client.get(address(Campaign, state="sent")).context["cl"].result_list
    assert (listed, listed.standing.badge[1]) == (post, "Sent")


@pytest.mark.any_database
def test_a_time_that_was_brought_forward_and_sent_does_not_come_again(bot, archive):
    now, utc = clock.now().replace(second=0, microsecond=0), ZoneInfo("UTC")
    due, sooner = now + timedelta(hours=5), now + timedelta(minutes=2)
    moved, changed = (Schedule(campaign=make_campaign(bot)) for _ in range(2))
    for schedule in (moved, changed):
        schedules.save(schedule, Rule(utc, cron=f"{due.minute} {due.hour} * * *"), OPERATOR)
    call_command("backup", archive)
    moves.move(moved, due, sooner, OPERATOR)
    schedules.save(changed, Rule(utc, cron=f"{sooner.minute} {sooner.hour} * * *"), OPERATOR)
    with time_machine.travel(sooner + timedelta(seconds=1)):
        for schedule in (moved, changed):
            firing.fire(schedule.pk)
        assert bot.runs.count() == 2

        restore(archive)

    assert (fresh(moved).next_due_at, moved.paused) == (due + timedelta(days=1), False)
    assert fresh(changed).paused


def test_a_step_that_was_sent_since_is_passed_over(bot, archive):
    automation(bot, "A", DAY, "B", DAY, "C")
    hear(bot, 8, "/start")
    go_on(hand := Hand(bot))
    call_command("backup", archive)
    age(days=1, minutes=1)  # as when staff shorten the wait
    hear(bot, 9, "/start")
    go_on(hand)

    restore(archive)

    hear(bot, 9, "/start")
    hear(bot, 10, "/start")
    go_on(hand := Hand(bot))
    for _ in range(2):
        age(days=1, minutes=1)
        go_on(hand)
    for chat_id in (8, 9, 10):
        assert [text for text in texts(bot, chat_id) if len(text) == 1] == ["A", "B", "C"]
