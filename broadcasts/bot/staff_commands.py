"""/broadcast: a linked staff member previews a message in Telegram and confirms it there."""

import re

from django.core.exceptions import PermissionDenied
from django.db import transaction

from broadcasts.bot import chats, replies, staff_chats
from broadcasts.botapi import entities
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import campaigns, runs, send_checks
from broadcasts.composing import markup, message_rendering, versions
from broadcasts.composing.message import Message
from broadcasts.models import Campaign, Update, Version
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers import selection
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def propose(update: Update, message: Json) -> None:
    bot, chat_id = update.bot, message["chat"]["id"]
    try:
        with transaction.atomic():
            _preview(update, message, _staff_member(bot, chat_id))
    except (Refusal, PermissionDenied) as problem:
        replies.say(bot, chat_id, markup.escape(str(problem)))


def decide(bot: Bot, query: Json, choice: str) -> None:
    chat_id = query["from"]["id"]
    verb, update_id, version_id = choice.split(":")
    try:
        actor = _staff_member(bot, chat_id)
        own = Version.objects.filter(campaign__bot=bot, campaign__created_by=actor.user)
        if not (version := own.filter(pk=int(version_id)).first()):
            raise Refusal(_("That draft no longer exists."))
        campaign = version.campaign
        if verb == "send":
            run, is_new = runs.start_run(version, f"update:{bot.pk}:{int(update_id)}", actor)
            reply = _("Sending has started. You will get a summary when run %d ends.") % run.pk
        else:
            is_new, reply = not campaign.runs.exists(), _("Cancelled: nothing was sent.")
            if is_new:
                campaigns.set_archived(campaign, True, actor)
    except (Refusal, PermissionDenied) as problem:
        replies.say(bot, chat_id, markup.escape(str(problem)))
        return
    if is_new:
        replies.say(bot, chat_id, markup.escape(reply), replacing=chats.tapped_message(query))


def _staff_member(bot: Bot, chat_id: int) -> Actor:
    if not (actor := staff_chats.actor_in(bot, chat_id)):
        raise Refusal(_("Only staff who have linked this chat can broadcast."))
    actor.require("broadcasts.send_campaign", bot)
    return actor


def _from_post(bot: Bot, chat_id: int, post: Json, actor: Actor) -> Campaign:
    if not bot.requires_approval:
        copy_of = {"chat_id": chat_id, "message_id": post["message_id"]}
        campaign = campaigns.from_text(bot, "", actor)
        campaign.parts.update(copy_of=copy_of)
        return campaign
    # Telegram copies a post as it is at that moment, so an approval needs the words themselves.
    if "text" not in post:
        raise Refusal(_("This bot requires approval, so write a post with files in the admin."))
    has_preview = not post.get("link_preview_options", {}).get("is_disabled")
    return campaigns.from_text(bot, entities.as_html(post), actor, link_preview=has_preview)


def _preview(update: Update, message: Json, actor: Actor) -> None:
    bot, chat_id = update.bot, message["chat"]["id"]
    text = re.sub(r"/broadcast(@\w+)?\s*", "", entities.as_html(message), count=1, flags=re.I)
    post = None if markup.plain_text(text) else message.get("reply_to_message")
    if not post and not markup.plain_text(text):
        raise Refusal(_("Write /broadcast and your text, or reply /broadcast to a post."))
    if post and "media_group_id" in post:
        raise Refusal(_("A reply reaches only one file of an album: send albums from the admin."))
    if post:
        campaign = _from_post(bot, chat_id, post, actor)
    else:
        campaign = campaigns.from_text(bot, text, actor)
    version = versions.store(versions.draft(campaign))
    warnings = send_checks.check(version)

    recipients = selection.recipients(bot.pk, version.audience)
    content = Message.of(version)
    rendered = message_rendering.fill(content, "", recipients.earliest("pk"), bot).text
    method, params = content.kind.send_call(rendered, [])
    replies.queue(bot, chat_id, method, **params)
    if approvals.is_missing(version):
        approvals.request(campaign, actor)
        replies.say(bot, chat_id, _("Approval is requested. Once given, send it from the admin."))
        return
    question = _("Send this? Recipients: %s.") % f"{recipients.count():,}"
    groups, channels = selection.groups_and_channels(recipients)
    if groups or channels:
        words = _(
            "Groups among the recipients: %(groups)s. Channels: %(channels)s. "
            "Everyone who is in them can read it."
        )
        question += "\n" + words % {"groups": groups, "channels": channels}
    choice = f"{update.update_id}:{version.pk}"
    buttons = [
        {"text": _("Send"), "callback_data": f"telecast:send:{choice}"},
        {"text": _("Cancel"), "callback_data": f"telecast:drop:{choice}"},
    ]
    replies.say(bot, chat_id, markup.escape("\n".join([question, *warnings])), [buttons])
