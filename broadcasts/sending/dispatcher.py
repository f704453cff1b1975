"""Makes each request at its send time, in a thread that the database never holds up."""

import asyncio
import logging
import threading
import time
from collections import defaultdict, deque
from typing import Self

from broadcasts.botapi import loops
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.runtime import telegram_client
from broadcasts.sending import requests
from broadcasts.sending.outgoing import Outgoing, Result

logger = logging.getLogger(__name__)

# After a stall, sending everything that fell due meanwhile would be a burst over the limit.
_LATEST_SECONDS = 0.05
# Requests that are due within a step leave together, because waking up for each costs a third
# as much again. That moves none by more than a small part of the lateness allowed above.
_STEP_SECONDS = 0.02
# A request is written a turn or more of the loop after its lateness was checked. If a turn filled
# in all that is due, heavy messages would pass the check, wait for each other and leave in a bunch.
_MOST_IN_A_TURN = 5


class Dispatcher:
    """The dispatcher's times are all on the monotonic clock."""

    def __init__(self) -> None:
        # When the task's lease runs out. After that, the sweep may have written its claims off.
        self.may_send_until = 0.0
        # Per bot, after a 429. The pace row learns of it only at the next tick.
        self._halted_until: dict[int, float] = {}
        self._due: deque[Outgoing] = deque()
        self._results: deque[tuple[Result, float]] = deque()  # each with when it came
        self._tasks: set[asyncio.Task[None]] = set()
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: loops.run(self._serve()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def take(self, batch: list[Outgoing]) -> None:
        """Each request comes back from `collect` exactly once, whether it was sent or not."""
        self._loop.call_soon_threadsafe(self._schedule, batch)

    def collect(self) -> list[Result]:
        results = []
        while self._results:
            result, came_at = self._results.popleft()
            result.age = time.monotonic() - came_at
            results.append(result)
        return results

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._closing = asyncio.Event()
        async with telegram_client.client() as client:
            self._client = client
            self._ready.set()
            await self._closing.wait()

    def _schedule(self, batch: list[Outgoing]) -> None:
        by_step: dict[int, list[Outgoing]] = defaultdict(list)
        for outgoing in batch:
            by_step[round(outgoing.send_at / _STEP_SECONDS)].append(outgoing)
        for step, together in by_step.items():
            self._loop.call_later(step * _STEP_SECONDS - time.monotonic(), self._queue, together)

    def _queue(self, together: list[Outgoing]) -> None:
        if not self._due:
            self._loop.call_soon(self._start_some)
        self._due += together

    def _start_some(self) -> None:
        for _ in range(min(_MOST_IN_A_TURN, len(self._due))):
            task = self._loop.create_task(self._send_if_allowed(self._due.popleft()))
            # The loop itself keeps only a weak reference to a task.
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        if self._due:
            self._loop.call_soon(self._start_some)

    async def _send_if_allowed(self, outgoing: Outgoing) -> None:
        result = await self._send(outgoing) if self._may_send(outgoing) else Result(outgoing)
        self._results.append((result, time.monotonic()))

    def _may_send(self, outgoing: Outgoing) -> bool:
        now = time.monotonic()
        if now >= self.may_send_until:
            return False
        if now <= self._halted_until.get(outgoing.content.bot.pk, 0):
            return False
        return outgoing.may_be_late or now - outgoing.send_at <= _LATEST_SECONDS

    async def _send(self, outgoing: Outgoing) -> Result:
        bot, began = outgoing.content.bot, time.monotonic()
        try:
            result = await requests.post(self._client, outgoing)
        except Exception as error:
            about = {"run": outgoing.content.run_id, "bot": bot.username}
            logger.exception("Delivery %s failed unexpectedly", outgoing.delivery_id, extra=about)
            result = Result(outgoing, Outcome(Verdict.UNKNOWN, type(error).__name__))
        result.seconds = time.monotonic() - began
        for outcome in result.outcomes:
            # A chat's repeated 429 may be for that chat alone, which the next tick decides.
            if outcome.retry_after and not outgoing.throttles:
                self._halted_until[bot.pk] = time.monotonic() + outcome.retry_after
        return result
