"""Takes the step that a batch of people are due for, and moves them on, in one transaction."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import prefetch_related_objects

from broadcasts.campaigns import direct_runs, send_checks
from broadcasts.features.automations import (
    dates,
    enrolment_store,
    open_questions,
    step_kinds,
    step_messages,
    step_versions,
    waits,
)
from broadcasts.features.automations.workflow import Workflow, end
from broadcasts.models import Automation, Delivery, Enrolment, Reason, Run, SpentKey, Step, Version
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.reporting.direct_outcomes import Outcome
from broadcasts.runtime import queues
from broadcasts.sending import recipient_lookup, rolling_runs, senders
from broadcasts.sending.rolling_runs import Entry
from broadcasts.team.actors import AUTOMATION
from subscribers import batches, clock, recipients
from subscribers.errors import Refusal
from subscribers.models import Reachability
from subscribers.recipients import Recipient

# Later than this, a message is no reply to what they did, and keeps to quiet hours.
_PROMPT_FOR = timedelta(minutes=10)


def is_late(since: datetime, now: datetime) -> bool:
    return now - since > _PROMPT_FOR


class Batch:
    """One step for many people. With `writes_off`, its messages are unknown and not sent."""

    def __init__(
        self, workflow: Workflow, step: Step, is_prompt: bool, writes_off: bool = False
    ) -> None:
        self._workflow, self._step, self._automation = workflow, step, workflow.automation
        self.is_prompt, self._writes_off = is_prompt, writes_off
        self._now = clock.now()
        self._people: dict[int, Recipient] = {}
        self._enrolments: list[Enrolment] = []
        self._version: Version | None = None

    def take(self) -> int:
        """Returns how many enrolments it looked at."""
        due = self._step.enrolments.filter(is_prompt__in=[self.is_prompt], due_at__lte=self._now)
        ids = list(due.order_by("due_at").values_list("subscriber", flat=True)[: batches.size()])
        if not ids:
            return 0
        try:
            self._version = self._version_to_send()
        except Refusal:
            Step.objects.filter(pk=self._step.pk).update(is_held=True)
            self._step.is_held = True
            return 0
        try:
            with transaction.atomic():
                return self._take(enrolment_store.lock(ids, skip_locked=True))
        except rolling_runs.Closed:
            return len(ids)  # they are still due, and go into the next run

    def _version_to_send(self) -> Version | None:
        step = self._step
        if step.is_passed_over or not step_kinds.of(step).sends:
            return None
        if self._writes_off and step.campaign and step.campaign.published:
            return step.campaign.published
        return step_versions.version_of(step)

    def _take(self, ids: list[int]) -> int:
        # By subscriber alone, or PostgreSQL might read all who are at the step.
        found = [
            enrolment
            for enrolment in Enrolment.objects.filter(Enrolment.IS_OPEN, subscriber__in=ids)
            if (enrolment.step_id, enrolment.is_prompt) == (self._step.pk, self.is_prompt)
            and enrolment.due_at
            and enrolment.due_at <= self._now
        ]
        self._people = recipients.by_id([enrolment.subscriber_id for enrolment in found])
        self._enrolments = found
        if self._automation.kind == Automation.Kind.DATE:
            self._enrolments = dates.follow(self._automation, found, self._now)
        if ready := list(filter(self._is_ready, self._enrolments)):
            step_kinds.of(self._step).take(self._step, self, ready)
        else:
            enrolment_store.store(self._enrolments)
        return len(found)

    def _is_ready(self, enrolment: Enrolment) -> bool:
        """Whether the enrolment takes the step now. If not, it has been put where it belongs."""
        person = self._people[enrolment.subscriber_id]
        if not person.subscribed:
            end(enrolment, Enrolment.Ending.UNSUBSCRIBED, self._now)
        elif person.reachability != Reachability.REACHABLE:
            end(enrolment, Enrolment.Ending.UNREACHABLE, self._now)
        elif enrolment.is_prompt and is_late(enrolment.since, self._now):
            enrolment.is_prompt = False
        else:
            self._settle(enrolment)
            is_here = enrolment.step_id == self._step.pk and not enrolment.ending
            stays = step_kinds.of(self._step).delays or enrolment.asked_at
            return is_here and not stays and enrolment.since <= self._now
        return False

    def _settle(self, enrolment: Enrolment) -> None:
        zone = self._workflow.zone(self._people[enrolment.subscriber_id].time_zone)
        self._workflow.settle(enrolment, zone, self._now, keeps_hours=not self._writes_off)

    def _advance(self, enrolment: Enrolment) -> None:
        self._workflow.advance(enrolment, self._now)
        self._settle(enrolment)

    def advance(self, ready: list[Enrolment]) -> None:
        """Takes these enrolments to their next step, and stores the batch."""
        for enrolment in ready:
            self._advance(enrolment)
        enrolment_store.store(self._enrolments)

    def ask(self, ready: list[Enrolment]) -> None:
        """Sends the question to those whose turn it is. A group or a channel is not asked."""
        held_back, asked = open_questions.held_back(ready, self._now), []
        for enrolment in ready:
            if self._people[enrolment.subscriber_id].chat_id < 0:
                self._advance(enrolment)
            elif enrolment.pk in held_back:
                enrolment.due_at = held_back[enrolment.pk]
            else:
                asked.append(enrolment)
        if not asked:
            enrolment_store.store(self._enrolments)
            return
        if self._step.expect == Step.Expect.PHONE:
            open_questions.call_off_notices([each.subscriber_id for each in asked])
        self.send(asked, asks=True)

    def send(self, ready: list[Enrolment], asks: bool = False) -> None:
        """Stores the step's message for each, and the batch. They advance when it is closed."""
        version = self._version
        assert version, "only a kind that sends has one"
        people = [self._people[enrolment.subscriber_id] for enrolment in ready]
        lookup = recipient_lookup.RecipientLookup(version, [], people)
        entries = [self._entry(enrolment, version, lookup) for enrolment in ready]
        mode = Run.Mode.PROMPT if self.is_prompt else Run.Mode.ORDINARY
        run = direct_runs.run_for(version, mode, AUTOMATION, self._now, self._step)
        had = self._had_before_restore(ready)
        unsent = [entry for entry in entries if entry.chat_id not in had]
        ids = rolling_runs.store_keys(run, unsent, self._automation.name, self._now)
        for enrolment, entry in zip(ready, entries, strict=True):
            if entry.key in ids and entry.skip is not Reason.TOO_LATE and not self._writes_off:
                enrolment.awaited, enrolment.due_at = ids[entry.key], None
                enrolment.asked_at = self._now if asks else None
            else:  # later steps keep the times that they would have had
                self._advance(enrolment)
        enrolment_store.store(self._enrolments)
        new = {ids[entry.key]: entry for entry in entries if entry.key in ids}
        rolling_runs.append(run, new, self._now, is_awaited=True)
        if self._writes_off:
            lost = Delivery.objects.filter(IS_DIRECT, direct__in=new).exclude(reason=Reason.CONTROL)
            lost.update(state=Delivery.State.UNKNOWN, reason=Reason.RESTORED, at=self._now)
        else:
            transaction.on_commit(senders.wake, robust=True)

    def _had_before_restore(self, ready: list[Enrolment]) -> set[int]:
        """The chats that got this step's message between a backup and its restore."""
        chats = {}
        for enrolment in ready:
            chat_id = self._people[enrolment.subscriber_id].chat_id
            chats[SpentKey.of_step(self._automation, self._step, chat_id, enrolment.occasion)] = (
                chat_id
            )
        return {chats[key.pk] for key in SpentKey.objects.filter(pk__in=chats)}

    def _entry(
        self, enrolment: Enrolment, version: Version, lookup: recipient_lookup.RecipientLookup
    ) -> Entry:
        person = self._people[enrolment.subscriber_id]
        skip, expires_at = lookup.find(person.chat_id).skip, send_checks.expiry(version, self._now)
        if self._automation.kind == Automation.Kind.DATE:
            latest = dates.deadline(enrolment.since, self._workflow.zone(person.time_zone))
            expires_at = min(expires_at or latest, latest)
            if latest <= self._now:
                skip = Reason.TOO_LATE
        if enrolment.held_out:
            skip = Reason.CONTROL
        key = step_messages.key_of(enrolment)
        return Entry(key, "", person.chat_id, enrolment.data or {}, person, skip, expires_at)


def advance_after(closed: Sequence[Outcome]) -> None:
    """Moves on whoever waited for these messages, or opens their question."""
    message_ids = {row.direct_id for row in closed}
    subscriber_ids = {row.subscriber_id for row in closed if row.subscriber_id}
    by_automation = defaultdict(list)
    for enrolment in Enrolment.objects.filter(Enrolment.IS_OPEN, subscriber__in=subscriber_ids):
        if enrolment.awaited in message_ids:
            by_automation[enrolment.automation_id].append(enrolment)
    if not by_automation:
        return
    now, zones = clock.now(), recipients.zones_by_id(subscriber_ids)
    for automation in Automation.objects.filter(pk__in=by_automation).select_related("bot"):
        workflow, enrolments = Workflow(automation), by_automation[automation.pk]
        arrivals = step_messages.arrival_times(each.awaited for each in enrolments if each.asked_at)
        for enrolment in enrolments:
            zone = workflow.zone(zones[enrolment.subscriber_id])
            if is_late(enrolment.since, now):
                enrolment.is_prompt = False
            # The next wait counts from here, so that a hold cannot bunch the messages. But after
            # a date, each step belongs to its own day.
            is_dated = automation.kind == Automation.Kind.DATE
            if not is_dated or now < waits.end_of_day(enrolment.since, zone):
                enrolment.since = now
            if enrolment.awaited in arrivals:
                enrolment.asked_at, enrolment.awaited = arrivals[enrolment.awaited], None
            else:
                workflow.advance(enrolment, now)
            workflow.settle(enrolment, zone, now)
        enrolment_store.store(enrolments)
        close_other_questions([each for each in enrolments if each.asked_at], now)
        if any(enrolment.due_at and enrolment.due_at <= now for enrolment in enrolments):
            queues.publish_on_commit(queues.ADVANCE, automation_id=automation.pk)


def close_other_questions(latest: list[Enrolment], now: datetime) -> None:
    """These people's earlier questions go on unanswered, since these have taken their place."""
    others = open_questions.of([each.subscriber_id for each in latest]).filter(awaited=None)
    closed = list(others.exclude(pk__in=[each.pk for each in latest]))
    prefetch_related_objects(closed, "automation__steps")
    for enrolment in closed:
        enrolment.since = enrolment.due_at = now
        Workflow(enrolment.automation).advance(enrolment, now)
    enrolment_store.store(closed)
