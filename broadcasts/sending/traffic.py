"""What a bot has in flight and in line, so that a chat gets one message at a time, in order."""

import math
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Min, Q, QuerySet

from broadcasts.models import Delivery, Reply, Run
from broadcasts.models.delivery import IS_DIRECT, IS_MID_POST
from broadcasts.sending import policy
from subscribers import prepared

_State = Delivery.State
_MOST_READ = 5000  # several times what a bot can have in flight


class OpenRun(NamedTuple):
    pk: int
    mode: str
    recipients: int
    campaign_id: int


def open_runs(bot_id: int) -> list[OpenRun]:
    return [OpenRun(*row) for row in _open_runs(bot_id)]


@prepared.select
def _open_runs(bot_id: int) -> QuerySet[Run, tuple[int, str, int, int]]:
    return Run.objects.filter(bot=bot_id, ended_at=None).values_list(*OpenRun._fields)


@prepared.select
def _claimed(run_ids: list[int]) -> QuerySet[Delivery, tuple[int, int | None]]:
    # The order and the limit make PostgreSQL walk the index. It then marks the entries of rows
    # that have since been sent, and the next tick need not visit those.
    claimed = Delivery.objects.filter(run__in=run_ids, state=_State.SENDING)
    return claimed.order_by("run", "due_at").values_list("run", "chat_id")[:_MOST_READ]


@prepared.select
def _chats_with_reply_in_flight(bot_id: int) -> QuerySet[Reply, int]:
    return Reply.objects.filter(bot=bot_id, claim__isnull=False).values_list("chat_id", flat=True)


class Traffic:
    """A bot's traffic as it stands in one tick, with its pace row locked."""

    def __init__(self, bot_id: int) -> None:
        self._open_runs = open_runs(bot_id)
        self._run_ids = [run.pk for run in self._open_runs]
        # By campaign, a run that had to let an earlier one go first. Later ones need not try.
        self._held_up: dict[int, int] = {}
        rows = _claimed(self._run_ids)
        self.in_flight = Counter(run_id for run_id, _chat_id in rows)
        self.busy_chats = {chat_id for _run_id, chat_id in rows}
        self.busy_chats.update(_chats_with_reply_in_flight(bot_id))

    @cached_property
    def mid_post(self) -> set[int]:
        """The chats that wait for the next part of a post, which no other run's should split."""
        if len(self._run_ids) < 2:
            return set()
        going = Run.objects.filter(Run.MAY_SEND, pk__in=self._run_ids, kind=Run.Kind.SEND)
        waiting = Delivery.objects.filter(IS_MID_POST, run__in=going).order_by("run", "due_at")
        return set(filter(None, waiting.values_list("chat_id", flat=True)[:_MOST_READ]))

    def note_claimed(self, run: Run, chat_ids: Collection[int]) -> None:
        self.in_flight[run.pk] += len(chat_ids)
        self.busy_chats.update(chat_ids)

    def follows_another(self, run: Run) -> bool:
        """Whether it is a broadcast, and an earlier one of its campaign may still be going."""
        if run.is_rolling or run.kind != Run.Kind.SEND:
            return False
        same = (other for other in self._open_runs if other.campaign_id == run.campaign_id)
        return any(other.pk < run.pk and not other.mode for other in same)

    def note_held_up(self, run: Run) -> None:
        self._held_up[run.campaign_id] = run.pk

    def is_held_up(self, run: Run) -> bool:
        return self._held_up.get(run.campaign_id, math.inf) <= run.pk and self.follows_another(run)

    def first_in_line(
        self, run: Run, subscriber_ids: Collection[int], now: datetime
    ) -> dict[int, int]:
        """Each subscriber's earliest direct message that is due with this run's priority.

        One that was put off for a moment has no reason, and keeps its place.
        """
        # No condition on the run, or PostgreSQL might read all of its pending rows instead.
        waiting = Delivery.objects.filter(
            IS_DIRECT,
            Q(reason="") | Q(due_at__lte=now),
            state=_State.PENDING,
            subscriber__in=subscriber_ids,
        )
        rows = list(waiting.values_list("subscriber", "run").annotate(Min("direct")).order_by())
        rivals = {run.pk} | self._like(run, {run_id for _person, run_id, _first in rows} - {run.pk})
        first: dict[int, int] = {}
        for subscriber_id, run_id, direct_id in rows:
            if run_id in rivals:
                first[subscriber_id] = min(direct_id, first.get(subscriber_id, direct_id))
        return first

    def _like(self, run: Run, run_ids: set[int]) -> set[int]:
        """The rolling runs of the same priority among these. A paused one holds nothing up."""
        others = Run.objects.rolling().filter(Run.MAY_SEND, pk__in=run_ids)
        priority = policy.of(run).priority
        return {
            other.pk
            for other in others.only("kind", "mode", "urgent")
            if policy.of(other).priority == priority
        }
