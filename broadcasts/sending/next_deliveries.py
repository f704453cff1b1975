"""Picks a run's next deliveries, and skips or puts off those that must not go now."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from django.db.models import QuerySet

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.models import Delivery, DirectMessage, Pace, Reason, Run
from broadcasts.models.delivery import IS_MID_POST, IS_RANKED, RUN_OF_RANKED, Rank
from broadcasts.sending import (
    arms,
    chat_limits,
    follow_up_repeats,
    list_data,
    policy,
    run_order,
    skipping,
    timing,
    withdrawals,
)
from broadcasts.sending.traffic import Traffic
from subscribers import prepared, recipients, selection
from subscribers.recipients import Recipient

_State = Delivery.State
# So that one tick stays short, however many in a row have unsubscribed or are asleep.
_MOST_PASSED_OVER = 400
_WAIT_FOR_RESPONSE = timedelta(seconds=1)


class Due(NamedTuple):
    """The columns of a pending delivery that a claim needs."""

    pk: int
    subscriber_id: int | None
    chat_id: int | None
    message_ids: list[int] | None
    at: datetime | None  # in a correction or a recall, when the original was sent
    throttles: int | None
    direct_id: int
    arm: int | None
    part: int
    attempts: int


class Chosen(NamedTuple):
    delivery: Due
    recipient: Recipient | None
    data: Json | None = None  # of a direct message, or of their row in a list


def next_deliveries(
    run: Run,
    pace: Pace,
    traffic: Traffic,
    wanted: int,
    first_due: datetime,
    now: datetime,
    continuing: bool = False,
) -> list[Chosen]:
    """Locks them. `first_due` is when the run's earliest pending delivery is due.

    With `continuing`, only those that have had a part of their post.
    """
    if not continuing and traffic.is_held_up(run):
        return []
    passed_over = 0
    while True:
        # Each round looks further, since many of the last were passed over.
        due = _lock_next(run, first_due, now, wanted + passed_over, continuing)
        if run.winner is not None and run.test:
            due = _take_out_of_test(due)
        chosen = _Round(run, pace, traffic, due, now).pass_over_unfit() if due else []
        passed_over += len(due) - len(chosen)
        has_enough = len(chosen) >= min(wanted, len(due))
        if has_enough or passed_over > _MOST_PASSED_OVER or traffic.is_held_up(run):
            return chosen[:wanted]


def _lock_next(
    run: Run, first_due: datetime, now: datetime, most: int, continuing: bool
) -> list[Due]:
    """Ranked deliveries come first as soon as they are due, however long the rest have been."""
    rows = []
    if not (continuing or run.is_rolling or run.parent_id):
        rows += _lock_ranked(run.pk, first_due, now, most=most)
    if len(rows) < most:
        rows += _lock_due(run.pk, first_due, now, most=most, continuing=continuing)
    return list({due.pk: due for due in map(Due._make, rows)}.values())[:most]


@prepared.select
def _lock_ranked(
    run_id: int, first_due: datetime, now: datetime, *, most: int
) -> QuerySet[Delivery, tuple[object, ...]]:
    # Naming each rank lets the search jump over those of it who are not due.
    ranks = [rank.value for rank in Rank if rank is not Rank.REST]
    ranked = Delivery.objects.alias(of_run=RUN_OF_RANKED).filter(
        IS_RANKED, rank__in=ranks, of_run=run_id, due_at__gte=first_due, due_at__lte=now
    )
    rows = ranked.select_for_update(skip_locked=True).order_by("rank", "due_at", "pk")
    return rows.values_list(*Due._fields)[:most]


@prepared.select
def _lock_due(
    run_id: int, first_due: datetime, now: datetime, *, most: int, continuing: bool
) -> QuerySet[Delivery, tuple[object, ...]]:
    # PostgreSQL keeps the index entries of sent rows until a vacuum, and they sort first. The
    # lower bound lets the search jump over them.
    pending = Delivery.objects.filter(
        run=run_id, state=_State.PENDING, due_at__gte=first_due, due_at__lte=now
    )
    if continuing:
        pending = pending.filter(IS_MID_POST)
    rows = pending.select_for_update(skip_locked=True).order_by("due_at", "pk")
    return rows.values_list(*Due._fields)[:most]


def _take_out_of_test(due: list[Due]) -> list[Due]:
    """The winner goes to all who were never tried, even in the test's share."""
    untried = {each.pk for each in due if each.arm is not None and not (each.part or each.attempts)}
    Delivery.objects.filter(pk__in=untried).update(arm=None)
    return [each._replace(arm=None) if each.pk in untried else each for each in due]


class _Round:
    """Reads what there is to know of some due deliveries, and judges each."""

    def __init__(
        self, run: Run, pace: Pace, traffic: Traffic, due: list[Due], now: datetime
    ) -> None:
        self._run, self._policy, self._pace = run, policy.of(run), pace
        self._traffic, self._due, self._now = traffic, due, now
        people = [delivery.subscriber_id for delivery in due if delivery.subscriber_id]
        self._recipients = recipients.by_id(people)
        self._capped, self._cap_undecided = timing.at_cap(run, people, now)
        self._earliest_in = cache(partial(timing.earliest, run, now=now))
        self._left_topic: set[int] = set()
        if self._policy.needs_consent:
            self._left_topic = selection.left_by_choice(run.bot_id, run.version.audience, people)
        self._first_in_line = traffic.first_in_line(run, people, now) if run.is_rolling else {}
        self._behind_until: dict[int, datetime] = {}
        if traffic.follows_another(run):
            self._behind_until = run_order.behind_until(run, people, now)
        self._data: dict[int, Json | None] = {}
        self._unwanted: dict[int, Reason] = {}  # by direct message
        self._read_direct_messages()
        self._listed = list_data.of(run, people)
        self._reached_meanwhile = follow_up_repeats.reached_meanwhile(run, people)
        self._seen_by_chat: Counter[int] = Counter()
        self._chosen_chats: set[int] = set()

    def pass_over_unfit(self) -> list[Chosen]:
        """Returns the rest. Those that are passed over take none of the bot's rate."""
        chosen: list[Chosen] = []
        skips: dict[Reason, list[int]] = defaultdict(list)
        waits: dict[timing.Earliest, list[int]] = defaultdict(list)
        for delivery in self._due:
            recipient = self._recipients.get(delivery.subscriber_id or 0)
            behind_until = not delivery.part and self._behind_until.get(delivery.subscriber_id or 0)
            if reason := self._reason_to_skip(delivery, recipient):
                skips[reason].append(delivery.pk)
            elif wait := self._long_wait(delivery, recipient):
                waits[wait].append(delivery.pk)
            elif behind_until and behind_until > self._now:
                waits[timing.Earliest(behind_until, "")].append(delivery.pk)
            elif behind_until:
                # It stays where it is, or the whole run would be rewritten again and again.
                self._traffic.note_held_up(self._run)
            elif delivery.subscriber_id in self._capped and not delivery.part:
                skips[Reason.CAPPED].append(delivery.pk)
            elif until := self._busy_until(delivery):
                waits[timing.Earliest(until, "")].append(delivery.pk)
            else:
                self._chosen_chats.add(delivery.chat_id or 0)
                own = self._listed.get(delivery.subscriber_id or 0)
                data = own.data if own else self._data.get(delivery.direct_id)
                chosen.append(Chosen(delivery, recipient, data))

        for reason, ids in skips.items():
            skipping.skip(Delivery.objects.filter(pk__in=ids), reason, self._now)
        for wait, ids in waits.items():
            Delivery.objects.filter(pk__in=ids).update(due_at=wait.at, reason=wait.reason)
        return chosen

    def _read_direct_messages(self) -> None:
        ids = [delivery.direct_id for delivery in self._due if delivery.direct_id]
        if not ids:
            return
        messages = DirectMessage.objects.filter(pk__in=ids)
        addressed: dict[int, str] = {}
        for pk, data, expires_at, external_id in messages.values_list(
            "pk", "data", "expires_at", "external_id"
        ):
            self._data[pk] = data or {}
            if self._policy.is_new and external_id:
                addressed[pk] = external_id
            if self._policy.is_new and expires_at and expires_at <= self._now:
                self._unwanted[pk] = Reason.EXPIRED
        people = {each.direct_id: each.subscriber_id for each in self._due if each.subscriber_id}
        if addressed:
            self._unwanted |= withdrawals.moved_among(addressed, people)
        if self._run.step_id:
            self._unwanted |= withdrawals.among(self._run.step_id, people)

    def _reason_to_skip(self, delivery: Due, recipient: Recipient | None) -> Reason | None:
        if delivery.chat_id is None:
            return Reason.ERASED
        if self._run.kind == Run.Kind.RECALL:
            is_too_old = delivery.at and self._now - delivery.at > limits.RECALL_WINDOW
            return Reason.TOO_OLD if is_too_old else None
        if recipient is None:
            return Reason.MERGED
        standing = recipient.subscribed, recipient.reachability, recipient.admission
        if reason := self._policy.reason_to_skip(*standing):
            return reason
        if recipient.id in self._left_topic:
            return Reason.LEFT_TOPIC
        if recipient.id in self._reached_meanwhile and not delivery.part:
            return Reason.NOT_IN_AUDIENCE
        if own := self._listed.get(recipient.id):
            return own.skip
        return self._unwanted.get(delivery.direct_id)

    def _long_wait(self, delivery: Due, recipient: Recipient | None) -> timing.Earliest | None:
        """A post that has begun goes on in quiet hours too. Its later parts make no sound."""
        if arms.must_wait(self._run, delivery.arm):
            return timing.Earliest(arms.HELD_UNTIL, Reason.WINNER)
        if not recipient or delivery.part:
            return None
        earliest = self._earliest_in(recipient.time_zone)
        return earliest if earliest.reason else None

    def _busy_until(self, delivery: Due) -> datetime | None:
        chat_id, subscriber_id = delivery.chat_id or 0, delivery.subscriber_id or 0
        ahead = self._seen_by_chat[chat_id]
        self._seen_by_chat[chat_id] += 1
        until = chat_limits.busy_until(self._pace, chat_id, self._now)
        is_in_use = chat_id in self._traffic.busy_chats or chat_id in self._chosen_chats
        is_behind = self._first_in_line.get(subscriber_id, delivery.direct_id) < delivery.direct_id
        if not delivery.part and self._policy.priority >= policy.Priority.URGENT:
            is_in_use = is_in_use or chat_id in self._traffic.mid_post
        if is_in_use or (is_behind and not delivery.part) or (until and ahead):
            return (until or self._now) + chat_limits.wait_behind(ahead)
        if subscriber_id in self._cap_undecided and not delivery.part:
            return self._now + _WAIT_FOR_RESPONSE
        return until
