"""The clock is set back by an hour. To the database, all that it holds is an hour ahead."""

from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import DateTimeField, F
from django_celery_beat.models import PeriodicTask

from broadcasts import tasks
from broadcasts.maintenance import sweep
from broadcasts.models import Delivery, Heartbeat, Pace, Reply, Run, Sender, Worker
from broadcasts.monitoring import workers
from broadcasts.runtime import queues
from broadcasts.sending import single_posts
from subscribers import clock
from tests.harness.api import caller
from tests.harness.by_hand import Hand, drained, hear
from tests.harness.data import fresh, make_bot, send, totals

HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


def step_back():
    for model in apps.get_models():
        names = [each.name for each in model._meta.fields if isinstance(each, DateTimeField)]
        if names:
            model._base_manager.update(**{name: F(name) + HOUR for name in names})
    for pace in Pace.objects.all():
        pace.chats = {chat: until + HOUR.total_seconds() for chat, until in pace.chats.items()}
        pace.save()


@pytest.fixture
def under_way(db):
    """A run that has sent its first message, by a task that has ended since."""
    run = send(make_bot(people=3))
    Hand(run.bot).send()
    Sender.objects.all().delete()
    Pace.objects.update(sender_token=None)
    sweep.sweep()
    return run


def test_a_run_goes_on(under_way):
    step_back()

    assert totals(drained(under_way)) == {"sent": 3}


def test_a_new_run_goes_before_any_sweep_has_noticed(under_way):
    Delivery.objects.filter(state="pending").delete()
    step_back()
    Pace.objects.update(chats={})
    send(under_way.bot)

    assert len(Hand(under_way.bot).claim()) == 1


def test_a_test_message_does_not_wait_for_the_hour(under_way):
    step_back()

    assert single_posts.reserve(under_way.bot, cost=1) < 1


def test_a_worker_stands_in_for_a_beat_that_waits_for_the_hour(under_way):
    PeriodicTask.objects.update(last_run_at=clock.now())
    step_back()

    tasks.sweep(unless_within=4)

    assert Heartbeat.objects.get(name="sweep").at <= clock.now()
    assert PeriodicTask.objects.get(task=queues.SWEEP).last_run_at < clock.now() + MINUTE


def test_a_hold_keeps_its_length(under_way):
    Pace.objects.update(hold_until=clock.now() + 3 * HOUR)
    step_back()

    sweep.sweep()
    sweep.sweep()

    left = Pace.objects.get().hold_until - clock.now()
    assert 3 * HOUR - MINUTE < left < 3 * HOUR + MINUTE


def test_a_lease_lapses_as_soon_as_ever_and_no_sooner(under_way):
    dead = Sender.objects.create(expires_at=clock.now() + timedelta(seconds=5))
    Run.objects.update(lease_token=dead.pk, lease_until=dead.expires_at)
    step_back()
    living = Sender.objects.create(expires_at=clock.now() + timedelta(seconds=5))

    sweep.sweep()

    assert fresh(dead).expires_at < clock.now() + MINUTE
    assert fresh(under_way).lease_until < clock.now() + MINUTE
    assert fresh(living).expires_at > clock.now()


def test_a_reply_is_not_kept_waiting(under_way):
    hear(under_way.bot, 7, "/start")
    step_back()

    sweep.sweep()

    assert Reply.objects.get().due_at < clock.now() + MINUTE


def test_reports_from_before_the_step_do_not_pass_for_signs_of_life(under_way):
    Worker.objects.create(name="gone", queues=queues.NAMES, vitals={}, seen_at=clock.now())
    PeriodicTask.objects.update(last_run_at=clock.now())
    step_back()

    assert workers.unattended_queues() == list(queues.NAMES)
    assert workers.beat_age() > workers.SILENT_SECONDS
    assert workers.none_running()


@pytest.mark.parametrize("is_swept", [True, False])
def test_a_copy_of_the_list_misses_no_change_after_the_step(bot, is_swept, monkeypatch):
    def changes():
        found = caller(bot)(f"GET ~/subscribers?changed_since={given:%Y-%m-%dT%H:%M:%S.%fZ}")
        return [item["chat_id"] for item in found.json()["items"]]

    bot.subscribers.update(changed_at=clock.now() - 24 * HOUR)
    sweep.sweep()
    given = clock.now() + HOUR
    step_back()
    bot.subscribers.filter(chat_id=2).update(first_name="New")
    if is_swept:  # and the program asks only when the clock has caught up
        sweep.sweep()
        monkeypatch.setattr(clock, "now", lambda: given + MINUTE)

    assert changes() == [2]
