"""Which pending direct messages are no longer wanted.

Leaving skips a waiting message at once. But one that was in flight then can come back, as after a
429. So can one that staff retry, or that a frozen worker turns out never to have sent.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from broadcasts.models import Automation, Delivery, DirectMessage, Enrolment, Reason, Step
from subscribers.models import Event, Subscriber, Tagging

_NOT_LEFT = ("", Enrolment.Ending.FINISHED)


def among(step_id: int, people: Mapping[int, int]) -> dict[int, Reason]:
    """`people` has the subscriber of each message, and the result a reason, by the message's id."""
    step = Step.objects.select_related("automation").get(pk=step_id)
    if step.removed:
        return dict.fromkeys(people, Reason.STEP_REMOVED)
    theirs = Enrolment.objects.filter(subscriber__in=people.values())
    others = people.keys() - set(theirs.filter(Enrolment.IS_OPEN).values_list("awaited", flat=True))
    later = Delivery.objects.filter(run__step__automation=step.automation)
    withdrawn = dict.fromkeys(_ended_among(step.automation, people), Reason.LEFT_SERIES)
    for message in DirectMessage.objects.filter(pk__in=others).only("created_at"):
        own = theirs.filter(subscriber=people[message.pk], automation=step.automation)
        newer = later.filter(subscriber=people[message.pk], direct__gt=message.pk)
        enrolment = own.filter(started_at__lte=message.created_at).order_by("pk").last()
        if not enrolment or enrolment.ending not in _NOT_LEFT:
            withdrawn[message.pk] = Reason.LEFT_SERIES
        elif step.kind == Step.Kind.ASK or newer.exists():  # a closed question is not asked
            withdrawn[message.pk] = Reason.OVERTAKEN
    return withdrawn


def moved_among(addressed: Mapping[int, str], people: Mapping[int, int]) -> dict[int, Reason]:
    """The messages whose chat has lost the external id by which they were addressed."""
    held = dict(Subscriber.objects.filter(pk__in=people.values()).values_list("pk", "external_id"))
    return {
        pk: Reason.MOVED
        for pk, external_id in addressed.items()
        if held.get(people.get(pk, 0)) != external_id
    }


def _ended_among(automation: Automation, people: Mapping[int, int]) -> Iterator[int]:
    """Each message is judged itself, since its enrolment may be over or about a newer event."""
    if automation.ending_tag_id:
        held = Tagging.objects.filter(subscriber__in=people.values(), tag=automation.ending_tag_id)
        holders = set(held.values_list("subscriber", flat=True))
        yield from (pk for pk, subscriber_id in people.items() if subscriber_id in holders)
    if automation.ending_event and people:
        messages = DirectMessage.objects.filter(pk__in=people).only("created_at", "data")
        since = defaultdict(list)
        for event in Event.objects.filter(
            subscriber__in=people.values(),
            name=automation.ending_event,
            at__gt=min(message.created_at for message in messages),
        ):
            since[event.subscriber_id].append(event)
        for message in messages:
            if any(
                event.at > message.created_at
                and automation.events_agree(message.data or {}, event.data)
                for event in since[people[message.pk]]
            ):
                yield message.pk
