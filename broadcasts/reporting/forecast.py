"""What sending a version would do, for the confirmation page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from broadcasts import registry
from broadcasts.botapi import limits
from broadcasts.campaigns import runs
from broadcasts.composing import audience_samples
from broadcasts.composing.message import Message
from broadcasts.lists import checks as list_checks
from broadcasts.lists.accounting import Account
from broadcasts.models import Holdout, Run, Version
from broadcasts.models.delivery import Rank
from broadcasts.reporting import channels, run_status, simulation
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import control_groups, large_albums, lifecycle, pace, passes, policy, timing
from subscribers import clock, segments, selection
from subscribers.models import Bot, Subscriber

_CAP_SAMPLE = 5000
_MOST_NAMED = 5


@dataclass
class Forecast:
    """`at_once`, `waiting`, `held`, `control`, `capped` and `expiring` add up to `recipients`."""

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
    at_once: int = 0
    # Among the recipients. Each stands for all who read there.
    groups: int = 0
    channels: int = 0
    members: int = 0  # of both
    held: int = 0  # for the winner of an A/B test
    control: int = 0
    # Those whom staff put first, with the groups and channels that go before them.
    first: int = 0
    # By when they will have it, and everyone. None if it expires sooner, or reaches none of them.
    first_by: datetime | None = None
    everyone_by: datetime | None = None
    account: Account | None = None  # of its list
    rows_address: str = ""

    @property
    def subscribers(self) -> int:
        return self.recipients - self.groups - self.channels

    @property
    def is_capped_estimated(self) -> bool:
        return self.recipients >= _CAP_SAMPLE


def of(version: Version, later: datetime | None = None, local_time: str = "") -> Forecast:
    run, message = runs.unsaved(version, later or clock.now(), local_time), Message.of(version)
    recipients = list_checks.recipients(version)
    everyone = selection.people_by_zone(recipients)
    people = _without_control(everyone, control_groups.holdout_for(run))
    capped = _capped(run, recipients, people)
    # A zone stays in with nobody left, since the run waits for their turn before it skips them.
    to_send = {zone: count - capped[zone] for zone, count in people.items()}
    first = selection.people_by_zone(_going_first(run, recipients))
    expected = simulation.of(run, to_send, first)
    forecast = Forecast(
        sum(everyone.values()),
        expected.end - run.started_at,
        audience_samples.warnings(message, recipients),
        at_once=expected.at_once,
        waiting=expected.waiting,
        held=expected.held,
        control=sum(everyone.values()) - sum(people.values()),
        waiting_until=expected.waiting_until,
        capped=capped.total(),
        expiring=expected.expiring,
        expires_at=run.expires_at,
        sharing_with=[] if later else _sending_before(expected.end, run.bot),
    )
    forecast.groups, forecast.channels = selection.groups_and_channels(recipients)
    forecast.members = channels.members_of(recipients)
    forecast.warnings += channels.left_out(version, clock.now())
    forecast.first = sum(first.values())
    forecast.first_by = None if expected.first_expiring else expected.first_end
    forecast.everyone_by = expected.end if any(to_send.values()) and not expected.expiring else None
    forecast.warnings += _about_expiry(expected)
    forecast.warnings += large_albums.warnings(run.bot, message)
    forecast.warnings += segments.warnings(run.bot, selection.conditions_in(version.audience))
    if run.paid:
        messages = sum(people.values()) * max(sum(m.size for m in post) for post in message.posts)
        forecast.most_stars = messages * limits.STARS_PER_MESSAGE
    if account := list_checks.account_of(version):
        forecast.account = account
        forecast.rows_address = address(run.campaign, "list_rows", **list_checks.naming(version))
        forecast.warnings += list_checks.warnings(account.listed, message)
    for warn in registry.added().forecast_warnings:
        forecast.warnings += warn(version, forecast.at_once + forecast.waiting)
    if warning := pace.warning_about_rate(run.bot):
        forecast.warnings.append(warning)
    return forecast


def _going_first(run: Run, recipients: QuerySet[Subscriber]) -> QuerySet[Subscriber]:
    if "first" not in run.version.rules:
        return recipients.none()
    return recipients.filter(passes.condition(run, Rank.GROUPS) | passes.condition(run, Rank.FIRST))


def _about_expiry(expected: simulation.Course) -> Iterator[str]:
    if count := expected.first_expiring:
        yield _("It expires before %s of those who go first have it.") % intcomma(count)
    if count := expected.expiring:
        yield (
            ngettext(
                "It expires before everyone has it: about %s recipient will miss it.",
                "It expires before everyone has it: about %s recipients will miss it.",
                count,
            )
            % intcomma(count)
        )


def _without_control(people: dict[str, int], holdout: Holdout | None) -> dict[str, int]:
    """How many of each zone are left. Each takes its share of the rest, so none is rounded away."""
    if not holdout:
        return people
    total, left = sum(people.values()), {}
    to_hold = round((total - holdout["chats"]) * holdout["share"] / 100)
    for zone, count in people.items():
        held = round(to_hold * count / total)
        left[zone], to_hold, total = count - held, to_hold - held, total - count
    return left


def _sending_before(end: datetime, bot: Bot) -> list[Run]:
    """A run that waits until later takes none of the rate."""
    others = run_status.for_list(
        bot.runs.broadcasts().filter(ended_at=None, state=Run.State.SENDING)
    )
    return [run for run in others[:_MOST_NAMED] if (run_status.waits_until(run) or end) <= end]


def _capped(run: Run, recipients: QuerySet[Subscriber], people: dict[str, int]) -> Counter[str]:
    """Counts capped people by zone, as judged at their turn, which quiet hours can put off.

    Of a large audience only every so many are looked at, since each has a history to read.
    """
    if not policy.of(run).is_considerate or not timing.caps(run.bot):
        return Counter()
    turns = {zone: timing.earliest(run, zone, run.started_at).at for zone in people}
    zones = [zone for zone, turn in turns.items() if not lifecycle.is_expired(run, turn)]
    step = sum(people.values()) // _CAP_SAMPLE + 1
    spaced = recipients.alias(place=F("pk") % step).filter(place=0, time_zone__in=zones)
    sample = dict(spaced.values_list("pk", "time_zone")[: 2 * _CAP_SAMPLE])
    reached: Counter[str] = Counter()
    for turn in {turns[zone] for zone in sample.values()}:
        ids = [pk for pk, zone in sample.items() if turns[zone] == turn]
        at_cap, _undecided = timing.at_cap(run, ids, turn)
        reached.update(sample[pk] for pk in at_cap)

    seen, capped = Counter(sample.values()), Counter[str]()
    for zone in zones:
        # A small zone can slip through the sample, and is then taken to be like the rest.
        share = reached[zone] / seen[zone] if seen[zone] else reached.total() / max(1, len(sample))
        capped[zone] = round(people[zone] * share)
    return capped
