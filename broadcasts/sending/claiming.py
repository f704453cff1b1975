"""Chooses what a bot sends next, and claims it. It runs under the bot's pace lock."""

import math
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any
from uuid import UUID

from django.db.models import F

from broadcasts.botapi import limits
from broadcasts.composing import personalising
from broadcasts.composing.message import Message
from broadcasts.models import Delivery, Link, Pace, Reason, Run
from broadcasts.sending import pace as pacing
from broadcasts.sending import parcels, timing
from broadcasts.sending.parcels import Consignment, Parcel
from subscribers import clock
from subscribers.models import Reachability, Subscriber

_State = Delivery.State
_MOST_PASSED_OVER = 400
_SUBSCRIBER_FIELDS = (
    *("id", "topic_id", "attributes", "subscribed", "reachability"),
    *personalising.PROFILE,
)


class Claim:
    """`runs` are the bot's runs that may send, each with when its earliest delivery is due."""

    def __init__(
        self,
        pace: Pace,
        runs: dict[Run, datetime],
        token: UUID,
        watch: clock.Running,
        lead: float,
        period: float,
    ) -> None:
        self._pace, self._token, self._watch, self._now = pace, token, watch, watch.now()
        self._next_due = runs
        self._runs = sorted(runs, key=lambda run: (run.pk <= pace.turn, run.pk))
        any_paid = pace.bot.paid and any(run.paid for run in runs)
        self._slots = pacing.Slots(pace, any_paid, self._now, lead, period)
        self._consignments = {run.pk: self._consignment(run) for run in runs}
        self._in_flight = {run.pk: self._count_in_flight(run) for run in runs}
        self._parcels: list[Parcel] = []

    def take(self) -> list[Parcel]:
        if self._pace.probe == Pace.Probe.GET_ME:
            consignment = self._consignments[self._runs[0].pk]
            return [Parcel(consignment, may_be_late=True, is_probe=True)]
        for urgent in (True, False):
            hungry = [run for run in self._runs if run.urgent == urgent]
            # The second round hands out what the first left over.
            for _round in range(2 if len(hungry) > 1 else 1):
                hungry = [run for n, run in enumerate(hungry) if self._serve(run, len(hungry) - n)]
        if self._parcels:
            self._pace.turn = self._parcels[0].consignment.run_id
        return self._parcels

    def _count_in_flight(self, run: Run) -> int:
        # Ordered, so that PostgreSQL walks the index and marks its dead entries for next time.
        claimed = Delivery.objects.filter(run=run.pk, state=_State.SENDING).order_by("due_at")
        return claimed[: limits.OPEN_REQUESTS].count()

    def _consignment(self, run: Run) -> Consignment:
        bot = run.bot = self._pace.bot
        message = Message(**run.version.message)
        links: Any = ()
        if message.track_clicks:
            links = Link.objects.filter(run=run.parent_id or run.pk).values_list("address", "pk")
        return Consignment(
            bot,
            bot.token,
            message,
            run.kind,
            run.pk,
            run.version_id,
            paid=run.paid and bot.paid,
            file_ids=parcels.known_file_ids(bot, message),
            link_ids=dict(links),
        )

    def _serve(self, run: Run, sharers: int) -> bool:
        """Returns whether the run could use more."""
        consignment = self._consignments[run.pk]
        cost = consignment.message.cost if run.kind == Run.Kind.SEND else 1
        room = (1 if self._pace.probe else self._slots.most_open) - sum(self._in_flight.values())
        # One message first: if Telegram rejects it, or must be given the files, it does so once.
        is_first = not run.accepted_variants or consignment.must_upload
        if is_first:
            room = min(room, 1 - self._in_flight[run.pk])
        share = math.ceil(min(room, self._slots.room(cost, consignment.paid)) / sharers)
        if share <= 0:
            return False

        chosen = self._choose(run, share)
        by_variant = defaultdict(list)
        for delivery, subscriber in chosen:
            slot = self._slots.take(cost, consignment.paid)
            parcel = Parcel(
                consignment,
                subscriber.chat_id if run.kind == Run.Kind.SEND else delivery.chat_id,
                subscriber,
                consignment.message.variant_for(subscriber.language if subscriber else ""),
                delivery.pk,
                delivery.message_ids,
                send_at=self._watch.as_monotonic(slot),
                may_be_late=is_first or self._slots.rate > limits.PAID_RATE,
                is_probe=bool(self._pace.probe),
            )
            if parcel.chat_id != delivery.chat_id:  # the group has migrated since it was planned
                Delivery.objects.filter(pk=delivery.pk).update(chat_id=parcel.chat_id)
            by_variant[parcel.variant].append(delivery.pk)
            self._parcels.append(parcel)
        for variant, ids in by_variant.items():
            Delivery.objects.filter(pk__in=ids).update(
                state=_State.SENDING,
                claim=self._token,
                version=run.version_id,
                variant=variant,
                reason="",
                attempts=F("attempts") + 1,
                at=self._now,
            )
        self._in_flight[run.pk] += len(chosen)
        return len(chosen) == share

    def _choose(self, run: Run, wanted: int) -> list[tuple[Any, Any]]:
        """Skips or defers the deliveries that must not go now, which takes none of the rate."""
        # Bounded below, because until a vacuum the index begins with everyone already sent.
        span = (self._next_due[run], self._now)
        due = run.deliveries.filter(state=_State.PENDING, due_at__range=span)
        rows = due.select_for_update(skip_locked=True).order_by("due_at", "pk")
        columns = rows.values_list(
            "pk", "subscriber_id", "chat_id", "message_ids", "at", named=True
        )
        passed_over = 0
        while True:
            deliveries = list(columns[: wanted + passed_over])
            fit = self._sort_out(run, deliveries)
            passed_over += len(deliveries) - len(fit)
            if len(fit) >= min(wanted, len(deliveries)) or passed_over > _MOST_PASSED_OVER:
                return fit[:wanted]

    def _sort_out(self, run: Run, deliveries: list[Any]) -> list[tuple[Any, Any]]:
        ids = [delivery.subscriber_id for delivery in deliveries if delivery.subscriber_id]
        found = Subscriber.objects.filter(pk__in=ids).values_list(*_SUBSCRIBER_FIELDS, named=True)
        subscribers = {subscriber[0]: subscriber for subscriber in found}
        capped, undecided = timing.at_cap(run, ids, self._now)
        earliest = cache(partial(timing.earliest, run, now=self._now))
        fit, skips, waits = [], defaultdict(list), defaultdict(list)
        for delivery in deliveries:
            subscriber: Any = subscribers.get(delivery.subscriber_id)
            if reason := self._reason_to_skip(run, delivery, subscriber):
                skips[reason].append(delivery.pk)
            elif subscriber and (wait := earliest(subscriber.time_zone))[1]:
                waits[wait].append(delivery.pk)
            elif delivery.subscriber_id in capped:
                skips[Reason.CAPPED].append(delivery.pk)
            elif delivery.subscriber_id in undecided:
                waits[self._now + timedelta(seconds=1), ""].append(delivery.pk)
            else:
                fit.append((delivery, subscriber))
        for reason, pks in skips.items():
            skipped = Delivery.objects.filter(pk__in=pks)
            skipped.update(state=_State.SKIPPED, reason=reason, at=self._now)
        for (due_at, why), pks in waits.items():
            Delivery.objects.filter(pk__in=pks).update(due_at=due_at, reason=why)
        return fit

    def _reason_to_skip(self, run: Run, delivery: Any, subscriber: Any) -> Reason | None:
        if delivery.chat_id is None:
            return Reason.ERASED
        if run.kind == Run.Kind.RECALL:
            # A child's row starts with the time at which its parent's message was sent.
            return Reason.TOO_OLD if self._now - delivery.at > limits.RECALL_WINDOW else None
        if subscriber is None:
            return Reason.MERGED
        if run.kind == Run.Kind.CORRECT:
            return None
        if not subscriber.subscribed:
            return Reason.UNSUBSCRIBED
        return None if subscriber.reachability == Reachability.REACHABLE else Reason.UNREACHABLE
