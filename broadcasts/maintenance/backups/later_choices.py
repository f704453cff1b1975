"""The opt-outs, bans and erasures that a restore takes over from the database that it replaces.

That database may be of any version, so only columns that the first release had are read unasked.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery
from pydantic import BaseModel

from broadcasts.bot import admission_decisions
from broadcasts.maintenance import person_erasure
from broadcasts.maintenance.backups import any_version
from broadcasts.team.actors import OPERATOR
from subscribers import consent, erasure, tagging
from subscribers.consent import Cause, Kind
from subscribers.models import (
    Admission,
    Bot,
    ConsentEvent,
    Erasure,
    ErasureNotice,
    Reachability,
    Route,
    Subscriber,
)

_BATCH = 500
_SECOND = timedelta(seconds=1)  # Telegram gives whole seconds, and within one an opt-out holds
_UNDONE_BY = {
    Kind.UNSUBSCRIBED: (Kind.SUBSCRIBED, Kind.ACCEPTED, Kind.UNDONE),
    Kind.BLOCKED: (Kind.REACHABLE, Kind.UNDONE),
    Kind.BANNED: (Kind.UNBANNED,),
    Kind.TOPIC_OFF: (Kind.TOPIC_ON,),
}


class OptOut(NamedTuple):
    bot: int  # its Telegram id, which is the same in every database
    chat_id: int
    chat_type: str
    kind: Kind
    subject: str
    route: Route
    at: datetime


class Choices(BaseModel):
    opt_outs: list[OptOut] = []
    erasures: list[tuple[str, datetime, bool]] = []  # the digest, the time, and whether banned
    # These also name who has come back since, or was erased under another signing key.
    notices: list[tuple[int, int, datetime]] = []


class Carried(NamedTuple):
    opt_outs: int
    bans: int
    erasures: int


def read() -> Choices:
    gone = Subscriber.objects.filter(subscribed=False)
    blocked = Subscriber.objects.filter(reachability=Reachability.BLOCKED)
    said_so = Q(pk__in=ConsentEvent.objects.filter(kind=Kind.UNSUBSCRIBED).values("subscriber"))
    opt_outs = [
        *_of(gone.filter(~Q(joined_by="") | said_so), Kind.UNSUBSCRIBED, "subscribed"),
        *_of(blocked, Kind.BLOCKED, "reachability"),
        *_left_topics(),
    ]
    if "admission" in any_version.fields(Subscriber):
        opt_outs += _of(gone.filter(admission=Admission.BANNED), Kind.BANNED, "subscribed")
    banned = set()
    if "is_banned" in any_version.fields(Erasure):
        banned = set(Erasure.objects.filter(is_banned=True).values_list("pk", flat=True))
    erasures = [(pk, at, pk in banned) for pk, at in Erasure.objects.values_list("pk", "at")]
    notices = ErasureNotice.objects.values_list("bot__telegram_id", "chat_id", "at")
    return Choices(
        opt_outs=opt_outs,
        erasures=erasures,
        notices=list(notices) if any_version.fields(ErasureNotice) else [],
    )


def apply(choices: Choices) -> Carried:
    """Returns how many of them the restored database did not know."""
    bans = opt_outs = erasures = 0
    unknown = _unknown_erasures(choices)
    for bot in Bot.objects.all():
        # Bans come first, since they also unsubscribe.
        own = [each for each in choices.opt_outs if each.bot == bot.telegram_id]
        own.sort(key=lambda each: each.kind != Kind.BANNED)
        for start in range(0, len(own), _BATCH):
            for kind in _apply_batch(bot, own[start : start + _BATCH]):
                bans, opt_outs = bans + (kind == Kind.BANNED), opt_outs + (kind != Kind.BANNED)
        erasures += _erase(bot, choices, {digest: at for digest, at, _is_banned in unknown})
    for digest, at, is_banned in unknown:
        Erasure.objects.update_or_create(pk=digest, defaults={"at": at, "is_banned": is_banned})
    return Carried(opt_outs, bans, erasures)


def _of(people: QuerySet[Subscriber], kind: Kind, subject: str) -> Iterator[OptOut]:
    kinds = (kind, Kind.BANNED) if kind == Kind.UNSUBSCRIBED else (kind,)
    events = ConsentEvent.objects.filter(subscriber=OuterRef("pk"), kind__in=kinds).order_by("-at")
    last = (Subquery(events.values(name)[:1]) for name in ("route", "at"))
    rows = people.values_list("bot__telegram_id", "chat_id", "chat_type", "joined_at", *last)
    for bot, chat_id, chat_type, joined_at, route, at in rows:
        yield OptOut(
            bot, chat_id, chat_type, kind, subject, route or Route.COMMAND, at or joined_at
        )


def _left_topics() -> list[OptOut]:
    chat = ("subscriber__bot__telegram_id", "subscriber__chat_id", "subscriber__chat_type")
    events = ConsentEvent.objects.filter(kind__in=(Kind.TOPIC_ON, Kind.TOPIC_OFF), changed=True)
    rows = events.order_by("pk").values_list(*chat, "kind", "subject", "route", "at")
    latest = {(each.bot, each.chat_id, each.subject): each for each in map(OptOut._make, rows)}
    return [each for each in latest.values() if each.kind == Kind.TOPIC_OFF]


def _apply_batch(bot: Bot, batch: list[OptOut]) -> Iterator[Kind]:
    chat_ids = {each.chat_id for each in batch}
    people = {person.chat_id: person for person in bot.subscribers.filter(chat_id__in=chat_ids)}
    erased = erasure.erased_among(bot, chat_ids - people.keys())
    for opt_out in batch:
        if not (person := people.get(opt_out.chat_id)):
            if opt_out.chat_id in erased:
                if opt_out.kind == Kind.BANNED and erasure.set_banned(bot, opt_out.chat_id, True):
                    yield opt_out.kind
                continue
            if opt_out.kind not in (Kind.UNSUBSCRIBED, Kind.BANNED):
                continue
            # They came after the backup. Without a row, the next import would subscribe them.
            person = people[opt_out.chat_id] = bot.subscribers.create(
                chat_id=opt_out.chat_id,
                chat_type=opt_out.chat_type,
                joined_at=opt_out.at,
                joined_by=Route.COMMAND,
            )
        if _apply(person, opt_out):
            yield opt_out.kind


def _apply(person: Subscriber, opt_out: OptOut) -> bool:
    def stands() -> bool:
        """The backup may be the newer of the two databases."""
        later = person.events.filter(subject=opt_out.subject, at__gte=opt_out.at + _SECOND)
        return not later.filter(kind__in=_UNDONE_BY[opt_out.kind]).exists()

    cause = Cause(opt_out.route, opt_out.at)
    match opt_out.kind:
        case Kind.BANNED if person.admission != Admission.BANNED and stands():
            person.subscribed = False  # for their opt-out, if it is in this batch too
            return admission_decisions.ban(person, OPERATOR)
        case Kind.UNSUBSCRIBED if person.subscribed and stands():
            return consent.unsubscribe(person, cause)
        case Kind.BLOCKED if person.reachability != Reachability.BLOCKED and stands():
            return consent.set_reachability(person, Reachability.BLOCKED, cause)
        case Kind.TOPIC_OFF:
            for tag in person.tags.all():
                if tagging.subject_of(tag.pk) == opt_out.subject and stands():
                    consent.choose_topic(person, tag, False, cause)
                    return True
    return False


def _unknown_erasures(choices: Choices) -> list[tuple[str, datetime, bool]]:
    known = {pk: rest for pk, *rest in Erasure.objects.values_list("pk", "at", "is_banned")}
    return [
        (digest, at, is_banned)
        for digest, at, is_banned in choices.erasures
        if digest not in known or (at, is_banned) > tuple(known[digest])
    ]


def _erase(bot: Bot, choices: Choices, by_digest: dict[str, datetime]) -> int:
    known = set(ErasureNotice.objects.filter(bot=bot).values_list("chat_id", "at"))
    noticed = {
        chat_id: at
        for telegram_id, chat_id, at in choices.notices
        if telegram_id == bot.telegram_id and (chat_id, at) not in known
    }
    if not (noticed or by_digest):
        return 0
    erased = 0
    for pk, chat_id in list(bot.subscribers.values_list("pk", "chat_id")):
        if at := noticed.get(chat_id) or by_digest.get(erasure.digest_of(bot, chat_id)):
            person = bot.subscribers.get(pk=pk)
            if not person.events.filter(kind=Kind.SUBSCRIBED, at__gte=at + _SECOND).exists():
                person_erasure.erase(person, OPERATOR)
                erased += 1
    return erased
