"""Makes a campaign of the Telegram post to which staff reply /broadcast."""

from broadcasts.botapi import entities
from broadcasts.botapi.json_types import Json
from broadcasts.campaigns import campaigns
from broadcasts.composing import markup
from broadcasts.models import Button, Campaign
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _


def campaign_of(bot: Bot, chat_id: int, post: Json, actor: Actor) -> Campaign:
    if "media_group_id" in post:
        raise Refusal(_("A reply reaches only one file of an album: send albums from the admin."))
    if "poll" in post:
        return _of_poll(bot, post["poll"], actor)
    # Telegram copies a post as it is at that moment, so an approval needs the words themselves.
    if bot.requires_approval and "text" not in post:
        raise Refusal(_("This bot requires approval, so write a post with files in the admin."))
    copy_of = {"chat_id": chat_id, "message_id": post["message_id"]}
    if "text" in post:
        has_preview = not post.get("link_preview_options", {}).get("is_disabled")
        if bot.requires_approval:
            return campaigns.from_text(bot, entities.as_html(post), actor, link_preview=has_preview)
        copy_of |= {"text": entities.as_html(post), "link_preview": has_preview}
    campaign = campaigns.from_text(bot, "", actor)
    campaign.parts.update(copy_of=copy_of)
    return campaign


def make_editable(campaign: Campaign, actor: Actor) -> None:
    """A copy of a text becomes the text itself. Call it in a transaction."""
    before, part = edits.begin(campaign), campaign.first_part
    if (post := part.copy_of) and "text" in post:
        campaign.parts.filter(pk=part.pk).update(text=post["text"], copy_of=None)
        campaign.name, campaign.link_preview = (
            campaigns.name_from(post["text"]),
            post["link_preview"],
        )
        campaign.save(update_fields=["name", "link_preview", "updated_at"])
        edits.record(campaign, before, actor)


def _of_poll(bot: Bot, poll: Json, actor: Actor) -> Campaign:
    """The votes in a copy could not be counted, because Telegram does not give its poll's id."""
    right = poll.get("correct_option_ids") or []
    if poll.get("type") == "quiz" and not right:
        raise Refusal(_("Telegram hides a forwarded quiz's answer: make the quiz in this chat."))
    campaign = campaigns.from_text(bot, markup.escape(poll["question"]), actor)
    before, several = edits.begin(campaign), poll.get("allows_multiple_answers", False)
    campaign.parts.update(multiple_answers=several, explanation=poll.get("explanation", ""))
    for n, option in enumerate(poll["options"]):
        campaign.first_part.buttons.create(
            kind=Button.Kind.OPTION, label=option["text"], correct=n in right
        )
    edits.record(campaign, before, actor)
    return campaign
