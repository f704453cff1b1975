"""Finds the people whose date is coming, and follows a date that has changed."""

import calendar
from collections.abc import Callable, Collection, Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Count, Max, Min, Q
from django.db.models.functions import Substr
from django.db.models.lookups import In

from broadcasts.features.automations import enrolment_store, step_messages, waits
from broadcasts.features.automations.enrolment_store import Start
from broadcasts.models import Automation, Enrolment
from subscribers import batches, clock, value_queries, values
from subscribers.models import HAS_JOINED, Route, Status, Subscriber

_LOOK_EVERY = timedelta(hours=1)
# Much longer than that, because the search shares its queue with imports.
_LOOK_AHEAD = timedelta(hours=12)
_LOOK_BACK = timedelta(days=31)  # after a pause, those who were missed are recorded this far back
_RETRY_AFTER = timedelta(minutes=10)
# A message about a date may be this late, even if their day has ended meanwhile.
_LEAST_GRACE = timedelta(hours=2)
_EXAMPLES = 3
_IDS_PER_STEP = 20_000
_DAY = timedelta(days=1)

Person = tuple[date | None, ZoneInfo]  # their date and their zone


class Unreadable(NamedTuple):
    people: int
    examples: dict[int, str]  # what a few of them have, by subscriber


def find(automation_id: int, should_stop: Callable[[], bool] = lambda: False) -> None:
    now = clock.now()
    row = Automation.objects.filter(pk=automation_id, kind=Automation.Kind.DATE)
    # Booked first, so that no second task starts, and one that dies is repeated.
    booked = now + _RETRY_AFTER
    if not row.filter(active=True, dates_due_at__lte=now).update(dates_due_at=booked):
        return
    if enrol_all(row.get(), now, should_stop):
        row.filter(dates_due_at=booked).update(
            dates_found_until=now, dates_due_at=now + _LOOK_EVERY
        )


def enrol_all(automation: Automation, now: datetime, should_stop: Callable[[], bool]) -> bool:
    """Returns whether it got through them all."""
    after = max(automation.dates_found_until or now, now - _LOOK_BACK)
    people = automation.bot.subscribers
    ends = people.aggregate(first=Min("pk", default=0), last=Max("pk", default=0))
    likely = people.filter(
        Status.ACTIVE.condition, _may_start(automation, after, now + _LOOK_AHEAD)
    )
    for first in range(ends["first"], ends["last"] + 1, _IDS_PER_STEP):
        found = list(
            likely.filter(pk__range=(first, first + _IDS_PER_STEP - 1)).values_list("pk", flat=True)
        )
        for start in range(0, len(found), batches.size()):
            with transaction.atomic():
                enrol_coming(
                    automation,
                    enrolment_store.lock(found[start : start + batches.size()]),
                    after,
                    now,
                )
            batches.let_others_write()
        if should_stop():
            return False
    return True


def enrol_coming(
    automation: Automation, ids: Collection[int], after: datetime | None, now: datetime
) -> None:
    """Enrols these locked subscribers, if their start is after `after` and a few hours off at most.

    Without `after`, their start may have passed, until both its day and their date are over.
    """
    starts = {}
    for pk, (own, zone) in read(automation, ids).items():
        for occasion in _occasions(automation, own, (after or now).year):
            if (at := start_of(automation, occasion, zone)) > now + _LOOK_AHEAD:
                continue
            over_at = max(deadline(at, zone), waits.at(occasion + _DAY, time(), zone))
            if (after < at) if after else (now < over_at):
                starts[pk] = Start(occasion.isoformat(), at)
    earlier = automation.enrolments.filter(subscriber__in=starts)
    for pk, had in earlier.values_list("subscriber", "occasion"):
        if pk in starts and _is_same(automation, had, date.fromisoformat(starts[pk].occasion)):
            del starts[pk]
    enrolment_store.enrol_at(automation, starts)


def read(automation: Automation, ids: Collection[int]) -> dict[int, Person]:
    found: dict[int, Person] = {}
    if automation.attribute:  # which may have been renamed since the caller read it
        automation.refresh_from_db(fields=["attribute"])
    rows = Subscriber.objects.filter(pk__in=ids)
    for pk, zone_name, attributes, joined_at, joined_by in rows.values_list(
        "pk", "time_zone", "attributes", "joined_at", "joined_by"
    ):
        zone, own = ZoneInfo(zone_name or automation.bot.time_zone), None
        if automation.attribute:
            own = _as_date(str(attributes.get(automation.attribute, "")))
        # A list may have no join dates, and its people must not be greeted as new.
        elif joined_by and (automation.yearly or joined_by != Route.IMPORT):
            own = joined_at.astimezone(zone).date()
        found[pk] = (own, zone)
    return found


def unreadable(automation: Automation) -> Unreadable:
    """The active subscribers who cannot enter, because its attribute holds no date for them."""
    people, examples = 0, dict[int, str]()
    if automation.attribute:
        active = automation.bot.subscribers.filter(Status.ACTIVE.condition)
        texts = active.values(text=value_queries.attribute(automation.attribute))
        groups = texts.annotate(count=Count("*"), newest=Max("pk")).order_by("-newest")
        for text, count, newest in groups.values_list("text", "count", "newest").iterator():
            if text and not _as_date(text):
                people += count
                if len(examples) < _EXAMPLES:
                    examples[newest] = text
    return Unreadable(people, examples)


def start_of(automation: Automation, occasion: date, zone: ZoneInfo) -> datetime:
    return waits.at(occasion + automation.days * _DAY, time(automation.hour), zone)


def deadline(due_at: datetime, zone: ZoneInfo) -> datetime:
    """The time from which a message about a date is too late."""
    return max(waits.end_of_day(due_at, zone), due_at + _LEAST_GRACE)


def follow(automation: Automation, enrolments: list[Enrolment], now: datetime) -> list[Enrolment]:
    """Moves or ends those whose date has changed. Returns the ones that go on."""
    people = read(automation, [enrolment.subscriber_id for enrolment in enrolments])
    going_on: list[Enrolment] = []
    not_begun: list[Enrolment] = []
    over: list[Enrolment] = []
    for enrolment in enrolments:
        own, zone = people[enrolment.subscriber_id]
        occasion = date.fromisoformat(enrolment.occasion)
        has_begun = enrolment.started_at <= now
        theirs = _occasions(automation, own, enrolment.started_at.year)
        if any(_is_same(automation, enrolment.occasion, each) for each in theirs):
            is_on_time = has_begun or enrolment.started_at == start_of(automation, occasion, zone)
            (going_on if is_on_time else not_begun).append(enrolment)
        elif not has_begun:
            not_begun.append(enrolment)
        elif own and _can_move(enrolment, automation, own, zone, now):
            enrolment.since += own - occasion
            enrolment.occasion = own.isoformat()
            step_messages.shift(enrolment, own - occasion)
            going_on.append(enrolment)
        else:
            over.append(enrolment)
    if not_begun or over:
        Enrolment.objects.filter(pk__in=[enrolment.pk for enrolment in not_begun]).delete()
        ended = Enrolment.objects.filter(pk__in=[enrolment.pk for enrolment in over])
        enrolment_store.end(ended, Enrolment.Ending.DATE)
        # A new zone can have put their hour in the past, and it is then still their day.
        enrol_coming(automation, [each.subscriber_id for each in not_begun], now - _DAY, now)
        enrol_coming(automation, [each.subscriber_id for each in over], None, now)
    return going_on


def _is_same(automation: Automation, occasion: str, other: date) -> bool:
    """The day on which they joined can be two days off in another zone."""
    return abs(date.fromisoformat(occasion) - other) <= (0 if automation.attribute else 2) * _DAY


def _can_move(
    enrolment: Enrolment, automation: Automation, own: date, zone: ZoneInfo, now: datetime
) -> bool:
    """If it would start later for the new date, it does that afresh instead."""
    if automation.yearly or start_of(automation, own, zone) > now:
        return False
    same = automation.enrolments.filter(subscriber=enrolment.subscriber_id)
    return not same.filter(occasion=own.isoformat()).exists()


def _occasions(automation: Automation, own: date | None, year: int) -> Iterator[date]:
    """The date itself, or its anniversaries that can start something in or around that year."""
    if not own:
        return
    if not automation.yearly:
        yield own
        return
    middle = year - round(automation.days / 365)
    # The day on which they joined is no anniversary yet.
    first = own.year if automation.attribute else own.year + 1
    for each in range(max(middle - 1, first), middle + 2):
        yield date(each, own.month, min(own.day, calendar.monthrange(each, own.month)[1]))


def _as_date(text: str) -> date | None:
    try:
        return date.fromisoformat(values.day(text) or "")
    except ValueError:  # none at all, or 31 February
        return None


def _may_start(automation: Automation, after: datetime, until: datetime) -> Q:
    """A condition that lets a few too many through, so that it need know nothing of zones."""
    first = after.date() - (automation.days + 2) * _DAY
    days = [first + n * _DAY for n in range((until - after).days + 6)]
    if not automation.attribute:
        if not automation.yearly:
            return HAS_JOINED & Q(joined_at__date__range=(days[0], days[-1]))
        leap_day = Q(joined_at__month=2, joined_at__day=29)
        each = (Q(joined_at__month=day.month, joined_at__day=day.day) for day in days)
        return HAS_JOINED & Q(leap_day, *each, _connector=Q.OR)
    own = value_queries.day(value_queries.attribute(automation.attribute))
    if not automation.yearly:
        return Q(In(own, [day.isoformat() for day in days]))
    return Q(In(Substr(own, len("YYYY-") + 1), ["02-29", *(f"{day:%m-%d}" for day in days)]))
