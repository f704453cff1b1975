"""What became of direct messages: one by one, and all of a campaign's together."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, Sum
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from broadcasts.botapi.json_types import Json
from broadcasts.models import Campaign, Click, Delivery, DirectMessage, Reason, Run
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.reporting import advice, clicks, confidentiality
from broadcasts.reporting.charts import Chart, Colour, Series
from broadcasts.reporting.summary import Group, count_open
from broadcasts.sending import progress
from broadcasts.team.actors import Actor
from subscribers import clock, prepared
from subscribers.models import Bot

_State = Delivery.State
_DAYS_SHOWN = 60
_MOST_FOUND = 1000
_SHOWN = ("state", "reason", "detail", "message_ids")  # of a delivery
_COLOURS: dict[Delivery.State, Colour] = {
    _State.SENT: "green",
    _State.FAILED: "red",
    _State.SKIPPED: "amber",
    _State.UNKNOWN: "violet",
}


def as_json(message_ids: Collection[int], reader: Actor | None = None) -> dict[int, Json]:
    """Each message by its id, as the API gives it to `reader`, and webhooks to anyone."""
    found = {}
    for row in _messages(message_ids):
        found[row["pk"]] = {
            "id": row["pk"],
            "key": row["key"],
            "campaign_id": row["run__campaign"],
            "run_id": row["run"],
            "chat_id": row["chat_id"],
            "external_id": row["external_id"],
            "created_at": row["created_at"].isoformat(),
            "state": row["last_state"],
            "reason": row["last_reason"],
            "detail": "",
            "at": None,
            "message_ids": None,
        }
    for message_id, run_id, at, theirs, *values in _deliveries(message_ids):
        message = found[message_id]
        message["external_id"] = message["external_id"] or theirs
        if run_id == message["run_id"]:  # and not a correction of it
            message.update(zip(_SHOWN, values, strict=True), at=at and at.isoformat())
    if not (with_detail := [message for message in found.values() if message["detail"]]):
        return found
    runs = Run.objects.select_related("version", "campaign").in_bulk(
        {message["run_id"] for message in with_detail}
    )
    for message in with_detail:
        if confidentiality.is_hidden(runs[message["run_id"]], reader):
            message["detail"] = confidentiality.harmless_detail(
                message["reason"], message["detail"]
            )
    return found


@prepared.select
def _messages(ids: Collection[int]) -> QuerySet[DirectMessage, Json]:
    own = ("pk", "key", "chat_id", "external_id", "created_at", "last_state", "last_reason")
    return DirectMessage.objects.filter(pk__in=ids).values(*own, "run", "run__campaign")


@prepared.select
def _deliveries(message_ids: Collection[int]) -> QuerySet[Delivery, tuple[Any, ...]]:
    deliveries = Delivery.objects.filter(IS_DIRECT, direct__in=message_ids)
    return deliveries.values_list("direct", "run", "at", "subscriber__external_id", *_SHOWN)


def named_by(text: str, bots: Collection[Bot]) -> Q:
    """The deliveries of the message with this key, or of those that were addressed to this id."""
    wanted = Q(key_digest=DirectMessage.digest_of(text)) | Q(external_id=text)
    if text.removeprefix("-").isdecimal() and len(text) < 18:
        wanted |= Q(chat_id=int(text))
    messages = DirectMessage.objects.filter(wanted, bot__in=bots).order_by("-pk")
    ids = list(messages.values_list("pk", flat=True)[:_MOST_FOUND])
    return IS_DIRECT & Q(direct__in=ids) if ids else Q()


class LinkClicks(NamedTuple):
    address: str
    total: int
    people: int


@dataclass
class Day:
    day: date
    runs: list[Run] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def open(self) -> int:
        return count_open(self.counts)


class Report:
    """Added up from the totals of the campaign's rolling runs."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        rolling = campaign.runs.rolling().defer("timeline").prefetch_related("children", "bot")
        self.runs = list(rolling.order_by("-pk"))
        self._totals = {run: progress.totals(run) for run in self.runs}
        every = [total for totals in self._totals.values() for total in totals]
        self.counts = progress.by_state(every)
        self.total = self.counts.total()
        self.open = count_open(self.counts)
        self._by_reason: Counter[tuple[str, str]] = Counter()
        for state, reason, count in every:
            self._by_reason[state, reason] += count

    @property
    def groups(self) -> list[Group]:
        return [
            Group(_State(state), Reason(reason), count, self._advice(state, Reason(reason), count))
            for (state, reason), count in self._by_reason.most_common()
            if reason
        ]

    def _advice(self, state: str, reason: Reason, count: int) -> str:
        if state != _State.PENDING:
            return reason.advice
        skips: Counter[Reason] = Counter()
        for run, totals in self._totals.items():
            for own in (total for total in totals if total[:2] == (state, reason)):
                waiting = progress.waiting(run, clock.now()).filter(reason=reason)
                skips += advice.coming_skips(run, waiting, own.deliveries)
        return advice.for_waiting(reason, count, skips)

    @cached_property
    def days(self) -> list[Day]:
        """The latest on which there were any."""
        days: dict[date, Day] = {}
        for run, totals in self._totals.items():
            day = days.setdefault(run.day, Day(run.day))
            day.runs.insert(0, run)
            day.counts.update(progress.by_state(totals))
        return list(days.values())[:_DAYS_SHOWN]

    @cached_property
    def chart(self) -> Chart | None:
        """None while there is only one day."""
        if len(self.days) < 2:
            return None
        counts, last = {day.day: day.counts for day in self.days}, max(d.day for d in self.days)
        length = min(_DAYS_SHOWN, (last - min(counts)).days + 1)
        days = [last - timedelta(days=ago) for ago in reversed(range(length))]
        series = [
            Series(
                str(state.label), [counts.get(d, Counter())[state] for d in days], colour, "bars"
            )
            for state, colour in _COLOURS.items()
        ]
        return Chart(_("Day by day"), _("Day"), list(map(date_format, days)), series)

    @property
    def stopped(self) -> list[Run]:
        """The runs that the sender has paused."""
        return [run for run in self.runs if run.state == Run.State.PAUSED]

    @property
    def recalled(self) -> int:
        return sum(run.recalled for run in self.runs)

    @property
    def unsubscribes(self) -> int:
        return sum(run.unsubscribes for run in self.runs)

    @property
    def blocks(self) -> int:
        return sum(run.blocks for run in self.runs)

    @cached_property
    def links(self) -> list[LinkClicks]:
        clicked = Click.objects.filter(link__run__in=self.campaign.runs.rolling())
        counted = clicked.values_list("link__address").annotate(
            total=Sum("count"), people=clicks.count_people()
        )
        return [LinkClicks(*row) for row in counted.order_by("-total", "link__address")]

    def as_json(self) -> Json:
        return {
            "paused": self.campaign.direct_paused or bool(self.stopped),
            "total": self.total,
            **self.counts,
            "reasons": [
                {"state": group.state, "reason": group.reason, "count": group.count}
                for group in self.groups
            ],
            "days": [
                {"day": day.day, "run_ids": [run.pk for run in day.runs], **day.counts}
                for day in self.days
            ],
        }
