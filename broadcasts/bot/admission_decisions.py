"""What staff decide about who belongs in an audience. Each returns whether it changed anything."""

from django.db import transaction
from django.db.models import Count, QuerySet

from broadcasts.bot import connections, join_requests
from broadcasts.models import AuditEntry, Reply
from broadcasts.team.actors import Actor
from subscribers import admission, consent, erasure, sign_up_links
from subscribers.errors import Refusal
from subscribers.models import IS_BARRED, Admission, Bot, ChatType, SignUpLink, Subscriber
from subscribers.phrases import gettext as _

ADMIT, BAN = "subscribers.admit_subscriber", "subscribers.ban_subscriber"

_Action = AuditEntry.Action


def count(bots: QuerySet[Bot], which: Admission) -> dict[int, int]:
    """The number of such people by each bot's id, for the bots that have any."""
    rows = Subscriber.objects.filter(IS_BARRED, bot__in=bots, admission=which)
    return dict(rows.values_list("bot").annotate(Count("pk")).order_by())


def link_of(waiting: Subscriber) -> SignUpLink | None:
    """The link whose tags they get on acceptance. It may have expired while they waited."""
    code = admission.code_asked_with(waiting)
    return waiting.bot.links.filter(code=code, revoked_at=None).first()


@transaction.atomic
def accept(subscriber: Subscriber, actor: Actor) -> bool:
    actor.require(ADMIT, subscriber.bot)
    if not (person := _lock(subscriber)) or person.admission != Admission.WAITING:
        return False
    cause = consent.Cause.now(actor.route, actor.user_id)
    asked_at, link = admission.asked_at(person), link_of(person)
    admission.accept(person, cause)
    if link:
        sign_up_links.note_joining(link, person, cause)
        sign_up_links.give_tags(link, person, cause)
    connections.announce_tags(person)
    join_requests.greet_accepted(person, asked_at or cause.at, link)
    _audit(_Action.ACCEPT, person, actor)
    return True


@transaction.atomic
def decline(subscriber: Subscriber, actor: Actor) -> bool:
    actor.require(ADMIT, subscriber.bot)
    if not (person := _lock(subscriber)) or person.admission != Admission.WAITING:
        return False
    admission.decline(person, consent.Cause.now(actor.route, actor.user_id))
    join_requests.notify_declined(person)
    _audit(_Action.DECLINE, person, actor)
    return True


@transaction.atomic
def ban(subscriber: Subscriber, actor: Actor) -> bool:
    bot = subscriber.bot
    actor.require(BAN, bot)
    if not (person := _lock(subscriber)) or person.admission == Admission.BANNED:
        return False
    admission.ban(person, consent.Cause.now(actor.route, actor.user_id))
    # A sender holds those that it is about to send.
    queued = Reply.objects.filter(bot=bot, chat_id=person.chat_id, claim=None)
    Reply.objects.filter(pk__in=queued.select_for_update(skip_locked=True).values("pk")).delete()
    bot.staff_chats.filter(chat_id=person.chat_id).delete()
    _audit(_Action.BAN, person, actor)
    return True


@transaction.atomic
def lift_ban(subscriber: Subscriber, actor: Actor) -> bool:
    actor.require(BAN, subscriber.bot)
    if not (person := _lock(subscriber)) or person.admission != Admission.BANNED:
        return False
    admission.lift_ban(person, consent.Cause.now(actor.route, actor.user_id))
    _audit(_Action.UNBAN, person, actor)
    return True


@transaction.atomic
def set_ban_by_id(bot: Bot, chat_id: int, is_banned: bool, actor: Actor) -> bool:
    """Sets or lifts a ban, also for a chat that was erased or that the bot has never met."""
    actor.require(BAN, bot)
    if not 0 < abs(chat_id) < 2**53:
        raise Refusal(_("%d is not a chat id.") % chat_id)
    # Locked, so that an erasure comes wholly before or after.
    listed = bot.subscribers.select_for_update(no_key=True).filter(chat_id=chat_id).first()
    if listed:
        return ban(listed, actor) if is_banned else lift_ban(listed, actor)
    if erasure.erased_at(bot, chat_id):
        if has_changed := erasure.set_banned(bot, chat_id, is_banned):
            actor.audit(_Action.BAN if is_banned else _Action.UNBAN, bot, "–")
        return has_changed
    if not is_banned:
        return False
    kind = ChatType.PRIVATE if chat_id > 0 else ChatType.GROUP
    unknown = {"chat_type": kind, "subscribed": False, "joined_by": ""}
    return ban(bot.subscribers.get_or_create(chat_id=chat_id, defaults=unknown)[0], actor)


def _lock(subscriber: Subscriber) -> Subscriber | None:
    return (
        subscriber.bot.subscribers.select_for_update(no_key=True).filter(pk=subscriber.pk).first()
    )


def _audit(action: AuditEntry.Action, subscriber: Subscriber, actor: Actor) -> None:
    """The entry names the person by number, because the log outlives the person's erasure."""
    actor.audit(action, subscriber.bot, f"#{subscriber.pk}")
