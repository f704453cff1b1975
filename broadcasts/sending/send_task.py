"""A send task: it takes on bots that have work, sends for them a while, and hands them over.

Each tick is one transaction for one bot. It records the responses (`delivery_results`), and claims
the next deliveries (`delivery_claims`). Only after the commit are they sent (`dispatcher`).
"""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection
from datetime import datetime
from functools import cache
from statistics import median_high
from uuid import UUID

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, QuerySet

from broadcasts.models import Delivery, Heartbeat, Pace, Reply, Run, RunTask, Sender, Version
from broadcasts.runtime import queues, write_lock
from broadcasts.sending import helper_tasks, lifecycle, reply_queue, senders, traffic
from broadcasts.sending import pace as pacing
from broadcasts.sending.delivery_claims import Claim
from broadcasts.sending.delivery_results import Recording
from broadcasts.sending.dispatcher import Dispatcher
from broadcasts.sending.outgoing import Outgoing, Result
from subscribers import clock, prepared
from subscribers.errors import Refusal

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.1
_TICK_SECONDS_WHEN_FULL = 0.2
_TICK_SECONDS_PER_BOT = 0.035
_LONGEST_LEAD_SECONDS = 0.5
# After this the task asks for a successor, and goes on a little longer so that there is no gap.
WORK_SECONDS = 15
_HAND_OVER_SECONDS = 2
_RENEW_SECONDS = 0.5
# Direct messages tend to come one after another, and a new task for each would be slow.
_LINGER_SECONDS = 2
_GIVE_UP_ON_DATABASE_SECONDS = 180
_HOLD_WITHOUT_TOKEN_SECONDS = 30


class SendTask:
    def __init__(self, task_id: str, should_stop: Callable[[], bool]) -> None:
        self._task_id = task_id
        self._should_stop = should_stop
        self._began_at = time.monotonic()
        self._renewed_at = 0.0
        # The bots for which it may claim, each with the share of its capacity that they take.
        self._bots: dict[int, int] = {}
        self._helped: int | None = None  # the one of them that is another task's own
        self._strain = helper_tasks.Strain()
        self._unrecorded: Counter[int] = Counter()  # claimed requests, per bot
        self._results: dict[int, list[Result]] = defaultdict(list)  # per bot
        self._first_due: dict[int, datetime] = {}  # per run that has work
        self._appended: dict[int, int] = {}  # per rolling run, its recipients at the last look
        self._lingers_until: dict[int, float] = defaultdict(float)  # per bot
        self._version = cache(lambda pk: Version.objects.get(pk=pk))  # a version never changes
        self._claim_seconds = deque([0.01], maxlen=3)
        self._run_ids: set[int] = set()
        self._requests = 0

    def run(self) -> dict[str, object]:
        Heartbeat.beat("send")
        now = clock.now()
        if self._should_stop() or not (senders.unattended(now) or helper_tasks.wanted(now)):
            senders.wake()
            return {"requests": 0, "runs": []}
        self._sender = Sender.objects.create(expires_at=clock.now() + senders.LEASE)
        self._dispatcher = Dispatcher()
        with self._dispatcher, write_lock.first_in_line():
            self._work_until_done()
        senders.wake()
        if Run.objects.filter(ended_at=None, takes_until=None).exists():
            queues.publish(queues.SWEEP)  # which ends those that have nothing left
        return {"requests": self._requests, "runs": sorted(self._run_ids)}

    def _work_until_done(self) -> None:
        last_success = time.monotonic()
        while True:
            began = time.monotonic()
            try:
                self._tick_each_bot()
                if not self._bots and not self._unrecorded.total():
                    self._give_up_lease()
                    return
                last_success = began
            except DatabaseError as error:
                # The results stay in memory, and the next tick records them.
                if began - last_success > _GIVE_UP_ON_DATABASE_SECONDS:
                    raise
                logger.warning("A tick failed and will be repeated: %s", error)
                connection.close()
            time.sleep(max(0.01, began + self._period() - time.monotonic()))

    def _tick_each_bot(self) -> None:
        self._retire_when_due()
        self._renew_lease_when_due(at_once=bool(_calls_for(self._sender.pk)))
        awaited = {bot_id for bot_id, count in self._unrecorded.items() if count}
        for bot_id in sorted(self._bots.keys() | awaited):
            self._renew_lease_when_due()  # on a busy machine, a round can outlast the lease
            for result in self._dispatcher.collect():
                self._results[result.outgoing.content.bot.pk].append(result)
            self._tick(bot_id)

    def _tick(self, bot_id: int) -> None:
        results = self._results[bot_id]
        in_flight = self._unrecorded[bot_id] - len(results)
        batch: list[Outgoing] = []
        keeps_bot = False
        with transaction.atomic():
            pace = pacing.lock(bot_id)
            watch = clock.Running()
            if results:
                self._record(pace, results, watch.now())
            claim_began = time.monotonic()
            if pace.sender_token == self._sender.pk:
                if bot_id in self._bots:
                    batch, keeps_bot = self._claim(pace, in_flight, watch)
                    helper_tasks.ask_if_needed(pace, self._strain.share_of_core(), watch.now())
                if not keeps_bot and not in_flight:
                    pace.sender_token = None
            elif bot_id == self._helped and helper_tasks.is_needed(pace, watch.now()):
                if not self._sender.retiring:
                    helper_tasks.stay(pace, watch.now())
                batch, keeps_bot = self._claim(pace, in_flight, watch)
            prepared.save(pace)
            new_run_ids = self._link_to_runs(batch)

        # Nothing in memory changes before the commit, so that a failed tick can be repeated.
        self._dispatcher.take(batch)
        self._claim_seconds.append(time.monotonic() - claim_began)
        self._unrecorded[bot_id] = in_flight + len(batch)
        del self._results[bot_id]
        self._run_ids |= new_run_ids
        self._requests += len([result for result in results if result.outcome])
        if not keeps_bot:
            self._drop(bot_id)

    def _drop(self, bot_id: int) -> None:
        self._bots.pop(bot_id, None)
        if bot_id == self._helped:
            self._helped = None

    def _drop_all(self) -> None:
        self._bots, self._helped = {}, None

    def _record(self, pace: Pace, results: list[Result], now: datetime) -> None:
        recording = Recording(pace, self._sender.pk, now)
        recording.write(results)
        for run_id in recording.continuing_runs:  # so that a post's next part goes in this tick
            self._first_due[run_id] = min(now, self._first_due.get(run_id, now))

    def _claim(
        self, pace: Pace, in_flight: int, watch: clock.Running
    ) -> tuple[list[Outgoing], bool]:
        """What to send, and whether to keep the bot."""
        now = watch.now()
        if pacing.is_held(pace, now):
            ends_soon = not pacing.is_held(pace, now + senders.SHORT_WAIT)
            return [], ends_soon
        runs = self._runs_that_may_send(pace, now)
        if not runs and not reply_queue.any_due(pace.bot_id, now + senders.SHORT_WAIT):
            return [], in_flight > 0 or time.monotonic() < self._lingers_until[pace.bot_id]
        if pace.probe and in_flight:
            runs = {}  # a probe goes alone
        try:
            most = helper_tasks.most_per_tick(pace, self._period(), now)
            claim = Claim(pace, runs, self._sender.pk, watch, self._lead(), self._period(), most)
            return claim.take(), True
        except Refusal as problem:  # the bot's token cannot be decrypted
            pacing.hold(pace, _HOLD_WITHOUT_TOKEN_SECONDS, str(problem), now)
            return [], False

    def _runs_that_may_send(self, pace: Pace, now: datetime) -> dict[Run, datetime]:
        """The runs that may send, each with when its earliest delivery is due.

        Finding the runs that have work is costly, so that is done with each renewal of the lease.
        A pause, a cancellation or an expiry must count at once, so those are checked here.
        """
        if pace.bot.token_revoked:
            return {}
        self._notice_direct_messages(pace.bot_id, now)
        runs = {}
        for run in _still_sending(self._first_due, pace.bot_id):
            if not lifecycle.is_expired(run, now):
                run.version = self._version(run.version_id)
                runs[run] = self._first_due[run.pk]
        return runs

    def _notice_direct_messages(self, bot_id: int, now: datetime) -> None:
        """Someone waits for these, so a rolling run that has grown is looked at in this tick."""
        appended = {run.pk: run.recipients for run in traffic.open_runs(bot_id) if run.mode}
        grown = [pk for pk, count in appended.items() if count != self._appended.get(pk)]
        if not grown:
            return
        if first_due := dict(_first_due_among(grown, now + senders.SHORT_WAIT)):
            self._first_due |= first_due
            self._lingers_until[bot_id] = time.monotonic() + _LINGER_SECONDS
        self._appended |= appended

    def _link_to_runs(self, batch: list[Outgoing]) -> set[int]:
        """Lets a run's page list this task. Returns the runs that are new to the task."""
        run_ids = {
            outgoing.content.run_id for outgoing in batch if not outgoing.reply
        } - self._run_ids
        links = [RunTask(run_id=run_id, task_id=self._task_id) for run_id in run_ids]
        if links:
            RunTask.objects.bulk_create(links, ignore_conflicts=True)
        return run_ids

    def _period(self) -> float:
        """The time between two ticks of a bot. Much of a tick's cost is fixed, so a task with
        much to do makes fewer and larger ones."""
        shortest = _TICK_SECONDS_WHEN_FULL if self._load() >= senders.CAPACITY else TICK_SECONDS
        return max(shortest, _TICK_SECONDS_PER_BOT * len(self._bots))

    def _lead(self) -> float:
        """How long the next claim will take to commit, since no send time can come before that."""
        # The middle one of the last three claims. If the last alone counted, one slow commit
        # would delay the sends twice: once itself, and again as the next tick's estimate.
        return min(_LONGEST_LEAD_SECONDS, median_high(self._claim_seconds))

    def _load(self) -> int:
        return sum(self._bots.values())

    def _retire_when_due(self) -> None:
        age = time.monotonic() - self._began_at
        if self._should_stop() or age > WORK_SECONDS + _HAND_OVER_SECONDS:
            self._drop_all()
        if not self._sender.retiring and (self._should_stop() or age > WORK_SECONDS):
            # From now on its bots count as unattended, so the next task takes them.
            Sender.objects.filter(pk=self._sender.pk).update(retiring=True)
            self._sender.retiring = True
            if self._helped:
                helper_tasks.leave(self._helped)
            senders.wake()

    def _renew_lease_when_due(self, at_once: bool = False) -> None:
        asked_at = time.monotonic()
        if not at_once and asked_at - self._renewed_at <= _RENEW_SECONDS:
            return
        now, has_adopted = clock.now(), False
        if not self._sender.retiring:
            has_adopted = self._adopt_bots(now)
        self._first_due = dict(senders.first_due(now + senders.SHORT_WAIT, self._bots))
        if _extend_lease(self._sender.pk, now + senders.LEASE, self._load()):
            self._dispatcher.may_send_until = asked_at + senders.LEASE.total_seconds()
        else:
            # The sweep took this task for dead. It may still record results, but claims no more.
            self._sender.retiring = True
            self._drop_all()
        self._renewed_at = asked_at
        if has_adopted:
            senders.wake()  # for any that it had no room for

    def _adopt_bots(self, now: datetime) -> bool:
        """Returns whether it has taken any on. It helps only while no bot is without a task."""
        unattended, before = senders.unattended(now), len(self._bots)
        if unattended and self._helped:
            helper_tasks.leave(self._helped)
            self._drop(self._helped)
            before -= 1
        for bot_id, load in unattended.items():
            if self._load() + load <= senders.CAPACITY and senders.adopt(self._sender, bot_id):
                self._bots[bot_id] = load
        # A task that has only just given a bot up is not free to help with it.
        if not self._bots and not self._run_ids:
            self._helped = next(
                (pk for pk in helper_tasks.wanted(now) if helper_tasks.join(pk, now)), None
            )
            if self._helped:
                self._bots[self._helped] = senders.CAPACITY
        return len(self._bots) > before

    @transaction.atomic
    def _give_up_lease(self) -> None:
        # If the connection broke just as a claim was committed, the task took it for failed and
        # never sent those deliveries. They are the only ones that can still carry its token.
        open_runs = list(Run.objects.filter(ended_at=None).values_list("pk", flat=True))
        unsent = Delivery.objects.filter(run__in=open_runs, state=Delivery.State.SENDING)
        unsent.filter(claim=self._sender.pk).update(
            state=Delivery.State.PENDING, claim=None, attempts=F("attempts") - 1
        )
        Reply.objects.filter(claim=self._sender.pk).update(claim=None)
        Pace.objects.filter(sender_token=self._sender.pk).update(sender_token=None)
        Sender.objects.filter(pk=self._sender.pk).delete()


@prepared.select
def _calls_for(token: UUID) -> QuerySet[Sender, tuple[UUID]]:
    return Sender.objects.filter(pk=token, is_called=True).values_list("pk")


@prepared.update
def _extend_lease(token: UUID, until: datetime, load: int) -> prepared.Change:
    return Sender.objects.filter(pk=token), {"expires_at": until, "load": load, "is_called": False}


@prepared.select
def _still_sending(run_ids: Collection[int], bot_id: int) -> QuerySet[Run]:
    return Run.objects.filter(Run.MAY_SEND, pk__in=run_ids, bot=bot_id).defer("timeline")


@prepared.select
def _first_due_among(run_ids: list[int], by: datetime) -> QuerySet[Run, tuple[int, datetime]]:
    return senders.runs_due(by).filter(pk__in=run_ids).values_list("pk", "next_due")
