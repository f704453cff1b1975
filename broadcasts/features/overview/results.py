"""What came of the messages that went out in a period, up to today."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from operator import itemgetter
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Case, Exists, F, Min, OuterRef, Q, Sum, TextChoices, When
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from broadcasts.features.overview.periods import Period
from broadcasts.models import Button, Link, Run
from broadcasts.reporting import channels
from subscribers import money
from subscribers.models import Bot

MEASURES = {
    "clicked": _("Clicked"),
    "answered": _("Answered"),
    "goals": _("Reached the goal"),
    "unsubscribes": _("Unsubscribed"),
    "blocks": _("Blocked"),
}
_LINE = ("broadcast", "automation", "own_campaign")  # what tells one from the others
_line_of = itemgetter(*_LINE)


class Kind(TextChoices):
    RUN = "run", _("Broadcast")
    AUTOMATION = "automation", _("Automation")
    PROGRAM = "program", _("Sent by a program")


@dataclass(frozen=True)
class Share:
    count: int
    among: int  # those who were reached by a message for which it is measured

    @property
    def rate(self) -> float | None:
        return self.count / self.among if self.among else None


@dataclass(frozen=True)
class Value:
    amount: Decimal
    currency: str
    bot: Bot | None = None  # if it names no currency, and other bots have values too

    def __str__(self) -> str:
        words = money.in_words(self.amount, self.currency)
        return f"{words} ({self.bot})" if self.bot else words


@dataclass(frozen=True)
class Line:
    """A broadcast, an automation, or what programs sent of one campaign."""

    bot: Bot
    run_id: int | None
    automation_id: int | None
    campaign_id: int | None  # None for an automation
    name: str
    started_at: datetime  # in the bot's zone
    reached: int
    shares: dict[str, Share]  # by the keys of `MEASURES`
    value: Decimal
    members: int  # of the groups and channels that it went to, which `reached` leaves out
    is_inbox: bool  # staff's replies, which are sent as a program's messages are

    @property
    def kind(self) -> Kind:
        return Kind.RUN if self.run_id else Kind.AUTOMATION if self.automation_id else Kind.PROGRAM

    @property
    def kind_label(self) -> str:
        return str(_("Inbox") if self.is_inbox else self.kind.label)


@dataclass(frozen=True)
class Totals:
    reached: int
    shares: dict[str, Share]
    values: list[Value]  # one for each currency
    members: int

    @property
    def value_in_words(self) -> str:
        return ", ".join(map(str, self.values))


def lines(bots: Sequence[Bot], period: Period, is_summed: bool = False) -> list[Line]:
    """The latest come first. Summed, each bot has one line, which serves only for `totals`."""
    in_period, by_id = Q(pk__in=[]), {bot.pk: bot for bot in bots}
    for bot in bots:
        start, end = period.moments(bot.time_zone)
        in_period |= Q(bot=bot, started_at__gte=start, started_at__lt=end)
    runs = Run.objects.filter(in_period, kind=Run.Kind.SEND)
    telling_apart = {
        "broadcast": Case(When(mode="", then="pk")),
        "automation": F("step__automation"),
        "own_campaign": Case(When(step=None, then="campaign")),
        "name": Coalesce("step__automation__name", "campaign__name"),
        "is_inbox": F("campaign__built_in"),
    }
    groups: Any = runs.values(
        "bot", **dict.fromkeys(telling_apart, F("bot")) if is_summed else telling_apart
    )
    has_goal = Q(campaign__goal_event__gt="") | Q(step__automation__goal_event__gt="")
    asking = Button.objects.filter(part__campaign=OuterRef("campaign"), kind__in=Button.ASKING)
    measured = {
        "clicked": Q(Exists(Link.objects.filter(run=OuterRef("pk")))),
        "answered": Q(Exists(asking)) | Q(responses__answered__gt=0),
        "goals": has_goal | Q(responses__goals__gt=0),
    }
    paths = {name: f"responses__{name}" if name in measured else name for name in MEASURES}
    rows = groups.annotate(
        first=Min("started_at"),
        reached=Sum("sent"),
        value=Sum("responses__value", default=0),
        **{f"{name}_count": Sum(path, default=0) for name, path in paths.items()},
        **{f"{name}_among": Sum("sent", filter=measured.get(name), default=0) for name in MEASURES},
    )
    chats: Counter[tuple[object, ...]] = Counter()
    members: Counter[tuple[object, ...]] = Counter()
    if reach := channels.reach(runs, list(by_id)):
        for row in groups.values("pk", *_LINE):
            if found := reach.get(row["pk"]):
                chats[_line_of(row)] += found.chats
                members[_line_of(row)] += found.members
    return [
        Line(
            by_id[row["bot"]],
            row["broadcast"],
            row["automation"],
            row["own_campaign"],
            row["name"],
            row["first"].astimezone(ZoneInfo(by_id[row["bot"]].time_zone)),
            max(0, row["reached"] - chats[_line_of(row)]),
            _shares(row),
            row["value"],
            members[_line_of(row)],
            row["is_inbox"],
        )
        for row in rows.order_by("-first", "-broadcast")
    ]


def _shares(row: Mapping[str, Any]) -> dict[str, Share]:
    return {name: Share(row[f"{name}_count"], row[f"{name}_among"]) for name in MEASURES}


def totals(found: Sequence[Line]) -> Totals:
    shares = {
        name: Share(
            sum(line.shares[name].count for line in found),
            sum(line.shares[name].among for line in found),
        )
        for name in MEASURES
    }
    members = sum(line.members for line in found)
    return Totals(sum(line.reached for line in found), shares, _values(found), members)


def _values(found: Sequence[Line]) -> list[Value]:
    """Bots that name no currency may have different ones, so each has a sum of its own."""
    sums: dict[tuple[str, Bot | None], Decimal] = defaultdict(Decimal)
    for line in found:
        if line.value:
            sums[line.bot.currency, None if line.bot.currency else line.bot] += line.value
    values = [Value(n, code, bot if len(sums) > 1 else None) for (code, bot), n in sums.items()]
    return sorted(values, key=lambda value: (value.currency, str(value.bot)))
