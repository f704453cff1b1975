"""Gives a bot's next send times to its replies and then its runs, and marks them as claimed."""

import math
import random
from collections import defaultdict
from datetime import datetime
from functools import cache
from uuid import UUID

from django.db.models import F

from broadcasts.botapi import limits
from broadcasts.models import Delivery, Pace, Run
from broadcasts.sending import chat_limits, correction_edits, next_deliveries, policy, reply_queue
from broadcasts.sending import pace as pacing
from broadcasts.sending.contents import Contents
from broadcasts.sending.next_deliveries import Chosen
from broadcasts.sending.outgoing import Content, Outgoing
from broadcasts.sending.policy import Priority
from broadcasts.sending.traffic import Traffic
from subscribers import clock, prepared, recipients

_State = Delivery.State


class Claim:
    """One tick's claim for one bot, whose pace row must be locked.

    `runs` are those that may send, each with when its earliest delivery is due. `token` marks the
    deliveries as this task's. `lead` and `period` are for `pace.Slots`. It claims no more than
    `most` deliveries.
    """

    def __init__(
        self,
        pace: Pace,
        runs: dict[Run, datetime],
        token: UUID,
        watch: clock.Running,
        lead: float,
        period: float,
        most: int = limits.OPEN_REQUESTS,
    ) -> None:
        self._pace = pace
        self._token = token
        self._watch = watch
        self._now = watch.now()
        self._first_due = runs
        # The runs take turns at being first, because the first gets any odd slot.
        self._runs = sorted(runs, key=lambda run: (run.pk <= pace.turn, run.pk))
        for run in runs:
            run.bot = pace.bot
        any_paid = pace.bot.paid and any(run.paid for run in runs)
        self._slots = pacing.Slots(pace, any_paid, self._now, lead, period)
        self._contents = cache(Contents)  # of a hundred runs, only a few get a slot
        self._most = most
        self._run_dry: set[Run] = set()
        self._claimed: list[Outgoing] = []

    def take(self) -> list[Outgoing]:
        chat_limits.forget_rested(self._pace, self._now)
        replies = reply_queue.claim(self._pace, self._slots, self._token, self._watch)
        return replies + self._claim_for_runs()

    def _claim_for_runs(self) -> list[Outgoing]:
        if self._runs and self._pace.probe == Pace.Probe.GET_ME:
            return [Outgoing(self._contents(self._runs[0]).all[0], may_be_late=True, is_probe=True)]
        if not self._runs:
            return []
        self._traffic = Traffic(self._pace.bot_id)
        by_priority = defaultdict(list)
        for run in self._runs:
            by_priority[policy.of(run).priority].append(run)
        # The first of a priority gets any odd slot. The few that go ahead draw lots for that.
        for priority in (Priority.PROMPT, Priority.SERVICE, Priority.URGENT):
            runs, within_half = by_priority[priority], priority is Priority.SERVICE
            random.shuffle(runs)
            self._continue_posts(runs, within_half)
            if priority is Priority.URGENT:  # which would leave people with half a post for long
                self._continue_posts(by_priority[Priority.SHARED])
            self._share_among(runs, within_half)
        claimed_ahead = len(self._claimed)
        self._share_among(by_priority[Priority.SHARED])
        if len(self._claimed) > claimed_ahead:
            self._pace.turn = self._claimed[claimed_ahead].content.run_id
        self._share_among(by_priority[Priority.SERVICE])
        return self._claimed

    def _share_among(self, runs: list[Run], within_half: bool = False) -> None:
        # A run with few deliveries due leaves part of its share, which the others can use.
        for _round in range(min(2, len(runs))):
            wanting = [run for run in runs if run not in self._run_dry]
            for position, run in enumerate(wanting):
                share = math.ceil(self._room_for(run, within_half) / (len(wanting) - position))
                if share > 0 and self._claim(run, share, within_half) < share:
                    self._run_dry.add(run)

    def _continue_posts(self, runs: list[Run], within_half: bool = False) -> None:
        for run in runs:
            if _has_continuations(run) and (room := self._room_for(run, within_half)):
                self._claim(run, room, within_half, continuing=True)

    def _room_for(self, run: Run, within_half: bool) -> int:
        """How many deliveries the run could claim at most, if it were the only one."""
        in_flight = self._traffic.in_flight
        most_open = 1 if self._pace.probe else self._slots.most_open
        room = min(most_open - in_flight.total(), self._most - len(self._claimed))
        if room <= 0 or not self._slots.room(1, run.paid):
            return 0
        contents = self._contents(run).all
        if all(_goes_alone(run, content) for content in contents):
            room = min(room, 1 - in_flight[run.pk])
        slots = self._slots_for(min(contents, key=_cost), within_half)
        return max(0, min(room, slots))

    def _slots_for(self, content: Content, within_half: bool) -> int:
        room = self._slots.room(_cost(content), content.paid, _pins(content))
        if within_half:
            return min(room, self._slots.room_in_half(_cost(content), content.paid))
        return room

    def _claim(self, run: Run, wanted: int, within_half: bool, continuing: bool = False) -> int:
        chosen = next_deliveries.next_deliveries(
            run, self._pace, self._traffic, wanted, self._first_due[run], self._now, continuing
        )
        contents, batch = self._contents(run), list[Outgoing]()
        for one in _with_tags(chosen) if contents.tests_tags else chosen:
            content = contents.of(one.delivery.arm, one.delivery.part)
            if not contents.is_one_message and self._must_wait(run, content, batch, within_half):
                self._run_dry.add(run)  # so that nobody else starts their post meanwhile
                break
            batch.append(self._give_slot(run, content, one, within_half))
            if not contents.is_one_message and _goes_alone(run, content):
                self._run_dry.add(run)
                break
        self._mark_as_sending(run, batch)
        self._claimed += batch
        self._traffic.note_claimed(run, [outgoing.chat_id for outgoing in batch])
        return len(batch)

    def _must_wait(
        self, run: Run, content: Content, batch: list[Outgoing], within_half: bool
    ) -> bool:
        """Where a run's requests differ, `_room_for` could only assume the easiest of them."""
        if _goes_alone(run, content) and (batch or self._traffic.in_flight[run.pk]):
            return True
        return not self._slots_for(content, within_half)

    def _give_slot(self, run: Run, content: Content, chosen: Chosen, within_half: bool) -> Outgoing:
        delivery, recipient, data = chosen
        chat_id = delivery.chat_id or 0
        # A group's id can change after it was planned. An edit must still go to the old chat.
        if run.kind == Run.Kind.SEND and recipient and recipient.chat_id != chat_id:
            chat_id = recipient.chat_id
            Delivery.objects.filter(pk=delivery.pk).update(chat_id=chat_id)
        cost = _cost(content)
        if run.kind == Run.Kind.RECALL:
            cost = max(1, len(delivery.message_ids or []))
        slot = self._slots.take(cost, content.paid, _pins(content))
        if within_half:
            self._slots.take_from_half(cost, content.paid)
        if _counts_for_chat(run, content, chat_id):
            chat_limits.spend(self._pace, chat_id, cost - _pins(content), self._now)
        # Lateness matters only where a burst could pass the limit: not for a lone message, and
        # not at a rate above any that Telegram has.
        may_be_late = self._slots.rate > limits.PAID_RATE or _goes_alone(run, content)
        return Outgoing(
            content,
            chat_id,
            recipient,
            variant=content.message.variant_for(recipient.language if recipient else ""),
            delivery_id=delivery.pk,
            message_ids=delivery.message_ids,
            send_at=self._watch.as_monotonic(slot),
            cost=cost,
            may_be_late=may_be_late,
            is_probe=bool(self._pace.probe),
            throttles=delivery.throttles or 0,
            data=data,
            is_direct=bool(delivery.direct_id),
        )

    def _mark_as_sending(self, run: Run, batch: list[Outgoing]) -> None:
        # A post keeps the version of its first part, so that a correction knows to reach it.
        ids_by_variant: dict[str | None, list[int]] = defaultdict(list)
        for outgoing in batch:
            is_continued = run.kind == Run.Kind.SEND and outgoing.content.place.part > 0
            ids_by_variant[None if is_continued else outgoing.variant].append(outgoing.delivery_id)
        for variant, ids in ids_by_variant.items():
            is_first = variant is not None
            _mark(ids, self._token, self._now, run.version_id, variant or "", is_first=is_first)


@prepared.update
def _mark(
    ids: list[int], token: UUID, now: datetime, version_id: int, variant: str, *, is_first: bool
) -> prepared.Change:
    columns = {
        "state": _State.SENDING,
        "claim": token,
        "reason": "",
        "attempts": F("attempts") + 1,
        "at": now,
    }
    if is_first:
        columns.update(version=version_id, variant=variant)
    return Delivery.objects.filter(pk__in=ids), columns


def _with_tags(chosen: list[Chosen]) -> list[Chosen]:
    names = recipients.tag_names_by_id([one.recipient.id for one in chosen if one.recipient])
    return [
        one._replace(recipient=one.recipient._replace(tag_names=names[one.recipient.id]))
        if one.recipient
        else one
        for one in chosen
    ]


def _has_continuations(run: Run) -> bool:
    """Whether a recipient can need more than one request."""
    if run.kind == Run.Kind.SEND:
        return run.has_parts
    return run.kind == Run.Kind.CORRECT and len(correction_edits.of(run)) > 1


def _goes_alone(run: Run, content: Content) -> bool:
    """A first message goes alone, so Telegram rejects a bad one once and gets each file once."""
    if content.must_upload:
        return True
    if not policy.of(run).learns_from_failures:
        return False
    marks = map(content.mark, content.message.variants)
    return not any(mark in run.accepted_variants for mark in marks)


def _cost(content: Content) -> int:
    """How much of the bot's rate the request takes. A recall may delete further parts too."""
    if content.kind == Run.Kind.CORRECT:
        return 1
    return content.message.size + _pins(content)


def _counts_for_chat(run: Run, content: Content, chat_id: int) -> bool:
    if run.kind == Run.Kind.RECALL:
        return False
    # Noting a thousand people a second in the pace row would slow the run. It writes to each only
    # once, which a person's allowance can take on top of what is noted.
    is_large_and_fast = content.paid and run.recipients > limits.PAID_RATE and not run.is_rolling
    return not (is_large_and_fast and chat_id > 0 and len(content.post) < 2)


def _pins(content: Content) -> int:
    return 1 if content.kind == Run.Kind.SEND and content.message.pin else 0
