"""Replies that did not arrive, so that whoever waits for one is not hidden from staff."""

from collections.abc import Collection, Sequence

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from broadcasts.models import Automation, Conversation, Delivery, Enrolment, StaffReply
from broadcasts.models.delivery import IS_DIRECT
from broadcasts.reporting.direct_outcomes import Outcome

STATES = (Delivery.State.FAILED, Delivery.State.SKIPPED, Delivery.State.UNKNOWN)


def among(replies: QuerySet[StaffReply]) -> QuerySet[StaffReply]:
    failed = Delivery.objects.filter(IS_DIRECT, direct=OuterRef("direct"), state__in=STATES)
    return replies.filter(Exists(failed))


def with_failed_last_reply(conversation_ids: Collection[int]) -> set[int]:
    theirs = StaffReply.objects.filter(conversation__in=conversation_ids)
    last = theirs.values("conversation").annotate(last=Max("pk")).values("last")
    return set(among(StaffReply.objects.filter(pk__in=last)).values_list("conversation", flat=True))


def reopen(closed: Sequence[Outcome]) -> None:
    """The conversations in which staff's reply, or the reply to a keyword, has failed.

    The people must be locked, and their enrolments not yet moved on.
    """
    subscriber_by_message = {
        row.direct_id: row.subscriber_id
        for row in closed
        if row.state in STATES and row.subscriber_id
    }
    if not subscriber_by_message:
        return
    replies = StaffReply.objects.filter(direct__in=subscriber_by_message)
    asking = Enrolment.objects.filter(
        Enrolment.IS_OPEN,
        subscriber__in=subscriber_by_message.values(),
        awaited__in=subscriber_by_message,
        is_prompt=True,
        automation__kind=Automation.Kind.KEYWORD,
    )
    waiting = Q(pk__in=replies.values("conversation")) | Q(
        subscriber__in=asking.values("subscriber")
    )
    theirs = Conversation.objects.filter(subscriber__in=subscriber_by_message.values())
    theirs.filter(waiting).update(is_open=True)
