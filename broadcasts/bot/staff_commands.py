"""/broadcast: a linked staff member previews a message in Telegram and confirms it there."""

import re
from collections.abc import Callable
from typing import NamedTuple

from django.conf import settings
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from broadcasts.bot import chats, replies, staff_chats, staff_posts
from broadcasts.botapi import entities
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import campaigns, runs, send_checks
from broadcasts.composing import markup, message_rendering, versions
from broadcasts.composing.message import Keyboard, Message
from broadcasts.models import Campaign, Update, Version
from broadcasts.runtime.admin_urls import address
from broadcasts.team import approvals, edits
from broadcasts.team.actors import Actor
from subscribers import selection
from subscribers.errors import Refusal
from subscribers.models import Bot, Tag
from subscribers.phrases import gettext as _

_MOST_TOPICS = 60
_Reply = tuple[str, Keyboard]


class _Proposal(NamedTuple):
    """What a button names: the version that was shown, and the command that made it."""

    version: Version
    update_id: int
    actor: Actor
    topic_id: int = 0

    @property
    def campaign(self) -> Campaign:
        return self.version.campaign

    def button(self, label: str, verb: str, *more: int) -> Json:
        named = ":".join(map(str, (verb, self.update_id, self.version.pk, *more)))
        return {"text": label, "callback_data": f"telecast:{named}"}


def propose(update: Update, message: Json) -> None:
    bot, chat_id = update.bot, message["chat"]["id"]
    with staff_chats.speaking_in(bot, chat_id):
        try:
            with transaction.atomic():
                _preview(update, message, _staff_member(bot, chat_id))
        except (Refusal, PermissionDenied) as problem:
            replies.say(bot, chat_id, markup.escape(str(problem)))


def decide(bot: Bot, query: Json, choice: str) -> None:
    with staff_chats.speaking_in(bot, query["from"]["id"]):
        _decide(bot, query, choice)


def _decide(bot: Bot, query: Json, choice: str) -> None:
    chat_id = query["from"]["id"]
    verb, *numbers = choice.split(":")
    update_id, version_id, *topic_id = map(int, numbers)
    try:
        actor = _staff_member(bot, chat_id)
        own = Version.objects.filter(campaign__bot=bot, campaign__created_by=actor.user)
        if not (version := own.filter(pk=version_id).first()):
            raise Refusal(_("That draft no longer exists."))
        if version.campaign.runs.exists():
            return  # a second tap
        with transaction.atomic():
            words, buttons = VERBS[verb](_Proposal(version, update_id, actor, *topic_id))
    except (Refusal, PermissionDenied) as problem:
        replies.say(bot, chat_id, markup.escape(str(problem)))
        return
    replies.say(bot, chat_id, markup.escape(words), buttons, replacing=chats.tapped_message(query))


def _staff_member(bot: Bot, chat_id: int) -> Actor:
    if not (actor := staff_chats.actor_in(bot, chat_id)):
        raise Refusal(_("Only staff who have linked this chat can broadcast."))
    actor.require("broadcasts.send_campaign", bot)
    return actor


def _preview(update: Update, message: Json, actor: Actor) -> None:
    bot, chat_id = update.bot, message["chat"]["id"]
    text = re.sub(r"/broadcast(@\w+)?\s*", "", entities.as_html(message), count=1, flags=re.I)
    post = None if markup.plain_text(text) else message.get("reply_to_message")
    if not post and not markup.plain_text(text):
        raise Refusal(_("Write /broadcast and your text, or reply /broadcast to a post."))
    if post:
        campaign = staff_posts.campaign_of(bot, chat_id, post, actor)
    else:
        campaign = campaigns.from_text(bot, text, actor)
    version = versions.store(versions.draft(campaign))
    words, buttons = _question(_Proposal(version, update.update_id, actor))

    recipients = selection.recipients(bot.pk, version.audience)
    content = Message.of(version)
    rendered = message_rendering.fill(content, "", recipients.earliest("pk"), bot).text
    method, params = content.kind.send_call(rendered, [])
    replies.queue(bot, chat_id, method, **params)
    replies.say(bot, chat_id, markup.escape(words), buttons)


def _question(proposal: _Proposal) -> _Reply:
    version, button = proposal.version, proposal.button
    warnings = send_checks.check(version)
    recipients = selection.recipients(proposal.campaign.bot_id, version.audience)
    lines = [_("Send this? Recipients: %s.") % intcomma(recipients.count())]
    lines += [_("Topic: %s.") % topic for topic in proposal.campaign.tags.all()]
    groups, channels = selection.groups_and_channels(recipients)
    if groups or channels:
        words = _(
            "Groups among the recipients: %(groups)s. Channels: %(channels)s. "
            "Everyone who is in them can read it."
        )
        lines.append(words % {"groups": groups, "channels": channels})
    main = button(_("Send"), "send")
    if approvals.is_missing(version):
        main = button(_("Request approval"), "ask")
    others = [button(_("Choose a topic"), "pick")] if _topics(proposal).exists() else []
    others.append(button(_("Keep as a draft"), "keep"))
    return "\n".join([*lines, *warnings]), [[main, button(_("Cancel"), "drop")], others]


def _topics(proposal: _Proposal) -> QuerySet[Tag]:
    return proposal.campaign.bot.tags.filter(public=True)


def _offer_topics(proposal: _Proposal) -> _Reply:
    topics = _topics(proposal)[:_MOST_TOPICS]
    rows = [[proposal.button(topic.name, "aim", topic.pk)] for topic in topics]
    return _("Who should get it?"), [*rows, [proposal.button(_("All subscribers"), "aim", 0)]]


def _choose_topic(proposal: _Proposal) -> _Reply:
    campaign, chosen = proposal.campaign, _topics(proposal).filter(pk=proposal.topic_id)
    if proposal.topic_id and not chosen:
        raise Refusal(_("That topic no longer exists."))
    before = edits.begin(campaign)
    campaign.tags.set(chosen)
    edits.record(campaign, before, proposal.actor)
    version = versions.draft(campaign)
    if (version.message, version.rules) != (proposal.version.message, proposal.version.rules):
        raise _changed()
    return _question(proposal._replace(version=versions.store(version)))


def _send(proposal: _Proposal) -> _Reply:
    _require_unchanged(proposal)
    key = f"update:{proposal.campaign.bot_id}:{proposal.update_id}"
    run, _is_new = runs.start_run(proposal.version, key, proposal.actor)
    return _("Sending has started. You will get a summary when run %d ends.") % run.pk, []


def _request_approval(proposal: _Proposal) -> _Reply:
    _require_unchanged(proposal)
    approvals.request(proposal.campaign, proposal.actor)
    return _("Approval is requested. Once given, send it from the admin."), []


def _keep(proposal: _Proposal) -> _Reply:
    campaign = proposal.campaign
    campaigns.set_archived(campaign, False, proposal.actor)
    staff_posts.make_editable(campaign, proposal.actor)
    link = f"\n{settings.PUBLIC_URL}{address(campaign)}" if settings.PUBLIC_URL else ""
    return _("Nothing was sent. The draft “%s” is in the admin.") % campaign + link, []


def _cancel(proposal: _Proposal) -> _Reply:
    campaigns.set_archived(proposal.campaign, True, proposal.actor)
    return _("Cancelled: nothing was sent."), []


def _require_unchanged(proposal: _Proposal) -> None:
    """A button from before a topic was chosen would send to everyone."""
    if versions.digest_of(proposal.campaign) != proposal.version.digest:
        raise _changed()


def _changed() -> Refusal:
    return Refusal(_("The draft has changed since this was shown: go on in the admin."))


VERBS: dict[str, Callable[[_Proposal], _Reply]] = {
    "send": _send,
    "ask": _request_approval,
    "pick": _offer_topics,
    "aim": _choose_topic,
    "keep": _keep,
    "drop": _cancel,
}
