"""The send task: one leg of a relay that sends for a set of bots and then hands them on."""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from datetime import datetime
from functools import cache
from statistics import median_high

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F

from broadcasts.models import Delivery, Heartbeat, Pace, Run, RunTask, Sender, Version
from broadcasts.runtime import queues
from broadcasts.sending import claiming, lifecycle, senders
from broadcasts.sending import pace as pacing
from broadcasts.sending.courier import Courier
from broadcasts.sending.parcels import Parcel, Result
from broadcasts.sending.recording import Recording
from subscribers import clock
from subscribers.errors import Refusal

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.1
_TICK_SECONDS_PER_BOT = 0.035
LEG_SECONDS = 15
_HAND_OVER_SECONDS = 2
_RENEW_SECONDS = 0.5
_GIVE_UP_ON_DATABASE_SECONDS = 180


class Relay:
    def __init__(self, task_id: str, should_stop: Callable[[], bool]) -> None:
        self._task_id, self._should_stop = task_id, should_stop
        self._began = time.monotonic()
        self._renewed = 0.0
        self._weights: dict[int, int] = {}  # the bots for which this task may claim
        self._out: Counter[int] = Counter()  # per bot, parcels whose result is not recorded
        self._results: dict[int, list[Result]] = defaultdict(list)
        self._linked_runs: set[int] = set()
        self._next_due: dict[int, datetime] = {}  # per run that has work
        self._version = cache(lambda pk: Version.objects.get(pk=pk))
        self._claim_seconds = deque([0.01], maxlen=3)
        self._requests = 0

    def run(self) -> dict[str, object]:
        Heartbeat.beat("send")
        if self._should_stop() or not senders.unattended(clock.now()):
            senders.wake()
            return {"requests": 0, "runs": []}
        self._sender = Sender.objects.create(expires_at=clock.now() + senders.LEASE)
        with Courier() as self._courier:
            self._work()
        senders.wake()
        queues.publish(queues.SWEEP)
        return {"requests": self._requests, "runs": sorted(self._linked_runs)}

    @property
    def _period(self) -> float:
        # Much of a tick's cost is fixed, so a loaded task makes fewer and larger ones.
        is_full = sum(self._weights.values()) >= senders.CAPACITY
        return max(
            TICK_SECONDS * (1.5 if is_full else 1), _TICK_SECONDS_PER_BOT * len(self._weights)
        )

    @property
    def _lead(self) -> float:
        # Not the last claim's time: after one slow commit, that would leave a second gap as long.
        return min(0.5, median_high(self._claim_seconds))

    def _work(self) -> None:
        last_success = time.monotonic()
        while True:
            began = time.monotonic()
            try:
                self._step()
                if not self._weights and not self._out.total():
                    self._close()
                    return
                last_success = began
            except DatabaseError as error:
                # The results stay in hand, and the next step records them.
                if began - last_success > _GIVE_UP_ON_DATABASE_SECONDS:
                    raise
                logger.warning("A tick failed and will be repeated: %s", error)
                connection.close()
            time.sleep(max(0.01, began + self._period - time.monotonic()))

    def _step(self) -> None:
        age = time.monotonic() - self._began
        if self._should_stop() or age > LEG_SECONDS + _HAND_OVER_SECONDS:
            self._weights.clear()
        if not self._sender.retiring and (self._should_stop() or age > LEG_SECONDS):
            Sender.objects.filter(pk=self._sender.pk).update(retiring=True)
            self._sender.retiring = True
            senders.wake()
        if time.monotonic() - self._renewed > _RENEW_SECONDS:
            self._renew()
        for bot_id in {*self._weights, *(+self._out)}:
            for result in self._courier.collect():
                self._results[result.parcel.consignment.bot.pk].append(result)
            self._tick(bot_id)

    def _renew(self) -> None:
        asked_at, now = time.monotonic(), clock.now()
        if not self._sender.retiring:
            for bot_id, weight in senders.unattended(now).items():
                fits = sum(self._weights.values()) + weight <= senders.CAPACITY
                if fits and senders.adopt(self._sender, bot_id):
                    self._weights[bot_id] = weight
        due = senders.runs_due(now + senders.SHORT_WAIT).filter(bot__in=self._weights)
        self._next_due = dict(due.values_list("pk", "next_due"))
        row = Sender.objects.filter(pk=self._sender.pk)
        if row.update(expires_at=now + senders.LEASE, load=sum(self._weights.values())):
            self._courier.may_send_until = asked_at + senders.LEASE.total_seconds()
        else:
            self._sender.retiring = True
            self._weights.clear()
        self._renewed = asked_at

    def _tick(self, bot_id: int) -> None:
        """Record, claim and commit, and only then send."""
        results, is_mine = self._results[bot_id], False
        batch: list[Parcel] = []
        with transaction.atomic():
            pace = pacing.lock(bot_id)
            watch = clock.Running()
            if results:
                Recording(pace, self._sender.pk, watch.now()).write(results)
            claim_began = time.monotonic()
            if pace.sender_token == self._sender.pk:
                still_out = self._out[bot_id] - len(results)
                if bot_id in self._weights:
                    batch, is_mine = self._claim(pace, still_out, watch)
                if not is_mine and not still_out:
                    pace.sender_token = None
            pace.save()
            new_runs = {parcel.consignment.run_id for parcel in batch} - self._linked_runs
            links = [RunTask(run_id=run_id, task_id=self._task_id) for run_id in new_runs]
            RunTask.objects.bulk_create(links, ignore_conflicts=True)
        self._courier.take(batch)
        self._claim_seconds.append(time.monotonic() - claim_began)
        self._linked_runs |= new_runs
        self._requests += sum(result.outcome is not None for result in results)
        self._out[bot_id] += len(batch) - len(self._results.pop(bot_id))
        if not is_mine:
            self._weights.pop(bot_id, None)

    def _claim(self, pace: Pace, still_out: int, watch: clock.Running) -> tuple[list[Parcel], bool]:
        """The parcels, and whether to keep the bot."""
        now = watch.now()
        if pacing.is_held(pace, now):
            return [], not pacing.is_held(pace, now + senders.SHORT_WAIT)
        runs = self._runs(pace, now)
        if not runs or (pace.probe and still_out):
            return [], bool(runs or still_out)
        try:
            claim = claiming.Claim(pace, runs, self._sender.pk, watch, self._lead, self._period)
            return claim.take(), True
        except Refusal as problem:
            pacing.hold(pace, 30, str(problem), now)
            return [], False

    def _runs(self, pace: Pace, now: datetime) -> dict[Run, datetime]:
        """Which runs have work is asked at each renewal, and whether they may go on, now."""
        if pace.bot.token_revoked:
            return {}
        due = Run.objects.filter(pk__in=self._next_due, bot=pace.bot_id, state=Run.State.SENDING)
        runs = [run for run in due.defer("timeline") if not lifecycle.is_expired(run, now)]
        for run in runs:
            run.version = self._version(run.version_id)
        return {run: self._next_due[run.pk] for run in runs}

    @transaction.atomic
    def _close(self) -> None:
        # A commit whose confirmation was lost can leave claims that this task never heard of.
        open_runs = list(Run.objects.filter(ended_at=None).values_list("pk", flat=True))
        unsent = Delivery.objects.filter(run__in=open_runs, state=Delivery.State.SENDING)
        unsent.filter(claim=self._sender.pk).update(
            state=Delivery.State.PENDING, claim=None, attempts=F("attempts") - 1
        )
        Pace.objects.filter(sender_token=self._sender.pk).update(sender_token=None)
        Sender.objects.filter(pk=self._sender.pk).delete()
