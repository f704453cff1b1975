"""Who is let into a closed audience, who waits, and who is banned. Lock the subscriber first.

Whoever waits or is banned is not subscribed, and the table enforces that. So every audience and
every automation leaves them out without knowing of this module.
"""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from subscribers import consent, erasure
from subscribers.consent import Cause, Kind
from subscribers.models import (
    IS_BARRED,
    Admission,
    Bot,
    ConsentEvent,
    Route,
    SignUpLink,
    Subscriber,
)

_SUBJECT = "subscribed"
_OWN_ROUTES = (Route.BOT, Route.LINK)


def is_inside(subscriber: Subscriber, bot: Bot) -> bool:
    """Whether the bot listens to them, and their own /start is enough to subscribe them."""
    if subscriber.admission:
        return False
    if subscriber.subscribed or not bot.is_closed:
        return True
    # A member who has only said /stop may come back. One whom staff removed may not.
    history = subscriber.events.filter(subject=_SUBJECT).order_by("pk")
    last = history.filter(Q(changed=True) | ~Q(route__in=_OWN_ROUTES)).last()
    if not last or last.kind != Kind.UNSUBSCRIBED or last.route not in _OWN_ROUTES:
        return False
    return not bot.closed_at or last.at >= bot.closed_at.replace(microsecond=0)


def is_banned(bot: Bot, chat_id: int) -> bool:
    listed = bot.subscribers.filter(chat_id=chat_id).values_list("admission", flat=True).first()
    return erasure.is_banned(bot, chat_id) if listed is None else listed == Admission.BANNED


def barred_among(ids: Collection[int]) -> set[int]:
    """The ids of these subscribers who wait or are banned."""
    return set(Subscriber.objects.filter(IS_BARRED, pk__in=ids).values_list("pk", flat=True))


def removed_at(subscriber: Subscriber) -> datetime | None:
    """When staff, a list or a program last put them out, which ends the links of that time."""
    kinds = [Kind.UNSUBSCRIBED, Kind.BANNED]
    # Where a link lets nobody in by itself, someone who was declined may ask with it again.
    if subscriber.bot.joining == Bot.Joining.INVITATION:
        kinds.append(Kind.DECLINED)
    removals = consent.history(subscriber).filter(kind__in=kinds).exclude(route__in=_OWN_ROUTES)
    return removals.order_by("at").values_list("at", flat=True).last()


def ask(subscriber: Subscriber, cause: Cause, link: SignUpLink | None) -> None:
    """The link is noted, since its tags are given only on acceptance."""
    _change(subscriber, Admission.WAITING, Kind.ASKED, cause, link.code if link else "")


def asked_at(subscriber: Subscriber) -> datetime | None:
    """When someone who waits began to."""
    asked = subscriber.events.filter(kind=Kind.ASKED, changed=True).order_by("pk")
    return asked.values_list("at", flat=True).last()


def code_asked_with(subscriber: Subscriber) -> str:
    """The code of the last link by which a waiting person asked, even before being declined."""
    is_settled = Q(kind__in=(Kind.SUBSCRIBED, Kind.ACCEPTED, Kind.BANNED))
    is_removed = Q(kind=Kind.UNSUBSCRIBED) & ~Q(route__in=_OWN_ROUTES)
    has_link = Q(kind=Kind.ASKED) & ~Q(detail="")
    events = consent.history(subscriber).filter(is_settled | is_removed | has_link)
    last = events.order_by("pk").last()
    return last.detail if last else ""


def stop_waiting(subscriber: Subscriber) -> None:
    """Ends the wait for someone who turns out to need no acceptance."""
    if subscriber.admission == Admission.WAITING:
        subscriber.admission = ""
        subscriber.save(update_fields=["admission"])


def accept(subscriber: Subscriber, cause: Cause) -> None:
    _change(subscriber, "", Kind.ACCEPTED, cause)
    subscriber.subscribed = True
    if not subscriber.joined_by:
        subscriber.joined_at, subscriber.joined_by = cause.at, Route.BOT
    subscriber.save(update_fields=["subscribed", "joined_at", "joined_by"])
    consent.notify_listeners(consent.Change([subscriber.pk], Kind.SUBSCRIBED, cause))


def decline(subscriber: Subscriber, cause: Cause) -> None:
    _change(subscriber, "", Kind.DECLINED, cause)


def ban(subscriber: Subscriber, cause: Cause) -> None:
    was_subscribed = subscriber.subscribed
    _change(subscriber, Admission.BANNED, Kind.BANNED, cause)
    if was_subscribed:  # for a program that follows opt-outs, and knows nothing of bans
        consent.notify_listeners(consent.Change([subscriber.pk], Kind.UNSUBSCRIBED, cause))


def lift_ban(subscriber: Subscriber, cause: Cause) -> None:
    """Lifting a ban subscribes nobody: that is for them to ask."""
    _change(subscriber, "", Kind.UNBANNED, cause)


def _change(
    subscriber: Subscriber, admission: str, kind: ConsentEvent.Kind, cause: Cause, detail: str = ""
) -> None:
    differs = subscriber.admission != admission
    subscriber.admission, subscriber.subscribed = admission, False
    subscriber.save(update_fields=["admission", "subscribed"])
    consent.record(subscriber, _SUBJECT, kind, cause, detail, differs)
