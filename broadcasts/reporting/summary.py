"""A run's figures, which always add up to its audience."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from django.db.models import Count

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.models import Delivery, Reason, Run
from broadcasts.reporting import advice, run_status
from broadcasts.sending import progress
from subscribers import clock

_State = Delivery.State


@dataclass(frozen=True)
class Group:
    state: Delivery.State
    reason: Reason
    count: int
    advice: str
    first_due: datetime | None = None
    last_due: datetime | None = None
    stops: tuple[tuple[int, int], ...] = ()  # a message's number, and how many ended there


def count_open(counts: Counter[str]) -> int:
    return sum(counts[state] for state in Delivery.OPEN)


class Summary:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._totals = progress.totals(run)
        self.counts = progress.by_state(self._totals)
        self.total = self.counts.total()
        self.open = count_open(self.counts)

    @property
    def percent_done(self) -> int:
        if self.total:
            return 100 * (self.total - self.open) // self.total
        return 100 if self.run.planned else 0

    @cached_property
    def groups(self) -> list[Group]:
        largest_first = sorted(self._totals, key=lambda total: -total.deliveries)
        return [self._group(*total) for total in largest_first if total.reason]

    @property
    def most_stars(self) -> Decimal:
        """Telegram lets the first 30 in each second go free, so the real cost is a little less."""
        return self.run.paid_messages * limits.STARS_PER_MESSAGE

    def as_json(self) -> Json:
        run, waits_until = self.run, run_status.waits_until(self.run)
        return {
            "id": run.pk,
            "bot": run.bot.username,
            "campaign": run.campaign.name,
            "kind": run.kind,
            "state": run.state,
            "pause_reason": run.pause_reason,
            "started_at": run.started_at.isoformat(),
            "ended_at": run.ended_at and run.ended_at.isoformat(),
            "planned": run.planned,
            "total": self.total,
            **self.counts,
            "recalled": run.recalled,
            "waits_until": waits_until and waits_until.isoformat(),
            "winner": run.winner,
            "reasons": [
                {"state": state, "reason": reason, "count": count}
                for state, reason, count in self._totals
                if reason
            ],
        }

    def _group(self, state: str, reason: str, count: int) -> Group:
        why = Reason(reason)
        if state != _State.PENDING:
            words = advice.for_reason(why, is_amendment=bool(self.run.parent_id))
            return Group(_State(state), why, count, words, stops=self._stops(state, reason))
        waiting = progress.waiting(self.run, clock.now()).filter(reason=reason)
        words = advice.for_waiting(why, count, advice.coming_skips(self.run, waiting, count))
        if why == Reason.WINNER:
            return Group(_State.PENDING, why, count, words)
        due = waiting.order_by("due_at").values_list("due_at", flat=True)
        return Group(_State.PENDING, why, count, words, due.first(), due.last())

    def _stops(self, state: str, reason: str) -> tuple[tuple[int, int], ...]:
        if self.run.parent_id or not self.run.has_parts:
            return ()
        rows = self.run.deliveries.filter(state=state, reason=reason)
        if state == _State.SKIPPED:  # most of whom never began
            rows = rows.filter(part__gt=0)
        counted = rows.values_list("part").annotate(Count("pk")).order_by("part")
        return tuple((part + 1, count) for part, count in counted)
