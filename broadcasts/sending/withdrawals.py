"""Which of a step's pending messages are no longer wanted.

Leaving skips a waiting message at once. But one that was in flight then can come back, as after a
429. So can one that staff retry, or that a frozen worker turns out never to have sent.
"""

from collections.abc import Mapping

from broadcasts.models import Delivery, DirectMessage, Enrolment, Reason, Step

_NOT_LEFT = ("", Enrolment.Ending.FINISHED)


def among(step_id: int, people: Mapping[int, int]) -> dict[int, Reason]:
    """`people` has the subscriber of each message, and the result a reason, by the message's id."""
    removed, automation_id = Step.objects.values_list("removed", "automation").get(pk=step_id)
    if removed:
        return dict.fromkeys(people, Reason.STEP_REMOVED)
    theirs = Enrolment.objects.filter(subscriber__in=people.values())
    others = people.keys() - set(theirs.filter(Enrolment.IS_OPEN).values_list("awaited", flat=True))
    later = Delivery.objects.filter(run__step__automation=automation_id)
    withdrawn = {}
    for message in DirectMessage.objects.filter(pk__in=others).only("created_at"):
        own = theirs.filter(subscriber=people[message.pk], automation=automation_id)
        enrolment = own.filter(started_at__lte=message.created_at).order_by("pk").last()
        if not enrolment or enrolment.ending not in _NOT_LEFT:
            withdrawn[message.pk] = Reason.LEFT_SERIES
        elif later.filter(subscriber=people[message.pk], direct__gt=message.pk).exists():
            withdrawn[message.pk] = Reason.OVERTAKEN
    return withdrawn
