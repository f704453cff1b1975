"""Writes what became of each request. docs/guarantees.md has this module as a table."""

import json
import random
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import F
from django.db.models.expressions import RawSQL

from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Delivery, Pace, PauseReason, Reason, Run
from broadcasts.sending import file_ids, leavers, lifecycle, merging
from broadcasts.sending import pace as pacing
from broadcasts.sending.outgoing import Result
from subscribers import consent
from subscribers.models import Bot, Reachability, Route, Subscriber

_State = Delivery.State
_MOST_FAILURES = 50
_MOST_UNKNOWN_PROBES = 20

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
    "accepted_variants",
    "failure_streak",
    "unknown_probes",
    "send_lapses",
    "reuploads",
    "sent",
    "paid_messages",
)


class _Change(NamedTuple):
    """Deliveries with an equal change are written by one statement. None keeps a column."""

    state: str
    reason: str = ""
    detail: str | None = None
    due_at: datetime | None = None
    counts_as_attempt: bool = True


class Recording:
    """One tick's results for one bot, whose pace row must be locked."""

    def __init__(self, pace: Pace, token: UUID, now: datetime) -> None:
        self._pace = pace
        self._token = token
        self._now = now
        self._sent: dict[int, list[int]] = {}  # message ids by delivery
        self._changes: dict[_Change, list[int]] = defaultdict(list)
        self._new_chat_ids: dict[int, int] = {}

    def write(self, results: list[Result]) -> None:
        run_ids = sorted({result.outgoing.content.run_id for result in results})
        runs = {run_id: lifecycle.lock(run_id) for run_id in run_ids}
        states = self._lock_own_deliveries(results)
        for result in results:
            if result.outcome:
                self._adjust_pace(result, result.outcome)
            state = states.get(result.outgoing.delivery_id)
            if state is None:
                continue
            run = runs[result.outgoing.content.run_id]
            # A late answer: the sweep took this task for dead, and made the delivery unknown.
            if state != _State.SENDING:
                lifecycle.reopen(run)
            self._settle(run, result)
        self._write_sent()
        self._write_changes()
        for run in runs.values():
            run.save(update_fields=_COUNTERS)
        for old_chat_id, new_chat_id in self._new_chat_ids.items():
            merging.migrate(self._pace.bot, old_chat_id, new_chat_id)

    def _lock_own_deliveries(self, results: list[Result]) -> dict[int, str]:
        """Their states. One that was recorded already, or resent by staff, has lost our token."""
        ids = [result.outgoing.delivery_id for result in results]
        own = Delivery.objects.filter(pk__in=ids, claim=self._token)
        return dict(own.select_for_update().values_list("pk", "state"))

    def _adjust_pace(self, result: Result, outcome: Outcome) -> None:
        pace, outgoing = self._pace, result.outgoing
        is_get_me = not outgoing.delivery_id
        if not is_get_me:
            pacing.tally(pace, outcome.verdict)
        if outcome.accepted:
            pacing.note_latency(pace, result.seconds)

        if outcome.verdict in (Verdict.NEVER_LEFT, Verdict.UNKNOWN):
            pacing.note_trouble(pace, outcome.description, self._now, outgoing.is_probe)
        elif is_get_me:
            pace.probe = Pace.Probe.MESSAGE
        else:
            pacing.note_answer(pace, outgoing.is_probe)

        for answer in result.outcomes:
            if answer.verdict is Verdict.THROTTLED:
                pacing.throttle(pace, answer.retry_after, answer.description, self._now)
        if outcome.verdict is Verdict.TOKEN_REVOKED:
            # Staff may have replaced the token while this request was on its way.
            refused_token = outgoing.content.bot.encrypted_token
            unreplaced = Bot.objects.filter(pk=pace.bot_id, encrypted_token=refused_token)
            pace.bot.token_revoked = bool(unreplaced.update(token_revoked=True))

    def _settle(self, run: Run, result: Result) -> None:
        outcome = result.outcome
        if outcome:
            run.send_lapses = 0

        if result.bad_values:
            self._fail(run, result, Reason.BAD_VALUES, result.bad_values)
        elif outcome is None or outcome.verdict in (Verdict.THROTTLED, Verdict.TOKEN_REVOKED):
            self._change(result, _Change(_State.PENDING, counts_as_attempt=False))
        elif outcome.verdict in (Verdict.ACCEPTED, Verdict.NOT_MODIFIED):
            self._accept(run, result)
        elif outcome.verdict is Verdict.NEVER_LEFT:
            self._put_back(result, outcome, seconds=random.uniform(0.5, 1.5))
        elif outcome.verdict is Verdict.UNKNOWN:
            self._leave_unknown(run, result, outcome)
        else:
            self._settle_refusal(run, result, outcome)

    def _accept(self, run: Run, result: Result) -> None:
        outgoing, content = result.outgoing, result.outgoing.content
        self._sent[outgoing.delivery_id] = result.message_ids
        if result.pin and not result.pin.accepted:
            detail = f"pinChatMessage: {result.pin.description}"
            self._change(result, _Change(_State.SENT, detail=detail))
        file_ids.remember(self._pace.bot, result.new_file_ids)
        # A correction may have replaced the text while this request was on its way.
        is_current = content.version_id == run.version_id
        if is_current and outgoing.variant not in run.accepted_variants:
            run.accepted_variants.append(outgoing.variant)
        if not content.must_upload:
            run.reuploads = 0
        if content.paid:
            run.paid_messages += len(result.message_ids)
        run.sent += 1
        run.failure_streak = 0
        run.unknown_probes = 0

    def _leave_unknown(self, run: Run, result: Result, outcome: Outcome) -> None:
        self._change(result, _Change(_State.UNKNOWN, Reason.NO_ANSWER, outcome.description))
        if result.outgoing.is_probe:
            run.unknown_probes += 1
        if run.unknown_probes >= _MOST_UNKNOWN_PROBES:
            lifecycle.pause(run, PauseReason.OUTAGE, outcome.description)

    def _settle_refusal(self, run: Run, result: Result, outcome: Outcome) -> None:
        verdict, outgoing = outcome.verdict, result.outgoing
        if verdict is Verdict.MIGRATED and run.kind == Run.Kind.SEND:
            self._put_back(result, outcome)
            self._new_chat_ids[outgoing.chat_id] = outcome.new_chat_id
        elif verdict is Verdict.NOT_ELIGIBLE:
            self._put_back(result, outcome)
            lifecycle.pause(run, PauseReason.NOT_ELIGIBLE, outcome.description)
        elif verdict is Verdict.FILE_REFUSED and outgoing.content.file_ids:
            self._put_back(result, outcome)
            if file_ids.forget(outgoing.content):
                run.reuploads += 1
            if run.reuploads > 1:
                lifecycle.pause(run, PauseReason.CONTENT, outcome.description)
        elif verdict is Verdict.CONTENT_REJECTED and outgoing.variant in run.accepted_variants:
            # Telegram took this text for others, so this recipient's values are at fault.
            self._fail(run, result, Reason.BAD_VALUES, outcome.description)
        elif verdict in (Verdict.CONTENT_REJECTED, Verdict.TOO_LARGE, Verdict.FILE_REFUSED):
            self._put_back(result, outcome)
            if outgoing.content.version_id == run.version_id:
                lifecycle.pause(run, PauseReason.CONTENT, outcome.description)
        else:
            reason = Reason(verdict.value) if verdict.value in Reason.values else Reason.REFUSED
            self._fail(run, result, reason, outcome.description)
            if verdict in _GONE and outgoing.subscriber:
                cause = consent.Cause(Route.DELIVERY, self._now)
                leavers.lose(Subscriber(pk=outgoing.subscriber.id), _GONE[verdict], cause)

    def _fail(self, run: Run, result: Result, reason: Reason, detail: str) -> None:
        self._change(result, _Change(_State.FAILED, reason, detail))
        if reason not in _PERSONAL:
            run.failure_streak += 1
        if run.failure_streak >= _MOST_FAILURES:
            lifecycle.pause(run, PauseReason.FAILURES, detail)

    def _put_back(self, result: Result, outcome: Outcome, seconds: float = 0) -> None:
        # At the back of the queue, so that a resumed run tries someone else first.
        due_at = self._now + timedelta(seconds=seconds)
        self._change(result, _Change(_State.PENDING, detail=outcome.description, due_at=due_at))

    def _change(self, result: Result, change: _Change) -> None:
        self._changes[change].append(result.outgoing.delivery_id)

    def _write_sent(self) -> None:
        if not self._sent:
            return
        # One statement for all: each row looks its message ids up in one JSON object, by its id.
        own_message_ids = "(%s)::jsonb -> id::text"
        if connection.vendor == "sqlite":
            own_message_ids = """json_extract(%s, '$."' || id || '"')"""
        Delivery.objects.filter(pk__in=self._sent).update(
            state=_State.SENT,
            reason="",
            detail="",
            claim=None,
            message_ids=RawSQL(own_message_ids, [json.dumps(self._sent)]),
        )

    def _write_changes(self) -> None:
        for change, ids in self._changes.items():
            columns: dict[str, object] = {"state": change.state, "reason": change.reason}
            if change.detail is not None:
                columns["detail"] = change.detail
            if change.due_at:
                columns["due_at"] = change.due_at
            if not change.counts_as_attempt:
                columns["attempts"] = F("attempts") - 1
            Delivery.objects.filter(pk__in=ids).update(claim=None, **columns)
