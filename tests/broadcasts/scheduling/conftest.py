import pytest
import time_machine

from broadcasts.models import Run, Schedule
from broadcasts.scheduling import firing, schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from tests.harness.calendars import BERLIN, berlin
from tests.harness.data import make_campaign


@pytest.fixture
def move_to():
    with time_machine.travel(berlin("2031-03-01 12:00"), tick=False) as traveller:
        yield traveller.move_to


@pytest.fixture
def plan(bot, move_to):
    def save(zone=BERLIN, options=None, campaign=None, **rule):
        schedule = Schedule(campaign=campaign or make_campaign(bot), **options or {})
        schedules.save(schedule, Rule(zone, **rule), OPERATOR)
        return schedule

    return save


@pytest.fixture
def wake(move_to):
    def at(schedule, moment, finish=True):
        move_to(berlin(moment) if isinstance(moment, str) else moment)
        for _beat in range(2):
            firing.fire(schedule.pk)
        if finish:
            Run.objects.update(ended_at=clock.now())

    return at
