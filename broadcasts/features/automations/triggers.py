"""What starts and ends enrolments. Each acts in the transaction of its cause, so exactly once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import partial

from django.db.models import Q, QuerySet

from broadcasts.bot import keywords
from broadcasts.features.automations import (
    dates,
    enrolment_store,
    open_questions,
    step_batches,
    step_kinds,
    step_messages,
    step_versions,
)
from broadcasts.features.automations.workflow import Workflow
from broadcasts.models import Automation, Enrolment, Step
from subscribers import batches, clock, consent, prepared, selection, tagging
from subscribers.models import Bot, Event, SignUpLink, Subscriber
from subscribers.tagging import Origin

_Kind, _Ending = Automation.Kind, Enrolment.Ending
_ENDINGS = {
    consent.Kind.BANNED: _Ending.STAFF,
    consent.Kind.UNSUBSCRIBED: _Ending.UNSUBSCRIBED,
    consent.Kind.BLOCKED: _Ending.UNREACHABLE,
    consent.Kind.UNREACHABLE: _Ending.UNREACHABLE,
}


def pressed_start(
    subscriber: Subscriber, at: datetime, has_joined: bool, link: SignUpLink | None = None
) -> bool:
    """`subscriber` must be locked. Returns whether an automation is about to reply."""
    if not (automations := list(_active().filter(bot=subscriber.bot_id))):
        return False
    for automation in _started_by_arrival(automations, has_joined, link):
        enrolment_store.enrol(automation, [subscriber.pk], is_prompt=True)
    for automation in automations:
        if automation.kind == _Kind.DATE and has_joined:
            dates.enrol_coming(automation, [subscriber.pk], None, clock.now())
    # With those that the link's tags have started, and one that a second tap finds under way.
    has_reply = _reply_at_once(_theirs([subscriber.pk]))
    _note_delay(subscriber, at)
    return has_reply


def responder(bot: Bot, text: str) -> Callable[[Subscriber, datetime], bool] | None:
    """If the text is some automation's keyword."""
    if not (key := keywords.key_of(text, bot.username)):
        return None
    wanting = [
        automation
        for automation in _active().filter(bot=bot, kind=_Kind.KEYWORD)
        if any(keywords.key_of(keyword, bot.username) == key for keyword in automation.keywords)
    ]
    return partial(_wrote_keyword, wanting) if wanting else None


def _wrote_keyword(automations: list[Automation], subscriber: Subscriber, at: datetime) -> bool:
    """`subscriber` must be locked. Returns whether one of these is about to reply."""
    for automation in automations:
        enrolment_store.enrol(automation, [subscriber.pk], is_prompt=True)
    has_reply = _reply_at_once(_theirs([subscriber.pk]).filter(automation__in=automations))
    _note_delay(subscriber, at)
    return has_reply


def answers_changed(lost: Collection[tagging.Pair]) -> None:
    """Ends what was started by the tags of answers that are taken back, for locked people."""
    for tag_id, ids in _by_tag(lost).items():
        enrolment_store.end(_theirs(ids).filter(automation__tag=tag_id), _Ending.ANSWER)


def _active() -> QuerySet[Automation]:
    return Automation.objects.filter(active=True).select_related("bot").order_by("pk")


def _theirs(ids: Collection[int]) -> QuerySet[Enrolment]:
    return Enrolment.objects.filter(Enrolment.IS_OPEN, subscriber__in=ids)


def _by_tag(pairs: Collection[tagging.Pair]) -> dict[int, list[int]]:
    ids_by_tag = defaultdict(list)
    for subscriber_id, tag_id in pairs:
        ids_by_tag[tag_id].append(subscriber_id)
    return ids_by_tag


def _started_by_arrival(
    automations: list[Automation], has_joined: bool, link: SignUpLink | None
) -> list[Automation]:
    """A link's own welcome takes the place of the general ones. One that only tags is none."""
    arrivals = [each for each in automations if each.kind == _Kind.JOINED]
    own = [each for each in arrivals if link and each.link_id == link.pk]
    general = [each for each in arrivals if has_joined and not each.link_id]
    if any(map(_has_message, own)):
        general = [each for each in general if not _has_message(each)]
    return general + own


def also_greeting(automation: Automation) -> list[Automation]:
    """The other welcomes that are on for the same people."""
    if automation.kind != _Kind.JOINED or not _has_message(automation):
        return []
    alike = Automation.objects.filter(bot=automation.bot_id, kind=_Kind.JOINED, active=True)
    others = alike.filter(link=automation.link).exclude(pk=automation.pk)
    return list(filter(_has_message, others.prefetch_related("steps")))


def _has_message(automation: Automation) -> bool:
    steps = automation.steps.all()
    return any(step_kinds.of(step).sends and not step.is_passed_over for step in steps)


def _note_delay(subscriber: Subscriber, written_at: datetime) -> None:
    """What they wrote during an outage is no reason to wake them at night."""
    if step_batches.is_late(written_at, clock.now()):
        _theirs([subscriber.pk]).update(is_prompt=False)


def _reply_at_once(enrolments: QuerySet[Enrolment]) -> bool:
    prompt = enrolments.filter(is_prompt=True, held_out=False, automation__active=True)
    return any(map(_sends_at_once, prompt))


def _sends_at_once(enrolment: Enrolment) -> bool:
    workflow = Workflow(enrolment.automation)
    for step in [workflow.steps[enrolment.step_id], *workflow.remaining(enrolment)]:
        if step.is_passed_over:
            continue
        if step_kinds.of(step).delays:
            break
        if campaign := step.campaign:
            if campaign.direct_paused or step_versions.problem_of(step) or not campaign.published:
                break
            audience = selection.recipients(campaign.bot_id, campaign.published.audience)
            if audience.filter(pk=enrolment.subscriber_id).exists():
                return True
    return False


def consent_changed(change: consent.Change) -> None:
    if ending := _ENDINGS.get(change.kind):
        enrolment_store.end(_theirs(change.ids), ending, may_write=False)
        open_questions.call_off_notices(change.ids)
    elif change.kind == consent.Kind.TOPIC_OFF:
        enrolment_store.end(
            _theirs(change.ids).filter(automation__tag__name=change.detail), _Ending.TOPIC
        )


def tags_gained(pairs: Collection[tagging.Pair], origin: Origin) -> None:
    ids_by_tag = _by_tag(pairs)
    for automation in _concerning_tags(ids_by_tag):
        if ending := ids_by_tag.get(automation.ending_tag_id or 0):
            enrolment_store.end(_theirs(ending).filter(automation=automation), _Ending.TAG)
        starting = ids_by_tag.get(automation.tag_id or 0)
        if starting and automation.active and origin is not Origin.LIST:
            enrolment_store.resume(automation, starting)
            enrolment_store.enrol(automation, starting, is_prompt=origin is Origin.OWN)


@prepared.select
def _concerning_tags(ids: Collection[int]) -> QuerySet[Automation]:
    return Automation.objects.filter(Q(tag__in=ids) | Q(ending_tag__in=ids)).order_by("pk")


@prepared.select
def _of_bot(bot_id: int) -> QuerySet[Automation]:
    return Automation.objects.filter(bot=bot_id, deleted=False)


@prepared.update
def _review(ids: Collection[int], now: datetime) -> prepared.Change:
    """Has these enrolments' due times worked out anew."""
    return _theirs(ids).filter(due_at__gt=now), {"due_at": now}


def details_changed(bot_id: int, ids: Collection[int]) -> None:
    if not (automations := _of_bot(bot_id)):
        return
    now = clock.now()
    _review(ids, now)
    for automation in automations:
        if automation.kind != _Kind.DATE:
            continue
        awaiting = _theirs(ids).filter(automation=automation, awaited__isnull=False)
        enrolment_store.store(dates.follow(automation, list(awaiting), now))
        if automation.active:
            dates.enrol_coming(automation, ids, None, now)


def zone_changed(bot: Bot) -> None:
    Step.objects.filter(automation__bot=bot).update(review_cursor=0)


def events_recorded(events: Sequence[Event]) -> None:
    for automation in _concerning_events(events[0].bot_id, {event.name for event in events}):
        own = [each for each in events if each.name in (automation.event, automation.ending_event)]
        for one_each in batches.without_repeats(own, lambda event: event.subscriber_id):
            _follow(automation, {event.subscriber_id: event for event in one_each})


@prepared.select
def _concerning_events(bot_id: int, names: Collection[str]) -> QuerySet[Automation]:
    concerned = Q(event__in=names) | Q(ending_event__in=names)
    return Automation.objects.filter(concerned, bot=bot_id, deleted=False).order_by("pk")


def _follow(automation: Automation, events: dict[int, Event]) -> None:
    """`events` is by subscriber."""
    inside = {each.subscriber_id: each for each in _inside(automation.pk, events)}
    ended, renewed, starts = [], [], {}
    for pk, event in events.items():
        current = inside.get(pk)
        if automation.ending_event == event.name:
            if current and automation.events_agree(current.data or {}, event.data):
                ended.append(current.pk)
        elif current:
            current.data = event.data
            renewed.append(current)
            if step_kinds.of(current.step).delays:
                current.since = current.due_at = event.at
            elif current.awaited:
                step_messages.replace_data(current, event.data)
        elif automation.active:
            starts[pk] = enrolment_store.Start(event.at.isoformat(), event.at, event.data)
    if ended:
        enrolment_store.end(Enrolment.objects.filter(pk__in=ended), _Ending.EVENT)
    if renewed:
        enrolment_store.store(renewed)
    enrolment_store.enrol_at(automation, starts)


@prepared.select
def _inside(automation_id: int, ids: Collection[int]) -> QuerySet[Enrolment]:
    return _theirs(ids).filter(automation=automation_id).select_related("step")
