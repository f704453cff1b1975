"""Times as a person in Berlin reads them, for tests on a moved clock."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from broadcasts.scheduling import calendar, calendar_marks
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Bot

BERLIN = ZoneInfo("Europe/Berlin")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).astimezone(UTC)


def short(moment):
    return f"{moment.astimezone(BERLIN):%m-%d %H:%M}"


def marked(days=62):
    """The calendar's items from now on."""
    now = clock.now()
    found = calendar.between(Bot.objects.all(), now, now + timedelta(days=days), OPERATOR)
    calendar_marks.add(found)
    return found.items


def history(schedule):
    return [f"{short(row.due_at)} {row.outcome}" for row in schedule.occurrences.order_by("due_at")]
