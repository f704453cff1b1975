from datetime import timedelta
from zoneinfo import ZoneInfo

from django_celery_beat.models import PeriodicTask

from broadcasts.models import Run, Schedule
from broadcasts.runtime import queues
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.data import fresh, make_campaign, settled
from tests.harness.processes import wait_for


def once_in(bot, seconds):
    schedule = Schedule(campaign=make_campaign(bot))
    due = clock.now() + timedelta(seconds=seconds)
    schedules.save(schedule, Rule(ZoneInfo("UTC"), at=due), OPERATOR)
    return schedule


def test_two_beats_killed_after_firing_make_one_run(bot, worker, install):
    beats = [install.beat(), install.beat()]
    wait_for(lambda: PeriodicTask.objects.get(task=queues.SWEEP).total_run_count)
    task = once_in(bot, 3).periodic_task
    wait_for(lambda: fresh(task).total_run_count or not task.enabled)
    for beat in beats:
        beat.kill()
    queues.publish(queues.FIRE, schedule_id=task.telecast_schedule.pk)

    settled(wait_for(Run.objects.first))

    assert bot.telegram.copies() == {1: 1, 2: 1, 3: 1}
    assert Run.objects.count() == 1


def test_it_fires_though_beats_message_never_comes(bot, worker):
    schedule = once_in(bot, 1)

    settled(wait_for(Run.objects.first))

    assert bot.telegram.count() == 3
    assert schedule.occurrences.get().outcome == "started"
