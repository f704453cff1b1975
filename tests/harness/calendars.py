"""Times as a person in Berlin reads them, for tests on a moved clock."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

BERLIN = ZoneInfo("Europe/Berlin")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).astimezone(UTC)


def short(moment):
    return f"{moment.astimezone(BERLIN):%m-%d %H:%M}"


def history(schedule):
    return [f"{short(row.due_at)} {row.outcome}" for row in schedule.occurrences.order_by("due_at")]
