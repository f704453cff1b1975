"""Writes what became of each request. docs/guarantees.md has this module as a table."""

import json
import random
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import F
from django.db.models.expressions import RawSQL

from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Delivery, Pace, PauseReason, Reason, Run
from broadcasts.sending import leavers, lifecycle, merging, parcels
from broadcasts.sending import pace as pacing
from broadcasts.sending.parcels import Result
from subscribers import consent
from subscribers.models import Bot, Reachability, Route, Subscriber

_State = Delivery.State
_MOST_FAILURES = 50
_MOST_UNKNOWN_PROBES = 20

_DONE = (Verdict.ACCEPTED, Verdict.NOT_MODIFIED)
_TROUBLE = (Verdict.NEVER_LEFT, Verdict.UNKNOWN)
_GONE = {
    Verdict.BLOCKED: Reachability.BLOCKED,
    Verdict.KICKED: Reachability.BLOCKED,
    Verdict.DEACTIVATED: Reachability.UNREACHABLE,
    Verdict.CHAT_NOT_FOUND: Reachability.UNREACHABLE,
    Verdict.NEVER_STARTED: Reachability.UNREACHABLE,
}
# These are about one person, so they say nothing of the list as a whole.
_PERSONAL = {Reason.BLOCKED, Reason.KICKED, Reason.DEACTIVATED, Reason.MESSAGE_GONE}
_COUNTERS = (
    *("accepted_variants", "failure_streak", "unknown_probes", "send_lapses", "reuploads"),
    *("sent", "paid_messages"),
)


class Recording:
    """One batch of one bot's results, under its pace lock."""

    def __init__(self, pace: Pace, token: UUID, now: datetime) -> None:
        self._pace, self._token, self._now = pace, token, now
        self._sent: dict[int, list[int]] = {}
        self._changes: dict[tuple[tuple[str, Any], ...], list[int]] = defaultdict(list)
        self._migrations: dict[int, int] = {}

    def write(self, results: list[Result]) -> None:
        run_ids = sorted({result.parcel.consignment.run_id for result in results})
        runs = {run_id: lifecycle.lock(run_id) for run_id in run_ids}
        rows = Delivery.objects.filter(pk__in=[result.parcel.delivery_id for result in results])
        mine = dict(rows.filter(claim=self._token).select_for_update().values_list("pk", "state"))
        for result in results:
            run = runs[result.parcel.consignment.run_id]
            if result.outcome:
                self._adjust_pace(result, result.outcome)
            if state := mine.get(result.parcel.delivery_id):
                if state != _State.SENDING:
                    lifecycle.reopen(run)
                self._settle(run, result)
        self._flush()
        for run in runs.values():
            run.save(update_fields=_COUNTERS)
        for old_chat_id, new_chat_id in self._migrations.items():
            merging.migrate(self._pace.bot, old_chat_id, new_chat_id)

    def _adjust_pace(self, result: Result, outcome: Outcome) -> None:
        pace, parcel = self._pace, result.parcel
        if parcel.delivery_id:
            pacing.tally(pace, outcome.verdict)
        if outcome.accepted:
            pacing.note_latency(pace, result.seconds)
        if outcome.verdict in _TROUBLE:
            pacing.note_trouble(pace, outcome.description, self._now, parcel.is_probe)
        elif parcel.delivery_id:
            pacing.note_answer(pace, parcel.is_probe)
        else:
            pace.probe = Pace.Probe.MESSAGE
        for answer in filter(None, (outcome, result.pin)):
            if answer.verdict is Verdict.THROTTLED:
                pacing.throttle(pace, answer.retry_after, answer.description, self._now)
        if outcome.verdict is Verdict.TOKEN_REVOKED:
            refused = parcel.consignment.bot.encrypted_token
            unreplaced = Bot.objects.filter(pk=pace.bot_id, encrypted_token=refused)
            pace.bot.token_revoked = bool(unreplaced.update(token_revoked=True))

    def _settle(self, run: Run, result: Result) -> None:
        outcome, parcel = result.outcome, result.parcel
        if result.bad_values:
            self._fail(run, result, Reason.BAD_VALUES, result.bad_values)
        elif outcome is None or outcome.verdict in (Verdict.THROTTLED, Verdict.TOKEN_REVOKED):
            self._change(result, _State.PENDING, attempts=F("attempts") - 1)
        elif outcome.verdict in _DONE:
            self._accept(run, result)
        elif outcome.verdict is Verdict.NEVER_LEFT:
            self._put_back(result, outcome, seconds=random.uniform(0.5, 1.5))
        elif outcome.verdict is Verdict.UNKNOWN:
            self._change(result, _State.UNKNOWN, Reason.NO_ANSWER, detail=outcome.description)
            run.unknown_probes += parcel.is_probe
            if run.unknown_probes >= _MOST_UNKNOWN_PROBES:
                lifecycle.pause(run, PauseReason.OUTAGE, outcome.description)
        else:
            self._refused(run, result, outcome)
        if outcome:
            run.send_lapses = 0

    def _accept(self, run: Run, result: Result) -> None:
        parcel = result.parcel
        self._sent[parcel.delivery_id] = result.message_ids
        if result.pin and not result.pin.accepted:
            self._change(result, _State.SENT, detail=f"pinChatMessage: {result.pin.description}")
        parcels.remember_file_ids(self._pace.bot, result.new_file_ids)
        is_current = parcel.consignment.version_id == run.version_id
        if is_current and parcel.variant not in run.accepted_variants:
            run.accepted_variants.append(parcel.variant)
        if not parcel.consignment.must_upload:
            run.reuploads = 0
        run.sent += 1
        run.paid_messages += len(result.message_ids) * parcel.consignment.paid
        run.failure_streak = run.unknown_probes = 0

    def _refused(self, run: Run, result: Result, outcome: Outcome) -> None:
        verdict, parcel = outcome.verdict, result.parcel
        if verdict is Verdict.MIGRATED and run.kind == Run.Kind.SEND:
            self._put_back(result, outcome)
            self._migrations[parcel.chat_id] = outcome.new_chat_id
        elif verdict is Verdict.NOT_ELIGIBLE:
            self._put_back(result, outcome)
            lifecycle.pause(run, PauseReason.NOT_ELIGIBLE, outcome.description)
        elif verdict is Verdict.FILE_REFUSED and parcel.consignment.file_ids:
            self._put_back(result, outcome)
            run.reuploads += parcels.forget_file_ids(parcel.consignment)
            if run.reuploads > 1:
                lifecycle.pause(run, PauseReason.CONTENT, outcome.description)
        elif verdict is Verdict.CONTENT_REJECTED and parcel.variant in run.accepted_variants:
            self._fail(run, result, Reason.BAD_VALUES, outcome.description)
        elif verdict in (Verdict.CONTENT_REJECTED, Verdict.TOO_LARGE, Verdict.FILE_REFUSED):
            self._put_back(result, outcome)
            if parcel.consignment.version_id == run.version_id:
                lifecycle.pause(run, PauseReason.CONTENT, outcome.description)
        else:
            reason = Reason(verdict.value) if verdict.value in Reason.values else Reason.REFUSED
            self._fail(run, result, reason, outcome.description)
            if verdict in _GONE and parcel.subscriber:
                self._mark_gone(Subscriber(pk=parcel.subscriber.id), _GONE[verdict])

    def _mark_gone(self, subscriber: Subscriber, reachability: Reachability) -> None:
        leavers.lose(subscriber, reachability, consent.Cause(Route.DELIVERY, self._now))

    def _fail(self, run: Run, result: Result, reason: Reason, detail: str) -> None:
        self._change(result, _State.FAILED, reason, detail=detail)
        run.failure_streak += reason not in _PERSONAL
        if run.failure_streak >= _MOST_FAILURES:
            lifecycle.pause(run, PauseReason.FAILURES, detail)

    def _put_back(self, result: Result, outcome: Outcome, seconds: float = 0) -> None:
        # At the back of the queue, so that a resumed run tries someone else first.
        due_at = self._now + timedelta(seconds=seconds)
        self._change(result, _State.PENDING, detail=outcome.description, due_at=due_at)

    def _change(self, result: Result, state: str, reason: str = "", **fields: Any) -> None:
        change = {"state": state, "reason": reason, **fields}
        self._changes[tuple(change.items())].append(result.parcel.delivery_id)

    def _flush(self) -> None:
        if self._sent:
            own_ids = "(%s)::jsonb -> id::text"
            if connection.vendor == "sqlite":
                own_ids = """json_extract(%s, '$."' || id || '"')"""
            Delivery.objects.filter(pk__in=self._sent).update(
                state=_State.SENT,
                reason="",
                detail="",
                claim=None,
                message_ids=RawSQL(own_ids, [json.dumps(self._sent)]),
            )
        for change, ids in self._changes.items():
            Delivery.objects.filter(pk__in=ids).update(claim=None, **dict(change))
