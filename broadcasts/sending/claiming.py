"""Gives a bot's next send times to its replies and then its runs, and marks them as claimed."""

import math
import random
from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.db.models import F

from broadcasts.botapi import limits
from broadcasts.composing.message import Message
from broadcasts.models import Delivery, Link, Pace, Run
from broadcasts.sending import chat_limits, choosing, file_ids, policy, replying
from broadcasts.sending import pace as pacing
from broadcasts.sending.outgoing import Content, Outgoing
from broadcasts.sending.policy import Priority
from broadcasts.sending.traffic import Traffic
from subscribers import clock

_State = Delivery.State


class Claim:
    """One tick's claim for one bot, whose pace row must be locked.

    `runs` are those that may send, each with when its earliest delivery is due. `token` marks the
    deliveries as this task's. `lead` and `period` are for `pace.Slots`.
    """

    def __init__(
        self,
        pace: Pace,
        runs: dict[Run, datetime],
        token: UUID,
        watch: clock.Running,
        lead: float,
        period: float,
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
        self._contents = {run: _content_of(run) for run in runs}
        self._run_dry: set[Run] = set()
        self._claimed: list[Outgoing] = []

    def take(self) -> list[Outgoing]:
        chat_limits.forget_rested(self._pace, self._now)
        replies = replying.claim(self._pace, self._slots, self._token, self._watch)
        return replies + self._claim_for_runs()

    def _claim_for_runs(self) -> list[Outgoing]:
        if self._runs and self._pace.probe == Pace.Probe.GET_ME:
            return [Outgoing(self._contents[self._runs[0]], may_be_late=True, is_probe=True)]
        if not self._runs:
            return []
        self._traffic = Traffic(self._pace.bot_id)
        by_priority = defaultdict(list)
        for run in self._runs:
            by_priority[policy.of(run).priority].append(run)
        # The first of a priority gets any odd slot. The few that go ahead draw lots for that.
        for priority in (Priority.PROMPT, Priority.SERVICE, Priority.URGENT):
            random.shuffle(by_priority[priority])
            self._share_among(by_priority[priority], within_half=priority is Priority.SERVICE)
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

    def _room_for(self, run: Run, within_half: bool) -> int:
        """How many deliveries the run could claim, if it were the only one."""
        content, in_flight = self._contents[run], self._traffic.in_flight
        most_open = 1 if self._pace.probe else self._slots.most_open
        room = most_open - in_flight.total()
        if self._sends_one_first(run):
            room = min(room, 1 - in_flight[run.pk])
        if within_half:
            room = min(room, self._slots.room_in_half(_cost(content), content.paid))
        return min(room, self._slots.room(_cost(content), content.paid, _pins(content)))

    def _sends_one_first(self, run: Run) -> bool:
        """So that Telegram rejects a bad message once, and is given each file once."""
        is_untried = policy.of(run).learns_from_failures and not run.accepted_variants
        return is_untried or self._contents[run].must_upload

    def _claim(self, run: Run, wanted: int, within_half: bool) -> int:
        chosen = choosing.next_deliveries(
            run, self._pace, self._traffic, wanted, self._first_due[run], self._now
        )
        if not chosen:
            return 0
        batch = [self._give_slot(run, one) for one in chosen]
        if within_half:
            content = self._contents[run]
            self._slots.take_from_half(len(batch) * _cost(content), content.paid)
        self._mark_as_sending(run, batch)
        self._claimed += batch
        self._traffic.note_claimed(run, [outgoing.chat_id for outgoing in batch])
        return len(batch)

    def _give_slot(self, run: Run, chosen: choosing.Chosen) -> Outgoing:
        content, (delivery, recipient, data) = self._contents[run], chosen
        chat_id = delivery.chat_id or 0
        # A group's id can change after it was planned. An edit must still go to the old chat.
        if run.kind == Run.Kind.SEND and recipient and recipient.chat_id != chat_id:
            chat_id = recipient.chat_id
            Delivery.objects.filter(pk=delivery.pk).update(chat_id=chat_id)
        slot = self._slots.take(_cost(content), content.paid, _pins(content))
        if _counts_for_chat(run, content, chat_id):
            chat_limits.spend(self._pace, chat_id, _cost(content) - _pins(content), self._now)
        # Lateness matters only where a burst could pass the limit: not for a lone message, and
        # not at a rate above any that Telegram has.
        may_be_late = self._sends_one_first(run) or self._slots.rate > limits.PAID_RATE
        return Outgoing(
            content,
            chat_id,
            recipient,
            variant=content.message.variant_for(recipient.language if recipient else ""),
            delivery_id=delivery.pk,
            message_ids=delivery.message_ids,
            send_at=self._watch.as_monotonic(slot),
            may_be_late=may_be_late,
            is_probe=bool(self._pace.probe),
            throttles=delivery.throttles or 0,
            data=data,
        )

    def _mark_as_sending(self, run: Run, batch: list[Outgoing]) -> None:
        ids_by_variant = defaultdict(list)
        for outgoing in batch:
            ids_by_variant[outgoing.variant].append(outgoing.delivery_id)
        for variant, ids in ids_by_variant.items():
            Delivery.objects.filter(pk__in=ids).update(
                state=_State.SENDING,
                claim=self._token,
                version=run.version_id,
                variant=variant,
                reason="",
                attempts=F("attempts") + 1,
                at=self._now,
            )


def _content_of(run: Run) -> Content:
    message = Message.of(run.version)
    link_ids = {}
    if message.track_clicks:
        links = Link.objects.filter(run=run.parent_id or run.pk)
        link_ids = dict(links.values_list("address", "pk"))
    return Content(
        run.bot,
        run.bot.token,
        message,
        run.kind,
        run.pk,
        run.version_id,
        paid=run.paid and run.bot.paid,
        file_ids=file_ids.known(run.bot, message),
        link_ids=link_ids,
        shapes=file_ids.shapes(run.bot, message),
        data=run.data,
    )


def _cost(content: Content) -> int:
    """How much of the bot's rate one recipient takes."""
    if content.kind == Run.Kind.CORRECT:
        return 1
    if content.kind == Run.Kind.RECALL:
        return max(1, len(content.message.media))
    return content.message.cost


def _counts_for_chat(run: Run, content: Content, chat_id: int) -> bool:
    if run.kind == Run.Kind.RECALL:
        return False
    # Noting a thousand people a second in the pace row would slow the run. It writes to each only
    # once, which a person's allowance can take on top of what is noted.
    is_large_and_fast = content.paid and run.recipients > limits.PAID_RATE and not run.is_rolling
    return not (is_large_and_fast and chat_id > 0)


def _pins(content: Content) -> int:
    return 1 if content.kind == Run.Kind.SEND and content.message.pin else 0
