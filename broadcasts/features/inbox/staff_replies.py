"""What staff do with a conversation: reply, close, reopen and assign."""

from collections.abc import Collection
from datetime import timedelta
from uuid import uuid4

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import direct, direct_batches
from broadcasts.composing import digests, markup, media, personalisation
from broadcasts.composing.message import MediaFile, Message
from broadcasts.features.inbox import failed_replies, message_files
from broadcasts.models import AuditEntry, Campaign, Conversation, Rules, StaffReply, Version
from broadcasts.models.conversation import new_file_path
from broadcasts.team.actors import Actor
from subscribers import clock, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot, Subscriber
from subscribers.phrases import gettext as _

VIEW = "broadcasts.view_conversation"
CHANGE = "broadcasts.change_conversation"

_JUST_WROTE = timedelta(days=7)
_MESSAGE = Message({"": {"text": '{{ data.text | default: "" }}', "buttons": []}}, is_reply=True)


class RepliedMeanwhile(Refusal):
    pass


def reply(
    conversation: Conversation, text: str, file: File | None, actor: Actor, seen_reply: int
) -> StaffReply:
    """`seen_reply` is the id of the last reply that its writer knew of, or 0."""
    actor.require(CHANGE, conversation.bot)
    text = text.replace("\r\n", "\n").strip()
    limit = limits.CAPTION_LENGTH if file else limits.TEXT_LENGTH
    personalisation.check_length(markup.escape(text), limit)
    version, stored = _version(conversation.bot), _store(file) if file else None
    try:
        return _send(conversation, version, text, stored, actor, seen_reply)
    except Exception:
        if stored:
            default_storage.delete(stored["path"])
        raise


@transaction.atomic
def set_open(
    conversation: Conversation,
    is_open: bool,
    actor: Actor,
    seen: int = 0,
    pending: Collection[int] = (),
) -> None:
    """Whoever closes it saw the messages up to `seen`, and the replies `pending` on their way."""
    actor.require(CHANGE, conversation.bot)
    _lock(conversation)
    if not is_open and conversation.incoming.filter(pk__gt=seen).exists():
        raise Refusal(_("They have written again, so the conversation stays open."))
    if not is_open and failed_replies.among(conversation.replies.filter(pk__in=pending)).exists():
        raise Refusal(_("A reply may not have arrived, so the conversation stays open."))
    row = Conversation.objects.filter(pk=conversation.pk, is_open=not is_open)
    if row.update(is_open=is_open, notice_due=False):
        _audit(conversation, actor, _("Reopened") if is_open else _("Closed"))


@transaction.atomic
def assign(conversation: Conversation, user: User | None, actor: Actor) -> None:
    actor.require(CHANGE, conversation.bot)
    if user and user not in staff_for(Bot.objects.filter(pk=conversation.bot_id)):
        raise Refusal(_("%s may not answer this bot's conversations.") % user)
    if Conversation.objects.filter(pk=conversation.pk).exclude(assignee=user).update(assignee=user):
        _audit(conversation, actor, phrases.fill("%s: %s", _("Assignee"), user or "–"))


def staff_for(bots: QuerySet[Bot]) -> QuerySet[User]:
    """The staff who may reply for one of these bots."""
    able = User.objects.with_perm(CHANGE, backend="django.contrib.auth.backends.ModelBackend")
    has_bot = Q(is_superuser=True) | Q(bot_limit=None) | Q(bot_limit__bots__in=bots)
    return able.filter(has_bot, is_staff=True).distinct().order_by("username")


@transaction.atomic
def _send(
    conversation: Conversation,
    version: Version,
    text: str,
    file: MediaFile | None,
    actor: Actor,
    seen_reply: int,
) -> StaffReply:
    subscriber, now = _lock(conversation), clock.now()
    if other := conversation.replies.filter(pk__gt=seen_reply).exclude(author=actor.name).last():
        words = _("%s has answered meanwhile. Read that, and send yours again if it is needed.")
        raise RepliedMeanwhile(words % other.author)
    data: Json = {"text": text, "file": dict(file)} if file else {"text": text}
    order = direct_batches.Order(f"reply:{uuid4().hex}", subscriber.chat_id, data)
    is_asked_for = now - conversation.written_at < _JUST_WROTE
    sent = StaffReply.objects.create(
        conversation=conversation,
        direct_id=direct.send_reply(version, order, actor, is_asked_for),
        author=actor.name,
        at=now,
        file_name=file["name"] if file else "",
        file_path=file["path"] if file else "",
    )
    Conversation.objects.filter(pk=conversation.pk).update(replied_at=now, notice_due=False)
    _audit(conversation, actor, _("Replied"))
    return sent


def _lock(conversation: Conversation) -> Subscriber:
    people = Subscriber.objects.select_for_update(no_key=True)
    if not (subscriber := people.filter(pk=conversation.subscriber_id).first()):
        raise Refusal(_("This person has been erased."))
    return subscriber


def _audit(conversation: Conversation, actor: Actor, detail: str) -> None:
    """The entry names the person by number, because the log outlives the person's erasure."""
    actor.audit(AuditEntry.Action.CONVERSE, conversation.bot, f"#{conversation.pk}", detail)


def _store(file: File) -> MediaFile:
    name = message_files.safe_name(file.name or "") or "file"
    kind = media.guess_kind(name)
    try:
        media.check_file(file, kind)
    except Refusal:  # a picture that Telegram would not show can still go as a document
        media.check_file(file, kind := media.Kind.DOCUMENT)
    path = default_storage.save(new_file_path(), file)
    return {"kind": str(kind), "key": path, "path": path, "name": name}


@transaction.atomic
def _version(bot: Bot) -> Version:
    """The one that all of a bot's replies use. Their words are data, and never a template."""
    campaign, is_new = Campaign.with_hidden.get_or_create(
        bot=bot, built_in=True, defaults={"name": _("Replies from the inbox"), "service": True}
    )
    campaign.bot = bot
    if is_new:
        rules: Rules = {
            "urgent": False,
            "paid": False,
            "expires_at": None,
            "expires_after_hours": None,
            "service": True,
        }
        parts = {"message": _MESSAGE.as_stored(), "audience": {}, "rules": rules}
        campaign.versions.create(digest=digests.digest([bot.pk, parts]), **parts)
    return campaign.versions.earliest("pk")
