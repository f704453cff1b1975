"""What sending a version now would do, for the confirmation page."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, F, QuerySet

from broadcasts import runs
from broadcasts.botapi import limits
from broadcasts.composing import sampling
from broadcasts.composing.message import Message
from broadcasts.models import Run, Version
from broadcasts.sending import pace, timing
from subscribers import clock, selection
from subscribers.models import Bot, Subscriber

_CAP_SAMPLE = 5000


@dataclass
class Forecast:
    recipients: int
    duration: timedelta
    warnings: list[str]
    most_stars: Decimal = Decimal(0)
    capped: int = 0
    waiting: int = 0
    waiting_until: datetime | None = None
    expires_at: datetime | None = None
    expiring: int = 0
    sharing_with: list[Run] = field(default_factory=list)

    @property
    def is_capped_estimated(self) -> bool:
        return self.recipients >= _CAP_SAMPLE


def of(version: Version) -> Forecast:
    bot, message, now = version.campaign.bot, Message.of(version), clock.now()
    paid, urgent = version.rules["paid"], version.rules["urgent"]
    recipients = selection.recipients(bot.pk, version.audience)
    by_due: Counter[datetime] = Counter()
    for zone, count in recipients.values_list("time_zone").annotate(Count("pk")).order_by():
        by_due[timing.earliest(Run(bot=bot, urgent=urgent), zone, now).at] += count
    total, per_second = by_due.total(), pace.recipients_per_second(bot, message, paid)

    forecast = Forecast(
        total,
        timedelta(seconds=total / per_second),
        sampling.warnings(message, recipients),
        capped=0 if urgent else _capped(bot, recipients, total, now),
        expires_at=runs.expiry(version, now),
        sharing_with=list(bot.runs.filter(ended_at=None, state=Run.State.SENDING)[:5]),
    )
    if paid:
        forecast.most_stars = total * max(1, len(message.media)) * limits.STARS_PER_MESSAGE
    if warning := pace.warning_about_rate(bot):
        forecast.warnings.append(warning)
    if end := forecast.expires_at:
        in_time = sum(count for due, count in by_due.items() if due < end)
        forecast.expiring = total - min(in_time, int((end - now).total_seconds() * per_second))
    waits = {due: n for due, n in by_due.items() if due > now and not (end and due >= end)}
    forecast.waiting, forecast.waiting_until = sum(waits.values()), max(waits, default=None)
    return forecast


def _capped(bot: Bot, recipients: QuerySet[Subscriber], total: int, now: datetime) -> int:
    """Of a large audience only every so many are looked at, since each has a history to read."""
    if not timing.caps(bot):
        return 0
    spaced = recipients.alias(turn=F("pk") % (total // _CAP_SAMPLE + 1)).filter(turn=0)
    sample = list(spaced.values_list("pk", flat=True)[: 2 * _CAP_SAMPLE])
    reached, _undecided = timing.at_cap(Run(bot=bot), sample, now)
    return round(total * len(reached) / max(1, len(sample)))
