from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
import time_machine

from broadcasts.campaigns import campaigns, direct, direct_batches, events, runs
from broadcasts.composing import versions
from broadcasts.features.automations import actions, enrolment_store, scheduler, triggers
from broadcasts.features.control import comparisons
from broadcasts.maintenance import cleanup, person_erasure
from broadcasts.models import Automation, Campaign, ControlGoal, Delivery, Run
from broadcasts.reporting import forecast
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import arms, lifecycle, planning
from broadcasts.team.actors import OPERATOR
from subscribers import clock, selection
from subscribers.models import Event
from tests.harness.api import caller, refusal
from tests.harness.automations import DAY, automation, go_on, person
from tests.harness.by_hand import Hand
from tests.harness.data import add_people, fresh, make_bot, make_campaign, settled, start, totals
from tests.harness.forms import campaign_form, words_on
from tests.harness.posts import following, written

pytestmark = pytest.mark.usefixtures("db")

GOAL = {"event": "purchase", "days": 2}
NOON = datetime(2030, 3, 4, 12, tzinfo=UTC)


def buy(bot, chat_id, value=None, name="purchase"):
    events.record(
        person(bot, chat_id), name, str(uuid4()), OPERATOR, value=value and Decimal(value)
    )


def planned(campaign, **options):
    run = start(campaign, **options)
    planning.complete(fresh(run))
    return run


def finished(run):
    """As if all who wait had been sent it."""
    Run.objects.filter(pk=run.pk).update(
        sent=run.deliveries.filter(state="pending").update(state="sent", reason="", at=clock.now())
    )
    lifecycle.end_if_done(fresh(run))
    return fresh(run)


def chats(deliveries):
    return sorted(deliveries.values_list("chat_id", flat=True))


def groups(run):
    """Those who are drawn to get it, and those who are held out."""
    people = run.deliveries.filter(chat_id__gt=0)
    return chats(people.exclude(reason="control")), chats(people.filter(reason="control"))


def reached(run):
    effect = comparisons.of_run(fresh(run)).effect
    return effect.treated.reached_goal, effect.control.reached_goal


def test_a_control_group_gets_nothing_and_is_compared_with_everyone_else(worker, admin):
    bot = make_bot(people=40)
    add_people(bot, range(-10, 0), chat_type="group")
    run = settled(start(written(bot, goal=GOAL, control=50)))
    rest, held = groups(run)
    assert totals(run) == {"sent": len(rest) + 10, "skipped": len(held)}
    assert [n for n in range(1, 41) if bot.telegram.chat(n)] == rest

    run.deliveries.filter(chat_id=rest[0]).update(state="failed", reason="refused")
    for chat_id, value in [(rest[0], 10), (rest[1], 5), (rest[1], 7), (held[0], None), (-1, 99)]:
        buy(bot, chat_id, value)
    buy(bot, held[1], 50, name="refund")

    control = caller(bot)(f"GET /runs/{run.pk}/results").json()["control"]
    assert (control["people"], control["reached_goal"], control["value"]) == (len(held), 1, 0)
    rate = 2 / len(rest)
    assert control["treated"] == {"people": len(rest), "reached_goal": 2, "rate": rate, "value": 22}
    assert control["difference"] == pytest.approx(rate - 1 / len(held))
    assert (control["extra_value"], control["verdict"]) == (pytest.approx(22), "too_small")
    for page in (address(run), address(run, "control_group")):
        assert "too small to tell" in words_on(admin.get(page))


def test_the_draw_is_independent_of_the_arms_and_the_confirmation_counts_it():
    bot = make_bot(people=3000)
    test = {"arms": following("Two"), "test": {"share": 40}}
    campaign = written(bot, goal=GOAL, control=10, **test)
    expected = forecast.of(versions.draft(campaign))
    assert (expected.control, expected.at_once, expected.held) == (300, 1080, 1620)
    assert any("control group is probably too small" in each for each in expected.warnings)

    run = planned(campaign)

    rows = run.deliveries
    assert 220 < rows.filter(state="skipped", reason="control", arm=None).count() < 380
    assert all(430 < rows.filter(arm=arm).count() < 650 for arm in (0, 1))
    other = planned(written(bot, "Other", goal=GOAL, control=10))
    assert len(set(groups(run)[1]) & set(groups(other)[1])) < 70


@pytest.mark.any_database
def test_the_confirmation_judges_the_size_by_the_audiences_own_rate():
    bot = make_bot(people=400, rate=30)
    version = versions.draft(written(bot, goal=GOAL, control=50))
    assert "3.0% from one of 4.5%" in forecast.of(version).warnings[0]

    for each in bot.subscribers.all()[:160]:
        each.activity.create(bot=bot, name="purchase", at=clock.now(), key_digest=each.pk)
    assert forecast.of(version).warnings == []


@pytest.mark.any_database
def test_it_needs_a_goal_and_is_not_for_service_messages(bot, admin):
    call = caller(bot)
    for draft in ({}, {"goal": GOAL, "service": True}, {"goal": GOAL, "control": 51}):
        made = call("POST ~/campaigns", {"text": "Hi", "control": 10} | draft)
        assert refusal(made) == (422, "control")
    series = {"name": "A", "trigger": {"kind": "joined"}, "steps": [], "control": 10}
    assert refusal(call("POST ~/automations", series)) == (422, "control")
    assert call("POST ~/automations", series | {"goal": GOAL}).json()["control"] == 10

    campaign = make_campaign(bot)
    assert "needs a goal" in words_on(admin.post(address(campaign), campaign_form("A", control=10)))
    admin.post(address(campaign), campaign_form("A", control=10, goal_event="purchase"))
    path = f"/campaigns/{campaign.pk}"
    assert call(f"PUT {path}", {"text": "B"}).json()["draft"]["control"] == 10
    assert refusal(call(f"PATCH {path}", {"goal": None})) == (422, "control")
    assert call(f"PATCH {path}", {"control": None}).json()["draft"]["control"] == 0
    assert call(f"GET /runs/{start(campaign).pk}/results").json()["control"] is None


@pytest.mark.any_database
@pytest.mark.parametrize("wait", ["local time", "quiet hours", "winner"])
def test_both_groups_windows_start_when_the_message_is_due(wait):
    quiet = {"quiet_from": time(11), "quiet_until": time(18)} if wait == "quiet hours" else {}
    bot = make_bot(people=120, time_zone="UTC", **quiet)
    test = {"arms": following("Two"), "test": {"share": 40}} if wait == "winner" else {}
    with time_machine.travel(NOON, tick=False) as traveller:
        campaign = written(bot, goal=GOAL, control=50, **test)
        local_time = "2030-03-04T18:00:00" if wait == "local time" else ""
        run = planned(campaign, local_time=local_time)
        tested = chats(bot.subscribers.filter(arms.in_share(run, run.test))) if test else []
        rest, held = ([n for n in group if n not in tested] for group in groups(run))

        counts = []
        for number, hours in enumerate([5.9, 6.1, 53.9, 54.1]):
            if test and number == 1:
                traveller.move_to(NOON + timedelta(hours=6))
                runs.pick_winner(run, 0, OPERATOR)
            traveller.move_to(NOON + timedelta(hours=hours))
            buy(bot, rest[number]), buy(bot, held[number])
            counts.append(reached(run))
        assert counts == [(0, 0), (1, 1), (2, 2), (2, 2)]

        if test:  # those drawn for the test's share wait for nobody, in either group
            traveller.move_to(NOON + timedelta(hours=1))
            for group in groups(run):
                buy(bot, min(set(group) & set(tested)))
            assert reached(run) == (3, 3)


@pytest.mark.any_database
def test_results_outlive_erasure_and_the_clean_up(settings):
    settings.TELECAST_RETENTION_DAYS = settings.TELECAST_EVENT_RETENTION_DAYS = 7
    bot = make_bot(people=40)
    with time_machine.travel(NOON) as traveller:
        run = finished(planned(written(bot, goal=GOAL | {"days": 30}, control=50)))
        rest, held = groups(run)
        buy(bot, rest[0], 10), buy(bot, held[0], 4)
        traveller.shift(timedelta(days=20))
        cleanup.clean_up(lambda: False)  # while the window is open
        buy(bot, rest[0], 10), buy(bot, held[1], 3)
        before = comparisons.of_run(fresh(run))
        assert reached(run) == (1, 2) and before.effect.treated.value == 20
        assert not before.is_final

        for chat_id in (rest[0], held[0], held[2]):
            person_erasure.erase(person(bot, chat_id), OPERATOR)
        traveller.shift(timedelta(days=11))
        cleanup.clean_up(lambda: False)

        assert comparisons.of_run(fresh(run)) == before and before.is_final
    assert not (Delivery.objects.exists() or Event.objects.exists())
    assert not ControlGoal.objects.exclude(subscriber=None).exists()


def test_no_follow_up_reaches_the_control_group():
    bot = make_bot(people=40)
    run = finished(planned(written(bot, goal=GOAL, control=50)))
    rest, held = groups(run)
    run.deliveries.filter(chat_id=rest[0]).update(state="failed", reason="refused")
    run.deliveries.filter(chat_id=rest[1]).update(state="skipped", reason="capped")

    def audience(**parts):
        return chats(selection.recipients(bot.pk, parts))

    def rule(operator, field="campaign", value=str(run.campaign_id)):
        condition = {"field": field, "operator": operator, "value": value}
        return [{"name": "", "match": "all", "conditions": [condition]}]

    assert audience(segments=rule("missed")) == audience(segments=rule("not_received")) == rest[:2]
    assert audience(excluded_segments=rule("received")) == rest[:2]
    assert audience(segments=rule("not_clicked")) == rest
    assert audience(excluded_segments=rule("clicked")) == rest
    assert audience(segments=rule("is_not", "answer", f"{run.campaign_id}:yes")) == rest
    skipped = {"deliveries__run": run.pk, "deliveries__state__in": ["skipped"]}
    assert audience(selection=skipped) == [rest[1]]
    assert chats(selection.selected(skipped | {"deliveries__reason": "control"})) == held
    assert (runs.retry(run, OPERATOR), runs.retry(run, OPERATOR, "control")) == (1, 0)
    assert runs.resend_unknown(run, OPERATOR, clock.now()) == 0 and groups(run)[1] == held


@pytest.mark.any_database
def test_a_further_run_keeps_them_out_until_the_window_has_closed():
    bot = make_bot(people=60, rate=30)
    with time_machine.travel(NOON) as traveller:
        campaign = written(bot, goal=GOAL, control=50)
        held = groups(finished(planned(campaign)))[1]
        assert groups(finished(planned(campaign)))[1] == held

        campaigns.publish(versions.draft(campaign), OPERATOR)
        direct.send(fresh(campaign), direct_batches.Order("key", held[0], {}), OPERATOR)
        assert Delivery.objects.get(direct__gt=0).reason == "control"
        copy, _missing = campaigns.duplicate(campaign, bot, OPERATOR)
        assert f"to {len(held)} people of its" in forecast.of(versions.draft(copy)).warnings[-1]

        Campaign.objects.update(control=0)
        expected = forecast.of(versions.draft(fresh(campaign)))
        assert expected.control == 30 and "stay held out" in expected.warnings[-1]
        for is_service, reason in ((False, "control"), (True, "")):
            Campaign.objects.update(service=is_service)
            campaigns.publish(versions.draft(fresh(campaign)), OPERATOR)
            sent = direct.send(fresh(campaign), direct.Order(f"{is_service}", held[0]), OPERATOR)
            assert Delivery.objects.get(direct=sent.message_id).reason == reason
        Campaign.objects.update(service=False)
        traveller.shift(timedelta(days=1.5))
        plain = finished(planned(campaign))
        assert groups(plain)[1] == held and comparisons.of_run(plain) is None
        traveller.shift(timedelta(days=1))
        assert groups(planned(campaign))[1] == []


def test_an_automation_draws_once_for_each_person(admin):
    bot = make_bot(people=30)
    add_people(bot, [-1, -2, -3, -4], chat_type="group")
    aims = {"goal_event": "purchase", "goal_days": 2, "control": 50, "repeats": True}
    series, hand = automation(bot, "Hello", active=False, **aims), Hand(bot)
    Campaign.with_hidden.filter(automation=series).update(matching_channels=True)
    actions.switch_on(series, OPERATOR)
    everyone = list(bot.subscribers.values_list("pk", flat=True))
    for share in (50, 5):
        Automation.objects.update(control=share)
        enrolment_store.enrol(fresh(series), everyone)
        go_on(hand)

    got = {n: len(bot.telegram.chat(n)) for n in chats(bot.subscribers)}
    held = [n for n in got if not got[n]]
    assert set(got.values()) == {0, 2} and min(held) > 0
    assert chats(Delivery.objects.filter(state="skipped", reason="control")) == sorted(held * 2)
    rest = [n for n in got if got[n] and n > 0]
    buy(bot, rest[0], 10), buy(bot, held[0], 2), buy(bot, held[0], 3), buy(bot, -1, 99)
    person_erasure.erase(person(bot, held[0]), OPERATOR)

    report = caller(bot)(f"GET /automations/{series.pk}/report").json()
    (first,) = report["earlier_controls"]
    assert (report["control"]["share"], report["control"]["people"]) == (5, 0)
    assert (first["people"], first["reached_goal"], first["value"]) == (len(held), 1, 5)
    assert (first["treated"]["people"], first["treated"]["value"]) == (len(rest), 10)
    assert "Did it work?" in words_on(admin.get(address(series)))
    # So the bot's own greeting answers whoever is held out.
    replies = [
        triggers.pressed_start(person(bot, n), clock.now(), True) for n in (held[1], rest[0])
    ]
    assert replies == [False, True]

    scheduler.write_off_due()  # as after restoring a backup
    assert chats(Delivery.objects.filter(state="unknown")) == [rest[0]]


@pytest.mark.any_database
@pytest.mark.any_database
def test_switching_on_says_how_many_people_the_control_group_needs(admin):
    bot, aims = make_bot(people=3), {"goal_event": "purchase", "active": False}

    def asked(**settings):
        series = automation(bot, "Hello", **aims, **settings)
        return words_on(admin.get(address(series, "switch_on")))

    assert "too small" not in asked()
    assert "too small to tell whether it works until about 16,110 people" in asked(control=10)


def test_an_automations_window_runs_from_entering_until_after_its_last_message():
    bot = make_bot(people=30)
    aims = {"goal_event": "purchase", "goal_days": 2, "control": 50}
    with time_machine.travel(NOON) as traveller:
        series = automation(bot, "One", 5 * DAY, "Two", 9 * DAY, "+done", **aims)
        enrolment_store.enrol(series, list(bot.subscribers.values_list("pk", flat=True)))
        for number, days in enumerate([0.1, 6.9, 7.1]):
            traveller.move_to(NOON + timedelta(days=days))
            for held_out in (False, True):
                draw = series.draws.filter(held_out=held_out).order_by("pk")[number]
                buy(bot, draw.subscriber.chat_id)

    (comparison,) = comparisons.of_automation(series)
    assert comparison.effect.treated.reached_goal == comparison.effect.control.reached_goal == 2
