"""The order within a run, from the draft and the forecast to the claim."""

from datetime import datetime, timedelta

import pytest
from django.db import transaction

from broadcasts.campaigns import references
from broadcasts.models import Campaign, Run
from broadcasts.models.delivery import Rank
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import arms, chunks, next_deliveries, pace, passes, planning
from broadcasts.sending.traffic import Traffic
from subscribers import activity, batches, clock
from subscribers.errors import Refusal
from tests.harness.api import json_caller
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, fresh, make_bot, make_campaign, send, settled, start

GROUP, VIPS, ACTIVE = -7, [11, 12], [8, 9]
REST = [1, 2, 3, 4, 5, 6, 7, 10]


@pytest.fixture
def bot(db):
    bot = make_bot(people=12)
    add_people(bot, [GROUP], chat_type="group")
    bot.tags.create(name="vip").subscribers.set(people(bot, *VIPS))
    for chat_ids, days in (([*ACTIVE, 12], 29), ([10], 31)):
        at = clock.now() - timedelta(days=days)
        activity.note(people(bot, *chat_ids), activity.Kind.CLICK, at)
    return bot


def people(bot, *chat_ids):
    return bot.subscribers.filter(chat_id__in=chat_ids)


def sale(bot, **fields):
    campaign = make_campaign(bot, **fields)
    campaign.first_tags.set(bot.tags.all())
    return campaign


@transaction.atomic
def in_line(run, now=None):
    """The chats in the order in which a sender would claim them."""
    now, row = now or clock.now(), pace.lock(run.bot_id)
    chosen = next_deliveries.next_deliveries(
        fresh(run), row, Traffic(run.bot_id), 100, run.started_at, now
    )
    return [one.delivery.chat_id for one in chosen]


def test_a_worker_sends_in_the_order_of_the_passes(bot, worker):
    bot.rate = 30  # so that no request overtakes another
    bot.save()
    run = settled(start(sale(bot)))

    by_time = run.deliveries.filter(state="sent").order_by("at", "pk")
    assert [each.chat_id for each in by_time] == [GROUP, *VIPS, *ACTIVE, *REST]


def test_each_run_starts_elsewhere_even_in_a_crowded_audience(bot):
    add_people(make_bot(), range(1, 300))
    add_people(bot, range(100, 120), source="late")
    starts = []
    for _ in range(5):
        line = in_line(send(bot, selection={"source": "late"}))
        assert sorted(line) == list(range(100, 120))
        starts.append(line[0])
    assert len(set(starts)) == 5


def test_people_who_change_between_interrupted_steps_are_planned_once(bot, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: 2)
    monkeypatch.setattr(batches, "let_others_write", lambda: None)
    monkeypatch.setattr(chunks, "_IDS_PER_STEP", 3)
    send(bot)
    rule = [{"field": "tag", "operator": "has", "value": str(bot.tags.get().pk)}]
    campaign = make_campaign(bot)
    campaign.first_segments.add(bot.segments.create(name="VIPs", conditions=rule))
    run, everyone = start(campaign), sorted([GROUP, *VIPS, *ACTIVE, *REST])

    for step in range(40):
        bot.tags.get().subscribers.set(people(bot, step % 12 + 1, 12 - step % 12))
        bot.subscribers.update(active_at=None)
        people(bot, step * 5 % 12 + 1).update(active_at=clock.now())
        with transaction.atomic():  # a step that dies before its commit
            planning.work_on(run.pk, seconds=0)
            transaction.set_rollback(True)
        planning.work_on(run.pk, seconds=0)
        if fresh(run).planned:
            break

    assert run.planned and run.plan_start and run.recipients == len(everyone)
    assert sorted(run.deliveries.values_list("chat_id", flat=True)) == everyone


def test_the_last_pass_ranks_the_active_once_planning_is_far_ahead(bot, monkeypatch):
    monkeypatch.setattr(batches, "size", lambda: 1)
    # On PostgreSQL, ids go on from those of earlier tests, and must not lengthen the estimate.
    monkeypatch.setattr(passes, "_IDS_PLANNED_PER_SECOND", 10**12)
    bot.rate = 1
    bot.save()
    activity.note(people(bot, 1, 2, 3), activity.Kind.CLICK, clock.now())
    run = send(bot)
    while fresh(run).plan_pass < Rank.REST:
        planning.work_on(run.pk, seconds=0)
    assert run.recipients == 3

    planning.complete(run)

    assert in_line(fresh(run)) == [GROUP, 1, 2, 3, 8, 9, 12, 4, 5, 6, 7, 10, 11]


@pytest.mark.parametrize("are_due", [True, False])
def test_the_last_pass_finds_the_rest_of_the_first_once_many_are_due(bot, monkeypatch, are_due):
    monkeypatch.setattr(batches, "size", lambda: 1)
    monkeypatch.setattr(passes, "_IDS_PLANNED_PER_SECOND", 10**12)
    bot.rate = 1
    bot.save()
    bot.tags.get().subscribers.add(*people(bot, 2, 3, 4, 5, 6, 7))
    run = start(sale(bot))
    while fresh(run).plan_pass == Rank.FIRST:
        if not are_due:
            run.deliveries.update(due_at=clock.now() + timedelta(hours=1))
        planning.work_on(run.pk, seconds=0)
    assert run.deliveries.filter(chat_id=12).exists() is not are_due

    planning.complete(run)

    later = clock.now() + timedelta(hours=2)
    order = in_line(fresh(run), later)
    assert (sorted(order[1:9]), order[9:]) == ([2, 3, 4, 5, 6, 7, *VIPS], [*ACTIVE, 1, 10])


def test_a_run_that_an_upgrade_found_half_planned_is_completed(bot):
    run = send(bot)
    run.deliveries.update(rank=None)
    run.deliveries.filter(chat_id__gt=4).delete()
    as_migrated = {"plan_pass": Run().plan_pass, "plan_cursor": people(bot, 4).get().pk}
    Run.objects.filter(pk=run.pk).update(planned=False, recipients=5, **as_migrated)

    planning.complete(fresh(run))

    assert fresh(run).recipients == run.deliveries.count() == len(set(in_line(run))) == 13


def test_those_who_go_first_overtake_the_rest_once_their_local_time_comes(bot):
    Hand(bot)
    people(bot, 11, 8).update(time_zone="Etc/GMT+1")
    noon = (clock.now() + timedelta(days=1)).replace(hour=12, minute=0, second=0, microsecond=0)
    run = start(sale(bot), local_time=noon.replace(tzinfo=None).isoformat())

    assert in_line(run, noon) == [GROUP, 12, 9, *REST]
    assert in_line(run, noon + timedelta(hours=1)) == [GROUP, 12, 11, 9, 8, *REST]


def test_the_order_outlasts_quiet_hours(bot):
    run, now = start(sale(bot)), clock.now()
    bot.quiet_from, bot.quiet_until = ((now + timedelta(hours=h)).time() for h in (-1, 1))
    bot.save()

    assert in_line(run) == []
    assert in_line(run, now + timedelta(hours=2)) == [GROUP, *VIPS, *ACTIVE, *REST]


def test_a_test_draws_whoever_goes_first_and_releases_the_rest_in_order(bot):
    add_people(bot, range(100, 160))
    vips = {*VIPS, *range(120, 160)}
    bot.tags.get().subscribers.set(people(bot, *vips))
    campaign = sale(bot, test_share=50)
    campaign.parts.create(arm=1, text="Other")
    run = start(campaign)

    tested = set(in_line(run))
    drawn = bot.subscribers.filter(arms.in_share(run, run.test))
    assert tested == set(drawn.values_list("chat_id", flat=True)) and vips - tested

    arms.set_winner(run, 1, Run.WonBy.STAFF)
    planning.work_on(run.pk)
    line = in_line(run)
    assert line[0] == GROUP and set(line[1 : 1 + len(vips)]) == vips


@pytest.mark.any_database
def test_a_group_that_keeps_being_throttled_lets_the_others_pass(bot):
    bot.telegram.configure(chats={GROUP: {"state": "throttled"}})
    hand, run = Hand(bot), send(bot)

    for _ in range(3):
        hand.send()
        hand.let_time_pass()

    assert fresh(run).sent == 1


@pytest.mark.any_database
def test_the_confirmation_says_by_when_and_warns_of_expiry(bot, admin):
    bot.rate = 1
    bot.save()
    call = json_caller(bot)
    made = call("POST ~/campaigns", {"text": "Sale", "first_tags": ["VIP"]}).json()
    assert made["draft"]["first_tags"] == ["vip"]
    with pytest.raises(Refusal, match="uses it"):
        references.require_unused_tag(bot.tags.get())

    def check(seconds=None):
        now = clock.now()
        expiry = seconds and now + timedelta(seconds=seconds)
        Campaign.objects.filter(pk=made["id"]).update(expires_at=expiry)
        found = call(f"POST /campaigns/{made['id']}/check", {}).json()
        times = (found[name] for name in ("first_by", "everyone_by"))
        left = [at and int((datetime.fromisoformat(at) - now).total_seconds()) for at in times]
        return found["first"], *left, " ".join(found["warnings"])

    assert check() == (3, 3, 13, "")
    page = admin.get(address(Campaign, "send", ids=made["id"]), headers={"HX-Request": "true"})
    assert "Those who go first (3) will have it by" in page.text
    assert "Everyone will have it by" in page.text
    *figures, warnings = check(seconds=8)
    assert figures == [3, 3, None] and "before everyone has it" in warnings
    *figures, warnings = check(seconds=1.9)
    assert figures == [3, None, None] and "of those who go first" in warnings
