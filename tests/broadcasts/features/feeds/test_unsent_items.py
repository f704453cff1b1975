"""Items that must neither go out unasked nor be lost."""

from datetime import timedelta
from functools import partial

import pytest

from broadcasts.campaigns import runs
from broadcasts.features.feeds import actions, feed_runs
from broadcasts.maintenance import restored_backups, sweep
from broadcasts.models import Feed, Heartbeat, Occurrence, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import firing, schedules
from broadcasts.sending import lifecycle
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.errors import Refusal
from tests.harness.api import caller
from tests.harness.at_once import at_once
from tests.harness.data import fresh
from tests.harness.feeds import make_due, occur, post, titles


def unsent(bot, schedule):
    items = caller(bot)(f"GET /schedules/{schedule.pk}/feed/items").json()["items"]
    return {item["data"]["title"]: item["state"] for item in items}


def end_as(**fields):
    run = Run.objects.latest("pk")
    run.deliveries.update(state="failed", reason="refused")
    run.deliveries.filter(chat_id=1).update(**fields)
    lifecycle.end_if_done(run)
    return fresh(run)


@pytest.fixture
def paused(blog, plan):
    schedule = plan()
    schedules.set_paused(schedule, True, OPERATOR)
    blog.posts += [post(5), post(6)]
    return schedule


@pytest.fixture
def digest(blog, plan):
    schedule = plan()
    blog.posts += [post(5), post(6)]
    assert occur(schedule) == titles(5, 6)
    return schedule


def test_items_from_a_pause_are_held_for_staff(bot, blog, paused, admin):
    caller(bot)(f"POST /schedules/{paused.pk}/resume")
    blog.posts.append(post(7))
    assert occur(paused) == titles(7)
    assert unsent(bot, paused) == {"Post 5": "held", "Post 6": "held"}
    assert "while its schedule was paused" in admin.get("/admin/").text

    actions.decide(paused.feed, [paused.feed.items.filter(state="held").last().pk], [], OPERATOR)
    assert occur(paused) == titles(6)


@pytest.mark.any_database
@pytest.mark.parametrize("way", ["read first", "feed is down", "beat's page", "new schedule"])
def test_they_are_held_however_the_pause_ends(bot, blog, plan, paused, admin, way):
    schedule = paused
    if way == "new schedule":
        schedule = plan(campaign=paused.campaign)
    elif way == "beat's page":
        type(paused.periodic_task).objects.update(enabled=True)
        firing.fire(paused.pk)
    else:
        blog.status = 503 if way == "feed is down" else 200
        admin.post(address(paused, "read_feed"))
        admin.post(address(paused, "resume"))
        blog.status = 200

    assert occur(schedule) == "empty"
    blog.posts.append(post(7))
    assert occur(schedule) == titles(7)
    assert unsent(bot, paused) == {"Post 5": "held", "Post 6": "held"}


@pytest.mark.any_database
def test_nothing_is_held_after_a_quiet_pause_or_while_another_schedule_goes_on(blog, plan):
    schedule = plan()
    for is_paused in (True, False):
        schedules.set_paused(schedule, is_paused, OPERATOR)
    blog.posts.append(post(5))
    assert occur(schedule) == titles(5)

    plan(campaign=schedule.campaign, cron="0 18 1 7 *")
    schedules.set_paused(schedule, True, OPERATOR)
    blog.posts.append(post(6))
    schedules.set_paused(schedule, False, OPERATOR)
    assert occur(schedule) == titles(6)


def test_two_schedules_in_one_minute_send_one_post(bot, blog, plan):
    first = plan("{{ data.item.title }}")
    both = [first, plan(campaign=first.campaign, cron="0 9 1 * *")]
    blog.posts += [post(5), post(6)]
    make_due(*both)
    at_once(*[partial(firing.fire, schedule.pk) for schedule in both])
    feed_runs.work_on(first.feed_id)

    assert [row.run for row in Occurrence.objects.all()] == [Run.objects.get()] * 2
    assert unsent(bot, first) == {"Post 6": "waiting"}


@pytest.mark.any_database
def test_another_address_in_the_same_minute_has_its_own_run(blog, plan):
    first = plan()
    both = [first, plan(campaign=first.campaign, feed=blog.url + "2")]
    blog.posts.append(post(5))
    make_due(*both)
    for schedule in both:
        firing.fire(schedule.pk)
        feed_runs.work_on(schedule.feed_id)

    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    ("one_person", "is_used_up"),
    [
        ({"state": "failed"}, False),
        ({"state": "skipped", "reason": "capped"}, False),
        ({"state": "sent"}, True),
        ({"state": "unknown"}, True),
        ({"state": "failed", "part": 1}, True),
    ],
)
def test_only_a_digest_that_may_have_reached_someone_uses_items_up(digest, one_person, is_used_up):
    end_as(**one_person)
    assert occur(digest) == ("empty" if is_used_up else titles(5, 6))


@pytest.mark.any_database
def test_a_digest_that_is_cancelled_in_time_gives_its_items_back(bot, digest):
    runs.cancel(Run.objects.get(), OPERATOR)
    lifecycle.end_if_done(Run.objects.get())
    assert unsent(bot, digest) == {"Post 5": "waiting", "Post 6": "waiting"}


@pytest.mark.any_database
def test_a_retry_takes_the_items_again_unless_a_later_run_has_them(bot, digest):
    first = end_as(state="failed")
    assert runs.retry(first, OPERATOR) == 3
    assert unsent(bot, digest) == {}

    end_as(state="failed")
    assert occur(digest) == titles(5, 6)
    assert not runs.can_retry(first)
    with pytest.raises(Refusal, match="later run"):
        runs.retry(first, OPERATOR)


@pytest.mark.any_database
def test_a_restored_run_gives_nothing_back(bot, digest):
    runs.cancel(Run.objects.get(), OPERATOR)
    Run.objects.update(ended_at=None)
    digest.feed.items.filter(state="waiting").update(state="sent")
    restored_backups.make_safe()
    lifecycle.end_if_done(Run.objects.get())
    assert unsent(bot, digest) == {}


@pytest.mark.any_database
def test_a_feed_is_read_after_the_clock_has_stepped_back(bot, blog, plan):
    schedule = plan()
    blog.posts.append(post(5))
    ahead = clock.now() + timedelta(days=30)
    Feed.objects.update(due_at=ahead)
    Heartbeat.objects.create(name="sweep", at=ahead + timedelta(seconds=1))
    sweep.sweep()
    feed_runs.work_on(schedule.feed_id)
    assert unsent(bot, schedule) == {"Post 5": "waiting"}
