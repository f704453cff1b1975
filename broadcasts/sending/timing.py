"""When a recipient may be written to: their local time, quiet hours and the frequency cap."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet

from broadcasts.models import Delivery, Reason, Run, Version
from broadcasts.sending import audience_reads, policy, requeuing
from subscribers.models import Bot, Route

_State = Delivery.State
MAY_HAVE_ARRIVED = Delivery.HAS_ARRIVED | Q(state__in=(_State.UNKNOWN, _State.SENDING))
CAP_WINDOW = timedelta(days=7)
_CAP_GRACE = timedelta(minutes=10)
_SCHEDULES_GRACE = (
    timedelta(hours=1) + _CAP_GRACE
)  # the day on which clocks go forward has 23 hours


class Earliest(NamedTuple):
    at: datetime
    reason: str  # empty unless the recipient must wait


def earliest(run: Run, zone_name: str, now: datetime) -> Earliest:
    """The first moment from `now` on for a recipient in that zone."""
    found = Earliest(now, "")
    zone = ZoneInfo(zone_name or run.bot.time_zone)
    if run.local_time:
        local = datetime.fromisoformat(run.local_time).replace(tzinfo=zone).astimezone(UTC)
        if local > now:
            found = Earliest(local, Reason.LOCAL_TIME.value)
    if policy.of(run).is_considerate and (end := end_of_quiet_hours(run.bot, zone, found.at)):
        return Earliest(end, Reason.QUIET_HOURS.value)
    return found


def audience_zones(version: Version) -> list[ZoneInfo]:
    return zones_named(audience_reads.zone_names(version), version.campaign.bot)


def zones_named(names: Iterable[str], bot: Bot) -> list[ZoneInfo]:
    """The bot's zone stands in for an unknown one, and for an empty audience."""
    return [ZoneInfo(name or bot.time_zone) for name in set(names) or {""}]


def last_start(version: Version, local_time: str, zones: list[ZoneInfo] | None = None) -> datetime:
    """When that local time has come for the last of the audience, who are in `zones`."""
    wall = datetime.fromisoformat(local_time)
    zones = zones or audience_zones(version)
    return max(wall.replace(tzinfo=zone).astimezone(UTC) for zone in zones)


def end_of_quiet_hours(bot: Bot, zone: ZoneInfo, moment: datetime) -> datetime | None:
    start, end = bot.quiet_from, bot.quiet_until
    if start is None or end is None:
        return None
    local = moment.astimezone(zone)
    time = local.time()
    if start <= end:
        is_quiet = start <= time < end
    else:  # they last over midnight
        is_quiet = time >= start or time < end
    if not is_quiet:
        return None
    day = local.date()
    if time >= end:
        day += timedelta(days=1)
    # Where the clocks go back the end comes twice, and the first may have passed.
    ends = (datetime.combine(day, end, zone).replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    return next((candidate for candidate in ends if candidate > moment), None)


def caps(bot: Bot) -> list[tuple[int, timedelta]]:
    windows = ((bot.cap_per_day, timedelta(days=1)), (bot.cap_per_week, CAP_WINDOW))
    return [(most, window) for most, window in windows if most]


def counts_for(window: timedelta, both_scheduled: bool) -> timedelta:
    """How long a message counts against a cap with that window."""
    return window - (_SCHEDULES_GRACE if both_scheduled else _CAP_GRACE)


def at_cap(run: Run, subscriber_ids: Collection[int], now: datetime) -> tuple[set[int], set[int]]:
    """The people who have reached a cap, and those for whom it depends on a message in flight."""
    reached: set[int] = set()
    undecided: set[int] = set()
    if not policy.of(run).is_considerate or not caps(run.bot):
        return reached, undecided
    recent = Delivery.objects.filter(
        policy.COUNTS_FOR_CAP,
        MAY_HAVE_ARRIVED,
        subscriber__in=subscriber_ids,
        at__gt=now - CAP_WINDOW,
    )
    for most, window in caps(run.bot):
        had: Counter[int] = Counter()
        in_flight: Counter[int] = Counter()
        for subscriber_id, state in _within(recent, window, run, now).values_list(
            "subscriber", "state"
        ):
            counted = in_flight if state == _State.SENDING else had
            counted[subscriber_id] += 1
        reached |= {pk for pk, count in had.items() if count >= most}
        undecided |= {pk for pk, count in (had + in_flight).items() if count >= most}
    return reached, undecided - reached


def _within(
    deliveries: QuerySet[Delivery], window: timedelta, run: Run, now: datetime
) -> QuerySet[Delivery]:
    """The deliveries that count against a cap. Yesterday's must not stop a daily one today."""
    within = deliveries.filter(at__gt=now - counts_for(window, both_scheduled=False))
    if run.route != Route.SCHEDULE:
        return within
    # A person's turn in a long run can differ by hours from one day to the next. So between
    # scheduled runs their starts decide, unless the earlier message was badly held up.
    return within.exclude(
        run__route=Route.SCHEDULE,
        run__started_at__lte=run.started_at - counts_for(window, both_scheduled=True),
        at__lte=now - window / 2,
    )


def reconsider_waiting(bot: Bot) -> None:
    """Has each waiting delivery judged again, after quiet hours, the zone or the clock change."""
    for run in bot.runs.filter(ended_at=None).order_by("pk"):
        requeuing.start(run, _State.PENDING)
