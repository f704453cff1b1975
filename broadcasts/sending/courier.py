"""Posts parcels at their send times, on an event loop that the database never holds up."""

import asyncio
import logging
import threading
import time
from collections import deque
from typing import Self

from broadcasts.botapi import loops
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.runtime import telegram_client
from broadcasts.sending import parcels
from broadcasts.sending.parcels import Parcel, Result

logger = logging.getLogger(__name__)

# After a stall, sending everything that fell due would be a burst over the limit.
_LATEST_SECONDS = 0.05


class Courier:
    def __init__(self) -> None:
        self.may_send_until = 0.0
        self._results: deque[Result] = deque()
        self._halted_until: dict[int, float] = {}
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

    def take(self, batch: list[Parcel]) -> None:
        """Each parcel comes back from `collect` exactly once."""
        self._loop.call_soon_threadsafe(self._schedule, batch)

    def collect(self) -> list[Result]:
        return [self._results.popleft() for _ in range(len(self._results))]

    async def _serve(self) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        async with telegram_client.client() as self._client:
            self._ready.set()
            await self._closing.wait()

    def _schedule(self, batch: list[Parcel]) -> None:
        for parcel in batch:
            task = asyncio.create_task(self._deliver(parcel))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _deliver(self, parcel: Parcel) -> None:
        await asyncio.sleep(parcel.send_at - time.monotonic())
        bot_id, now = parcel.consignment.bot.pk, time.monotonic()
        is_late = now - parcel.send_at > _LATEST_SECONDS and not parcel.may_be_late
        if is_late or not self._halted_until.get(bot_id, 0) < now < self.may_send_until:
            self._results.append(Result(parcel))
            return
        try:
            result = await parcels.post(self._client, parcel)
        except Exception as error:
            about = {"run": parcel.consignment.run_id, "bot": parcel.consignment.bot.username}
            logger.exception("Delivery %s failed unexpectedly", parcel.delivery_id, extra=about)
            result = Result(parcel, Outcome(Verdict.UNKNOWN, type(error).__name__))
        result.seconds = time.monotonic() - now
        for outcome in filter(None, (result.outcome, result.pin)):
            if outcome.verdict is Verdict.THROTTLED:
                self._halted_until[bot_id] = time.monotonic() + outcome.retry_after
        self._results.append(result)
