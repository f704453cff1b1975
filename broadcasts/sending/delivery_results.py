"""Writes what became of each request. docs/guarantees.md has this module as a table."""

import json
import random
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Case, F, QuerySet, TextField, Value, When
from django.db.models.functions import Coalesce

from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Delivery, Pace, PauseReason, Reason, Run, SentPoll
from broadcasts.sending import (
    bounces,
    chat_limits,
    file_ids,
    late_responses,
    lifecycle,
    policy,
    reply_queue,
    responses,
    supergroups,
)
from broadcasts.sending import pace as pacing
from broadcasts.sending.outgoing import NO_PICTURES, Outgoing, Result
from subscribers import batches, prepared
from subscribers.models import Reachability

_State = Delivery.State
_MOST_FAILURES = 50
_MOST_EQUAL_REFUSALS = 5
_MOST_UNKNOWN_PROBES = 20
_PIN_FAILED = "pinChatMessage: "

_GONE = {
    Verdict.BLOCKED: Reachability.BLOCKED,
    Verdict.KICKED: Reachability.BLOCKED,
    Verdict.DEACTIVATED: Reachability.UNREACHABLE,
    Verdict.CHAT_NOT_FOUND: Reachability.UNREACHABLE,
    Verdict.NEVER_STARTED: Reachability.UNREACHABLE,
}
# These are about one person, so they say nothing of the list as a whole.
_PERSONAL = {
    Reason.BLOCKED,
    Reason.KICKED,
    Reason.DEACTIVATED,
    Reason.MESSAGE_GONE,
    Reason.NO_VOICE,
}
_COUNTERS = (
    "accepted_variants",
    "failure_streak",
    "refusal",
    "refused_ids",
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
    throttles: int | None = None
    keeps_rank: bool = True  # or else it no longer holds up those of lower ranks


class Recording:
    """One tick's results for one bot, whose pace row must be locked."""

    def __init__(self, pace: Pace, token: UUID, now: datetime) -> None:
        self._pace = pace
        self._token = token
        self._now = now
        self._sent: dict[int, list[int]] = {}  # message ids by delivery
        self._continued: dict[int, list[int]] = {}  # the same, where more of the post is to come
        self.continuing_runs: set[int] = set()
        self._texts: dict[int, str] = {}  # of the direct messages among those
        self._polls: list[SentPoll] = []
        self._changes: dict[_Change, list[int]] = defaultdict(list)
        self._new_chat_ids: dict[int, int] = {}
        self._gone: dict[tuple[int, int], Reachability] = {}  # by run and subscriber

    def write(self, results: list[Result]) -> None:
        of_replies = [result for result in results if result.outgoing.reply]
        if of_replies:
            reply_queue.record(self._pace, of_replies, self._token, self._now)
        of_runs = [result for result in results if not result.outgoing.reply]
        if of_runs:
            self._write_for_runs(of_runs)

    def _write_for_runs(self, results: list[Result]) -> None:
        run_ids = sorted({result.outgoing.content.run_id for result in results})
        runs = {run_id: lifecycle.lock(run_id) for run_id in run_ids}
        ids = [result.outgoing.delivery_id for result in results]
        own = _lock_own_deliveries(ids, self._token)
        states = {pk: state for pk, state, _chat_id in own}
        # The sweep took this task for dead, and made these unknown.
        late: dict[Run, list[int]] = defaultdict(list)
        for result in results:
            run, delivery_id = runs[result.outgoing.content.run_id], result.outgoing.delivery_id
            throttles = self._note_for_bot(run, result)
            if delivery_id in states:
                if states[delivery_id] != _State.SENDING:
                    lifecycle.reopen(run)
                    late[run].append(delivery_id)
                self._settle(run, result, throttles)
        self._write_accepted(self._sent, is_last=True)
        self._write_accepted(self._continued, is_last=False)
        SentPoll.objects.bulk_create(self._polls)
        self._write_changes()
        if erased := {pk for pk, _state, chat_id in own if chat_id is None}:
            self._forget([r.outgoing for r in results if r.outgoing.delivery_id in erased])
        for run in runs.values():
            prepared.save(run, _COUNTERS)
            self._put_back_refused(run)
        for run, delivery_ids in late.items():
            late_responses.catch_up(run, delivery_ids, self._now)
        bounces.store(self._gone, self._now)
        for old_chat_id, new_chat_id in self._new_chat_ids.items():
            supergroups.migrate(self._pace.bot, old_chat_id, new_chat_id)

    def _forget(self, erased: list[Outgoing]) -> None:
        """These people were erased while their requests were open. Only the outcome may stay."""
        ids = [outgoing.delivery_id for outgoing in erased]
        Delivery.objects.filter(pk__in=ids).update(**Delivery.BLANK)
        for outgoing in erased:
            chat_limits.forget(self._pace, outgoing.chat_id)

    def _note_for_bot(self, run: Run, result: Result) -> int:
        """Returns how many 429s the chat has earned."""
        if outcome := result.outcome:
            responses.note_for_outages(self._pace, result, outcome, self._now)
            if result.outgoing.delivery_id:
                pacing.tally(self._pace, outcome.verdict)
        return responses.note(self._pace, result, run.started_at, self._now)

    def _settle(self, run: Run, result: Result, throttles: int) -> None:
        outcome = result.outcome
        if outcome:
            run.send_lapses = 0

        if result.bad_values:
            self._fail(run, result, Reason.BAD_VALUES, result.bad_values)
        elif outcome is None or outcome.verdict is Verdict.TOKEN_REVOKED:
            self._change(result, _Change(_State.PENDING, counts_as_attempt=False))
        elif outcome.verdict in (Verdict.ACCEPTED, Verdict.NOT_MODIFIED):
            self._accept(run, result)
        elif (
            outcome.verdict is Verdict.MESSAGE_GONE and run.kind == Run.Kind.RECALL and run.repeats
        ):
            self._accept(run, result)  # the try that got no response has deleted it
        elif outcome.verdict is Verdict.THROTTLED and throttles >= responses.MOST_THROTTLES:
            self._fail(run, result, Reason.THROTTLED, outcome.description)
        elif outcome.verdict is Verdict.THROTTLED:
            to_the_back = _Change(
                _State.PENDING, due_at=self._now, counts_as_attempt=False, throttles=throttles
            )
            self._change(result, to_the_back._replace(keeps_rank=not result.outgoing.throttles))
        elif outcome.verdict is Verdict.NEVER_LEFT:
            self._put_back(result, outcome, seconds=random.uniform(0.5, 1.5))
        elif outcome.verdict is Verdict.UNKNOWN:
            self._leave_unknown(run, result, outcome)
        else:
            self._settle_refusal(run, result, outcome)

    def _accept(self, run: Run, result: Result) -> None:
        outgoing, content = result.outgoing, result.outgoing.content
        if content.is_last:
            self._sent[outgoing.delivery_id] = _all_message_ids(result)
            run.sent += 1
        else:
            self._continued[outgoing.delivery_id] = _all_message_ids(result)
            self.continuing_runs.add(run.pk)
        if outgoing.is_direct and result.shown_text:
            self._texts[outgoing.delivery_id] = result.shown_text
        if result.poll_id and content.message.poll:
            poll = SentPoll(run=run, delivery_id=outgoing.delivery_id, poll_id=result.poll_id)
            poll.part = content.place.part
            self._polls.append(poll)
        if result.pin and not result.pin.accepted:
            state = _State.SENT if content.is_last else _State.PENDING
            self._change(result, _Change(state, detail=_PIN_FAILED + result.pin.description))
        file_ids.remember(self._pace.bot, result.new_file_ids, result.shapes)
        # A correction may have replaced the text while this request was on its way.
        is_current = content.version_id == run.version_id
        if is_current and content.mark(outgoing.variant) not in run.accepted_variants:
            run.accepted_variants.append(content.mark(outgoing.variant))
            # Only a first message decides for the rest, since a later failure may be a passing one.
            if result.lost_pictures and not outgoing.data:
                run.accepted_variants.append(content.mark(NO_PICTURES))
        if content.items and not content.must_upload:
            run.reuploads = 0
        if content.paid:
            run.paid_messages += len(result.message_ids)
        run.unknown_probes = 0
        if not content.is_last:
            return  # or a later part that fails for everyone would never make a streak
        run.failure_streak = 0
        # Enough to pause the run stay listed until it is resumed, with those still in flight.
        if len(run.refused_ids) < _MOST_EQUAL_REFUSALS:
            run.refused_ids = []

    def _leave_unknown(self, run: Run, result: Result, outcome: Outcome) -> None:
        self._change(result, _Change(_State.UNKNOWN, Reason.NO_RESPONSE, outcome.description))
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
        elif verdict is Verdict.CANNOT_SEND:
            self._put_back(result, outcome, keeps_rank=False)
            is_old = outgoing.content.message.article and "not found" in outcome.description.lower()
            reason = PauseReason.NO_ARTICLES if is_old else PauseReason.REFUSED
            lifecycle.pause(run, reason, outcome.description)
        elif verdict is Verdict.FILE_REFUSED and outgoing.content.file_ids:
            self._put_back(result, outcome)
            if file_ids.forget(outgoing.content):
                run.reuploads += 1
            if run.reuploads > 1:
                lifecycle.pause(run, PauseReason.CONTENT, outcome.description)
        elif verdict is Verdict.CONTENT_REJECTED and _blames_values(run, outgoing):
            self._fail(run, result, Reason.BAD_VALUES, outcome.description)
        elif verdict in (Verdict.CONTENT_REJECTED, Verdict.TOO_LARGE, Verdict.FILE_REFUSED):
            self._put_back(result, outcome, keeps_rank=False)
            if outgoing.content.version_id == run.version_id:
                lifecycle.pause(run, PauseReason.CONTENT, outcome.description)
        elif verdict is not Verdict.REFUSED and verdict.value in Reason.values:
            self._fail(run, result, Reason(verdict.value), outcome.description)
            if verdict in _GONE and outgoing.subscriber:
                self._gone[run.pk, outgoing.subscriber.id] = _GONE[verdict]
        else:
            self._note_unlisted_refusal(run, result, outcome.description)
            self._fail(run, result, Reason.REFUSED, outcome.description)

    def _note_unlisted_refusal(self, run: Run, result: Result, description: str) -> None:
        """A refusal that keeps coming is about the message or the bot, not about these people."""
        if not policy.of(run).learns_from_failures:
            return
        if description != run.refusal and len(run.refused_ids) < _MOST_EQUAL_REFUSALS:
            run.refusal, run.refused_ids = description, []
        run.refused_ids.append(result.outgoing.delivery_id)
        if len(run.refused_ids) >= _MOST_EQUAL_REFUSALS:
            lifecycle.pause(run, PauseReason.REFUSED, run.refusal)

    def _put_back_refused(self, run: Run) -> None:
        if len(run.refused_ids) >= _MOST_EQUAL_REFUSALS:
            refused = Delivery.objects.filter(pk__in=run.refused_ids, state=_State.FAILED)
            refused.update(state=_State.PENDING, reason="", due_at=self._now, rank=None)

    def _fail(self, run: Run, result: Result, reason: Reason, detail: str) -> None:
        self._change(result, _Change(_State.FAILED, reason, detail))
        if reason not in _PERSONAL and policy.of(run).learns_from_failures:
            run.failure_streak += 1
        if run.failure_streak >= _MOST_FAILURES:
            lifecycle.pause(run, PauseReason.FAILURES, detail)

    def _put_back(
        self, result: Result, outcome: Outcome, seconds: float = 0, keeps_rank: bool = True
    ) -> None:
        # At the back of the queue, so that a resumed run tries someone else first.
        due_at = self._now + timedelta(seconds=seconds)
        change = _Change(_State.PENDING, detail=outcome.description, due_at=due_at)
        self._change(result, change._replace(keeps_rank=keeps_rank))

    def _change(self, result: Result, change: _Change) -> None:
        self._changes[change].append(result.outgoing.delivery_id)

    def _write_accepted(self, message_ids: dict[int, list[int]], is_last: bool) -> None:
        if not message_ids:
            return
        texts = {pk: self._texts[pk] for pk in message_ids.keys() & self._texts.keys()}
        as_json = json.dumps(message_ids), json.dumps(texts, ensure_ascii=False)
        _mark_as_accepted(message_ids, *as_json, self._now, is_last=is_last)

    def _write_changes(self) -> None:
        for change, ids in self._changes.items():
            columns: dict[str, object] = {"state": change.state, "reason": change.reason}
            if change.detail is not None:
                columns["detail"] = change.detail
            if change.due_at:
                columns["due_at"] = change.due_at
            if change.throttles:
                columns["throttles"] = change.throttles
            if not change.keeps_rank:
                columns["rank"] = None
            if not change.counts_as_attempt:
                columns["attempts"] = F("attempts") - 1
            Delivery.objects.filter(pk__in=ids).update(claim=None, **columns)


@prepared.select
def _lock_own_deliveries(
    ids: list[int], token: UUID
) -> QuerySet[Delivery, tuple[int, str, int | None]]:
    """A delivery that was recorded already, or resent by staff, has lost our token."""
    own = Delivery.objects.filter(pk__in=ids, claim=token)
    return own.select_for_update().values_list("pk", "state", "chat_id")


@prepared.update
def _mark_as_accepted(
    ids: Collection[int], message_ids: str, texts: str, now: datetime, *, is_last: bool
) -> prepared.Change:
    """`message_ids` and `texts` are JSON objects, by delivery."""
    about_pin = When(detail__startswith=_PIN_FAILED, then=F("detail"))  # of its first part
    text = batches.by_own_id(texts, as_text=True)
    columns: dict[str, object] = {
        "state": _State.SENT if is_last else _State.PENDING,
        "reason": "",
        "earlier_reason": "",
        "detail": Case(about_pin, default=Value(""), output_field=TextField()),
        "claim": None,
        "message_ids": batches.by_own_id(message_ids),
        "text": Coalesce(text, F("text"), output_field=TextField()),
    }
    if not is_last:
        columns.update(part=F("part") + 1, due_at=now, attempts=F("attempts") - 1, throttles=None)
    return Delivery.objects.filter(pk__in=ids), columns


def _all_message_ids(result: Result) -> list[int]:
    """In a post of several parts, 0 keeps the place of a message that was given no id."""
    content = result.outgoing.content
    if content.kind != Run.Kind.SEND or len(content.post) < 2:
        return result.message_ids
    missing = [0] * (content.message.size - len(result.message_ids))
    return [*(result.outgoing.message_ids or []), *result.message_ids, *missing]


def _blames_values(run: Run, outgoing: Outgoing) -> bool:
    """Whether a rejected text is this recipient's fault, as when others have got it."""
    has_passed = outgoing.content.mark(outgoing.variant) in run.accepted_variants
    return has_passed or not policy.of(run).learns_from_failures
