"""What opening a sign-up link does, with the subscriber locked, and whom a link has let in."""

from datetime import datetime

from django.db.models import OuterRef, Q, QuerySet

from subscribers import clock, consent, tagging
from subscribers.models import HAS_JOINED, ConsentEvent, SignUpLink, Subscriber


def use(link: SignUpLink, cause: consent.Cause, removed_at: datetime | None) -> bool:
    """Whether it works for this person. A single-use link then works for nobody else.

    `removed_at` is when they were put out of a closed audience, if they were. They may still have
    the links of that time.
    """
    if removed_at and (not link.created_at or link.created_at <= removed_at):
        return False
    at = opened_at(cause)
    if link.state_at(at) != SignUpLink.State.OPEN:
        return False
    if not link.single_use:
        return True
    unused = SignUpLink.objects.filter(pk=link.pk, used_at=None, revoked_at=None)
    return unused.update(used_at=at) > 0


def opened_at(cause: consent.Cause) -> datetime:
    """An update that waited out an outage was still in time. A relayed date could be anything."""
    return cause.at if cause.relayed_id is None else clock.now()


def note_joining(link: SignUpLink, subscriber: Subscriber, cause: consent.Cause) -> None:
    """The link becomes a person's source, unless they are a former subscriber, who keeps theirs."""
    if subscriber.source != link.code:
        subscriber.events.create(
            subject="link",
            kind=ConsentEvent.Kind.RETURNED,
            detail=link.code,
            route=cause.route,
            at=cause.at,
        )


def returns_by(code: str | OuterRef) -> QuerySet[ConsentEvent]:
    return ConsentEvent.objects.filter(kind=ConsentEvent.Kind.RETURNED, detail=code)


def joined_by(code: str) -> Q:
    """Newcomers and former subscribers alike."""
    return (HAS_JOINED & Q(source=code)) | Q(pk__in=returns_by(code).values("subscriber"))


def give_tags(link: SignUpLink, subscriber: Subscriber, cause: consent.Cause) -> None:
    # Opening a topic's link is their own choice, so it can undo their leaving of that topic.
    for topic in link.tags.filter(public=True):
        consent.choose_topic(subscriber, topic, True, cause)
    private = [(subscriber.pk, tag.pk) for tag in link.tags.filter(public=False)]
    tagging.change(add=private, origin=tagging.Origin.OWN)
