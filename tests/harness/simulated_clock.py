"""A bot's own pace against a model of Telegram, on a clock that takes no time.

The ticks and the dispatcher are modelled. The slots and what each response does are the product's.
"""

import heapq
import random
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Pace
from broadcasts.sending import pace as pacing
from broadcasts.sending import responses
from broadcasts.sending.outgoing import Outgoing, Result
from subscribers.models import Bot

START = datetime(2030, 1, 1, tzinfo=UTC)
_LEAD = 0.02
_TICK, _LEAVE, _ARRIVE, _ANSWER = range(4)


@dataclass
class Model:
    """How Telegram answers."""

    limit: float = 0  # by default, the bot's rate
    limit_until: float = 1e9
    burst: float = 0.25  # seconds; with 0, it counts the messages of the last second instead
    wait: int = 1
    limit_holds: bool = True  # whether it refuses all requests during the wait
    stray_every: int = 0
    stray_chance: float = 0
    strays: tuple = ()  # the numbers of requests
    stray_holds: bool = False
    latency: float = 0.05
    jitter: float = 0


class Trial:
    def __init__(self, rate, people, seed=0, **model):
        self.model, self._random, self._rate = Model(**model), random.Random(seed), rate
        self.pace = Pace(bot=Bot(rate=rate, paid=rate > 30))
        self.accepted, self.refused, self.most_open = [], 0, 0
        self._used_until = self._held_until = self._halted_until = 0
        self._last_second, self._events, self._results, self._order = deque(), [], [], count()
        self._waiting, self._open = people, 0
        self._add(0, _TICK)
        steps = (self._tick, self._leave, self._arrive, self._answer)
        while len(self.accepted) < people:
            at, _order, step, details = heapq.heappop(self._events)
            steps[step](at, *details)

    @property
    def rate(self):
        return (len(self.accepted) - 1) / (self.accepted[-1] - self.accepted[0])

    @property
    def share_refused(self):
        return self.refused / (self.refused + len(self.accepted))

    def _add(self, at, step, *details):
        heapq.heappush(self._events, (at, next(self._order), step, details))

    def _tick(self, at):
        pace, now = self.pace, START + timedelta(seconds=at)
        period = 0.2 if self._rate >= 1000 else 0.1
        for result, came_at in self._results:
            result.age = at - came_at
            if result.outcome:
                responses.note_for_outages(pace, result, result.outcome, now)
            responses.note(pace, result, START, now)
            self._waiting += not (result.outcome and result.outcome.accepted)
        self._open -= len(self._results)
        self._results = []
        if not pacing.is_held(pace, now):
            slots = pacing.Slots(pace, pace.bot.paid, now, _LEAD, period)
            room = min(slots.room(1, pace.bot.paid), slots.most_open - self._open, self._waiting)
            for _ in range(room):
                slot = (slots.take(1, pace.bot.paid) - START).total_seconds()
                self._add(round(slot / 0.02) * 0.02, _LEAVE, Outgoing(None, 1, delivery_id=1))
                self._open, self._waiting = self._open + 1, self._waiting - 1
            self.most_open = max(self.most_open, self._open)
        self._add(at + period * self._random.uniform(1, 1.1), _TICK)

    def _leave(self, at, outgoing):
        if at <= self._halted_until:
            self._results.append((Result(outgoing), at))
            return
        seconds = self.model.latency + self.model.jitter * self._random.uniform(-1, 1)
        self._add(at + seconds / 2, _ARRIVE, Result(outgoing, seconds=seconds))

    def _arrive(self, at, result):
        if wait := self._wait_for(at):
            self.refused += 1
            result.outcome = Outcome(Verdict.THROTTLED, retry_after=wait)
        else:
            self.accepted.append(at)
            result.outcome = Outcome(Verdict.ACCEPTED)
        self._add(at + result.seconds / 2, _ANSWER, result)

    def _answer(self, at, result):
        if result.outcome.retry_after:
            self._halted_until = at + result.outcome.retry_after
        self._results.append((result, at))

    def _wait_for(self, at):
        model, number = self.model, len(self.accepted) + self.refused + 1
        if at < self._held_until:
            return int(self._held_until - at) + 1
        is_regular = model.stray_every and number % model.stray_every == 0
        if is_regular or number in model.strays or self._random.random() < model.stray_chance:
            holds = model.stray_holds
        elif self._is_within_limit(at):
            return 0
        else:
            holds = model.limit_holds
        self._held_until = at + model.wait if holds else 0
        return model.wait

    def _is_within_limit(self, at):
        limit = (at < self.model.limit_until and self.model.limit) or self._rate
        if self.model.burst:
            if self._used_until - at > self.model.burst:
                return False
            self._used_until = max(self._used_until, at) + 1 / limit
            return True
        while self._last_second and self._last_second[0] <= at - 1:
            self._last_second.popleft()
        if len(self._last_second) >= limit:
            return False
        self._last_second.append(at)
        return True
