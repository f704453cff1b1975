"""What editing an automation does to those who are in it."""

from datetime import timedelta
from functools import partial

import pytest

from broadcasts.campaigns import campaigns, direct_runs, references
from broadcasts.composing import versions
from broadcasts.features.automations import actions, scheduler
from broadcasts.models import Enrolment
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.models import Bot
from tests.harness.at_once import at_once
from tests.harness.automations import DAY, age, automation, endings, go_on, set_steps, step, texts
from tests.harness.by_hand import hear
from tests.harness.data import set_text


def test_moving_and_removing_steps_makes_nobody_repeat_or_miss_one(bot, hand):
    series = automation(bot, "A", DAY, "B", DAY, "C")
    a, wait, b, second_wait, c = series.live_steps
    hear(bot, 9, "/start")
    go_on(hand)

    early, late = step(series, "Early"), step(series, "Late")
    set_steps(series, early, b, wait, c, second_wait, a, late)
    actions.switch_off(series, OPERATOR)
    actions.switch_on(series, OPERATOR)
    set_steps(series, early, b, wait, c, a, late)
    go_on(hand)
    assert texts(bot, 9) == ["A"]
    wait.seconds = 60
    age(minutes=2)
    set_steps(series, early, b, wait, c, a, late)
    go_on(hand)

    assert (texts(bot, 9), endings()) == (["A", "B", "C", "Late"], ["finished"])


def test_after_a_pause_people_go_on_one_step_at_a_time(bot, hand):
    series = automation(bot, DAY, "A", DAY, "B")
    hear(bot, 9, "/start")
    actions.switch_off(series, OPERATOR)
    age(days=9)
    go_on(hand)
    assert "A" not in texts(bot, 9)

    actions.switch_on(series, OPERATOR)
    go_on(hand)

    assert texts(bot, 9)[1:] == ["A"]
    assert Enrolment.objects.get().due_at > clock.now() + timedelta(hours=22)


@pytest.mark.any_database
def test_people_wait_at_a_step_that_cannot_be_sent(bot, hand, admin):
    series = automation(bot, 60, "A")
    hear(bot, 9, "/start")
    age(minutes=2)
    Bot.objects.update(requires_approval=True)
    go_on(hand)
    assert "A" not in texts(bot, 9)
    assert "People are waiting at step 2 of “Series”" in admin.get("/admin/").text
    with pytest.raises(Refusal, match="remove that step first"):
        campaigns.set_archived(series.live_steps[1].campaign, True, OPERATOR)

    Bot.objects.update(requires_approval=False)
    go_on(hand)

    assert texts(bot, 9)[-1] == "A"


def test_automations_cannot_start_each_other_in_a_circle(bot):
    a, b = bot.tags.create(name="a"), bot.tags.create(name="b")
    first, second = (automation(bot, 60, kind="tag", tag=tag) for tag in (a, b))

    results = at_once(partial(set_steps, first, "+b"), partial(set_steps, second, "-a", "+a"))

    assert sorted(isinstance(result, Refusal) for result in results) == [False, True]
    with pytest.raises(Refusal, match="uses it"):
        references.require_unused_tag(a)


def test_enrolling_a_segment_and_deleting_the_automation(bot, hand):
    series = automation(bot, "A", DAY, "B")
    condition = {"field": "chat_type", "operator": "is", "value": "private"}
    everyone = bot.segments.create(name="All", conditions=[condition])
    for _again in range(2):
        actions.enrol_segment(series, everyone, OPERATOR)
        go_on(hand)
    assert bot.telegram.copies() == {1: 1, 2: 1, 3: 1}

    actions.delete(series, OPERATOR)
    go_on(hand)

    assert endings() == ["deleted"] * 3


def test_a_waiting_message_follows_an_edit_and_goes_with_its_step(bot, hand):
    series = automation(bot, "Wrong", "Gone", "Last")
    wrong, gone, last = series.live_steps
    hear(bot, 9, "/start")
    scheduler.work_on(series.pk)
    set_text(wrong.campaign, "Right")
    campaigns.publish(versions.draft(wrong.campaign), OPERATOR)
    direct_runs.set_paused(gone.campaign, True, OPERATOR)
    go_on(hand)

    set_steps(series, wrong, step(series, "Unpublished"), last)
    go_on(hand)

    assert texts(bot, 9) == ["Right", "Last"]
    assert gone.runs.get().deliveries.get().reason == "step_removed"


@pytest.mark.any_database
def test_a_step_that_is_put_back_stays_behind_whoever_passed_its_place(bot, hand):
    series = automation(bot, 60, "B", "C", DAY, "D")
    every = series.live_steps
    hear(bot, 9, "/start")
    set_steps(series, every[0], *every[2:])
    age(minutes=2)
    go_on(hand)

    set_steps(series, *every)
    age(days=2)
    go_on(hand)

    assert texts(bot, 9)[1:] == ["C", "D"]
