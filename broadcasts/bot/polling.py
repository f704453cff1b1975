"""Long polling: a thread per bot, under a lease that keeps other processes away from it."""

import logging
import threading
import time

from django.db import Error as DatabaseError
from django.db import connection, transaction

from broadcasts.bot import telegram_setup, updates
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Poller
from broadcasts.runtime import telegram_client
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.leases import Lease, LeaseLost, end_lapsed
from subscribers.models import Bot

logger = logging.getLogger(__name__)

_LEASE_SECONDS = 10
_RENEW_SECONDS = 2
_POLL_SECONDS = 25
_GATHER_SECONDS = 0.1
_MOST_IN_RESPONSE = 100  # Telegram's limit
_MOST_CONFLICTS = 3
_CONFLICTS_WITHIN_SECONDS = 300


class Polling:
    def __init__(self) -> None:
        self._leases: dict[int, Lease[Poller]] = {}
        self._threads: dict[int, threading.Thread] = {}
        self._polling_bots = Bot.objects.filter(updates=Bot.Updates.POLL, token_revoked=False)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._renew()
            except DatabaseError as error:
                logger.warning("Polling cannot reach the database: %s", error)
                connection.close()
            stop.wait(_RENEW_SECONDS)
        for lease in self._leases.values():
            lease.held.delete()

    def _renew(self) -> None:
        end_lapsed(Poller.objects.all())
        for bot_id in self._polling_bots.values_list("pk", flat=True):
            thread = self._threads.get(bot_id)
            if self._keep_lease(bot_id) and not (thread and thread.is_alive()):
                thread = threading.Thread(target=self._guarded, args=[bot_id], daemon=True)
                self._threads[bot_id] = thread
                thread.start()

    def _keep_lease(self, bot_id: int) -> bool:
        row = Poller.objects.filter(bot=bot_id)
        lease = self._leases.setdefault(bot_id, Lease(row, _LEASE_SECONDS))
        try:
            lease.renew()
        except LeaseLost:
            with transaction.atomic():
                Poller.objects.get_or_create(bot_id=bot_id)
                # Updates may have piled up while nobody polled.
                return lease.take() and bool(lease.held.update(caught_up_at=None, lapses=0))
        return True

    def _guarded(self, bot_id: int) -> None:
        try:
            self._poll(bot_id)
        except (DatabaseError, Refusal) as error:
            logger.warning("Polling of bot %s stopped, and will start again: %s", bot_id, error)
        finally:
            connection.close()

    def _poll(self, bot_id: int) -> None:
        own_lease = self._leases[bot_id].held
        mine = self._polling_bots.filter(pk__in=own_lease.values("bot"))
        confirm: dict[str, int] = {}
        conflicts: list[float] = []
        own_lease.update(caught_up_at=None)
        while bot := mine.first():
            asked_at, is_behind = clock.now(), own_lease.filter(caught_up_at=None).exists()
            params = {
                "timeout": 0 if is_behind else _POLL_SECONDS,
                "allowed_updates": telegram_setup.UPDATE_KINDS,
                **confirm,
            }
            outcome = telegram_client.call_once(bot.token, "getUpdates", params)
            # An offset is sent only once: after an idle week, ids may start again below it.
            confirm = {}
            if not outcome.accepted:
                own_lease.update(caught_up_at=None)
                self._cope(bot, outcome, conflicts)
            elif mine.exists():
                arrived = list(filter(updates.is_update, outcome.result))
                updates.store_all(bot, arrived)
                # The process may have been suspended.
                is_recent = clock.seconds_since(asked_at) < _LEASE_SECONDS
                if is_behind and is_recent and len(outcome.result) < _MOST_IN_RESPONSE:
                    own_lease.update(caught_up_at=clock.now())
                if arrived:
                    confirm["offset"] = arrived[-1]["update_id"] + 1
                    # A busy bot's updates then come several at a time, which costs far less.
                    time.sleep(_GATHER_SECONDS)

    def _cope(self, bot: Bot, outcome: Outcome, conflicts: list[float]) -> None:
        logger.warning("Polling of %s failed: %s", bot, outcome.description)
        unchanged = self._polling_bots.filter(pk=bot.pk, encrypted_token=bot.encrypted_token)
        if outcome.verdict is Verdict.TOKEN_REVOKED:
            unchanged.update(token_revoked=True)
        elif outcome.verdict is Verdict.CONFLICT:
            now = time.monotonic()
            conflicts[:] = [at for at in conflicts if now - at < _CONFLICTS_WITHIN_SECONDS] + [now]
            if len(conflicts) >= _MOST_CONFLICTS:
                unchanged.update(
                    updates=Bot.Updates.OFF,
                    lost_updates_at=clock.now(),
                    earlier_update_kinds=bot.earlier_update_kinds or [],
                )
        time.sleep(outcome.retry_after or 1)
