"""A send task: it takes on bots that have work, sends for them a while, and hands them over.

Each tick is one transaction for one bot. It records the answers that have come (`recording`), and
claims the next deliveries (`claiming`). Only after the commit are they sent (`dispatcher`).
"""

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

from broadcasts.models import Delivery, Heartbeat, Pace, Reply, Run, RunTask, Sender, Version
from broadcasts.runtime import queues
from broadcasts.sending import lifecycle, replying, senders
from broadcasts.sending import pace as pacing
from broadcasts.sending.claiming import Claim
from broadcasts.sending.dispatcher import Dispatcher
from broadcasts.sending.outgoing import Outgoing, Result
from broadcasts.sending.recording import Recording
from subscribers import clock
from subscribers.errors import Refusal

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.1
_TICK_SECONDS_WHEN_FULL = 0.15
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
        if self._should_stop() or not senders.unattended(clock.now()):
            senders.wake()
            return {"requests": 0, "runs": []}
        self._sender = Sender.objects.create(expires_at=clock.now() + senders.LEASE)
        self._dispatcher = Dispatcher()
        with self._dispatcher:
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
        is_called = Sender.objects.filter(pk=self._sender.pk, is_called=True)
        if time.monotonic() - self._renewed_at > _RENEW_SECONDS or is_called.exists():
            self._renew_lease()
        awaited = {bot_id for bot_id, count in self._unrecorded.items() if count}
        for bot_id in self._bots.keys() | awaited:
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
                if not keeps_bot and not in_flight:
                    pace.sender_token = None
            pace.save()
            new_run_ids = self._link_to_runs(batch)

        # Nothing in memory changes before the commit, so that a failed tick can be repeated.
        self._dispatcher.take(batch)
        self._claim_seconds.append(time.monotonic() - claim_began)
        self._unrecorded[bot_id] = in_flight + len(batch)
        del self._results[bot_id]
        self._run_ids |= new_run_ids
        self._requests += len([result for result in results if result.outcome])
        if not keeps_bot:
            self._bots.pop(bot_id, None)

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
        if not runs and not replying.due(now + senders.SHORT_WAIT).filter(bot=pace.bot_id).exists():
            return [], in_flight > 0 or time.monotonic() < self._lingers_until[pace.bot_id]
        if pace.probe and in_flight:
            runs = {}  # a probe goes alone
        try:
            claim = Claim(pace, runs, self._sender.pk, watch, self._lead(), self._period())
            return claim.take(), True
        except Refusal as problem:  # the bot's token cannot be decrypted
            pacing.hold(pace, _HOLD_WITHOUT_TOKEN_SECONDS, str(problem), now)
            return [], False

    def _runs_that_may_send(self, pace: Pace, now: datetime) -> dict[Run, datetime]:
        """Each with when its earliest delivery is due.

        Finding the runs that have work is costly, so `_renew_lease` does it twice a second. A
        pause, a cancellation or an expiry must count at once, so those are checked here.
        """
        if pace.bot.token_revoked:
            return {}
        self._notice_direct_messages(pace.bot_id, now)
        sending = Run.objects.filter(Run.MAY_SEND, pk__in=self._first_due, bot=pace.bot_id)
        runs = {}
        for run in sending.defer("timeline"):
            if not lifecycle.is_expired(run, now):
                run.version = self._version(run.version_id)
                runs[run] = self._first_due[run.pk]
        return runs

    def _notice_direct_messages(self, bot_id: int, now: datetime) -> None:
        """Someone waits for these, so a rolling run that has grown is looked at in this tick."""
        rolling = Run.objects.rolling().filter(bot=bot_id, ended_at=None)
        appended = dict(rolling.values_list("pk", "recipients"))
        grown = [pk for pk, count in appended.items() if count != self._appended.get(pk)]
        if not grown:
            return
        due = senders.runs_due(now + senders.SHORT_WAIT).filter(pk__in=grown)
        if first_due := dict(due.values_list("pk", "next_due")):
            self._first_due |= first_due
            self._lingers_until[bot_id] = time.monotonic() + _LINGER_SECONDS
        self._appended |= appended

    def _link_to_runs(self, batch: list[Outgoing]) -> set[int]:
        """So that a run's page can list this task. Returns the runs that are new to it."""
        run_ids = {
            outgoing.content.run_id for outgoing in batch if not outgoing.reply
        } - self._run_ids
        links = [RunTask(run_id=run_id, task_id=self._task_id) for run_id in run_ids]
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
            self._bots.clear()
        if not self._sender.retiring and (self._should_stop() or age > WORK_SECONDS):
            # From now on its bots count as unattended, so the next task takes them.
            Sender.objects.filter(pk=self._sender.pk).update(retiring=True)
            self._sender.retiring = True
            senders.wake()

    def _renew_lease(self) -> None:
        asked_at, now = time.monotonic(), clock.now()
        if not self._sender.retiring:
            self._adopt_bots(now)
        due = senders.runs_due(now + senders.SHORT_WAIT).filter(bot__in=self._bots)
        self._first_due = dict(due.values_list("pk", "next_due"))
        lease = Sender.objects.filter(pk=self._sender.pk)
        if lease.update(expires_at=now + senders.LEASE, load=self._load(), is_called=False):
            self._dispatcher.may_send_until = asked_at + senders.LEASE.total_seconds()
        else:
            # The sweep took this task for dead. It may still record answers, but claims no more.
            self._sender.retiring = True
            self._bots.clear()
        self._renewed_at = asked_at

    def _adopt_bots(self, now: datetime) -> None:
        for bot_id, load in senders.unattended(now).items():
            if self._load() + load <= senders.CAPACITY and senders.adopt(self._sender, bot_id):
                self._bots[bot_id] = load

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
