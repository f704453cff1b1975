"""The days that conditions speak of, in the bot's time zone."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from subscribers import clock
from subscribers.audiences import Condition
from subscribers.models import Bot


def today(condition: Condition) -> date:
    return clock.now().astimezone(_zone(condition)).date()


def start_of(day: date, condition: Condition) -> datetime:
    return datetime.combine(day, time(), _zone(condition))


def ago(condition: Condition) -> datetime:
    return clock.now() - timedelta(days=int(condition["value"]))


def _zone(condition: Condition) -> ZoneInfo:
    """Looked up only by the conditions that need it."""
    return ZoneInfo(Bot.objects.values_list("time_zone", flat=True).get(pk=condition["bot"]))
