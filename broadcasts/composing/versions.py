"""Copies a campaign into a version. Every route to sending passes through these checks."""

from collections.abc import Iterable
from typing import cast

from broadcasts.composing import (
    draft_messages,
    links,
    posts,
)
from broadcasts.composing.digests import digest
from broadcasts.composing.message import Message
from broadcasts.models import AbTest, Button, Campaign, Rules, Version
from subscribers import prepared, segments, tags
from subscribers.audiences import Audience, Selection
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Subscriber, Tag
from subscribers.phrases import gettext as _


def draft(campaign: Campaign) -> Version:
    """The campaign as it stands, checked but not stored."""
    message = draft_messages.compose_all(campaign, posts.stored(campaign))
    for place, each in message.by_place.items():
        with draft_messages.naming_place(posts.name(place, message.posts)):
            each.kind.check_complete()
    rules: Rules = {
        "urgent": campaign.urgent,
        "paid": campaign.paid,
        "expires_at": campaign.expires_at.timestamp() if campaign.expires_at else None,
        "expires_after_hours": campaign.expires_after_hours,
    }
    audience = audience_of(campaign)
    if campaign.service:
        check_service(has_audience=bool(audience))
        rules["service"] = True
    if message.arms:
        rules["test"] = test_of(campaign, message)
    if campaign.control:
        check_control(
            campaign.control, campaign.goal_event, campaign.service, campaign.goes_to_list
        )
        goal = campaign.goal_event
        rules["control"] = {"share": campaign.control, "event": goal, "days": campaign.goal_days}
    if first := first_of(campaign):
        rules["first"] = first
    used = [*audience.get("segments", []), *audience.get("excluded_segments", [])]
    segments.check_total([*used, *first.get("segments", [])])
    version = Version(
        campaign=campaign, message=message.as_stored(), audience=audience, rules=rules
    )
    version.digest = digest_for(version)
    return version


def digest_for(version: Version) -> str:
    parts = {"message": version.message, "audience": version.audience, "rules": version.rules}
    return digest([version.campaign.bot_id, parts])


def check_service(has_audience: bool) -> None:
    if has_audience:
        raise Refusal(_("A service message has no audience: remove its tags and segments."))


def check_control(
    share: int, goal_event: str, is_service: bool = False, has_list: bool = False
) -> None:
    if share and has_list:
        raise Refusal(_("A campaign that goes to a list cannot have a control group."))
    if share and is_service:
        raise Refusal(_("A service message cannot have a control group."))
    if share and not goal_event:
        raise Refusal(_("A control group needs a goal to compare: add one, or set the group to 0."))


def digest_of(campaign: Campaign) -> str:
    """The draft's digest, which is empty while the campaign has a fault."""
    try:
        return draft(campaign).digest
    except Refusal:
        return ""


def prepare(campaign: Campaign) -> None:
    """Does the slow work on its texts, which is remembered. Call it before taking a lock."""
    digest_of(campaign)


def store(version: Version) -> Version:
    if not version.pk:
        version = version.campaign.versions.filter(digest=version.digest).first() or version
    if not version.pk:
        version.save()
    return version


def audience_of(campaign: Campaign) -> Audience:
    chosen = {name: prepared.related(campaign, name) for name in Campaign.AUDIENCE}
    chats = channels_of(campaign, prepared.related(campaign, "channels"))
    return audience_from(campaign.selection, **chosen) | chats | list_of(campaign)


def channels_of(campaign: Campaign, chosen: Iterable[Subscriber]) -> Audience:
    parts: Audience = {
        "chats": sorted(chat.pk for chat in chosen),
        "without_people": campaign.only_channels,
        # A service message goes to whichever chat a program names.
        "without_chats": not (campaign.matching_channels or campaign.service),
    }
    return _without_unused(parts)


def list_of(campaign: Campaign) -> Audience:
    return {"list": campaign.recipient_list_id or 0} if campaign.goes_to_list else {}


def first_of(campaign: Campaign) -> Audience:
    chosen = (prepared.related(campaign, name) for name in ("first_tags", "first_segments"))
    return audience_from({}, *chosen)


def audience_from(
    selection: Selection,
    tags: Iterable[Tag] = (),
    segments: Iterable[Segment] = (),
    excluded_tags: Iterable[Tag] = (),
    excluded_segments: Iterable[Segment] = (),
) -> Audience:
    parts: Audience = {
        "tags": sorted(tag.pk for tag in tags),
        "segments": [segment.rule for segment in segments],
        "excluded_tags": sorted(tag.pk for tag in excluded_tags),
        "excluded_segments": [segment.rule for segment in excluded_segments],
        "selection": selection,
    }
    return _without_unused(parts)


def _without_unused(parts: Audience) -> Audience:
    return cast(Audience, {name: part for name, part in parts.items() if part})


def test_of(campaign: Campaign, message: Message) -> AbTest:
    if campaign.service:
        raise Refusal(_("A service message cannot have an A/B test."))
    if campaign.test_by == Campaign.Measure.GOAL and not campaign.goal_event:
        raise Refusal(_("To find the winner by its goal, give the campaign a goal."))
    for arm, post in enumerate(message.posts):
        with draft_messages.naming_place(posts.arm_name(arm)):
            if campaign.test_by == Campaign.Measure.CLICKS and not any(map(links.will_track, post)):
                raise Refusal(_("To win by clicks it needs a link, and “count clicks” on."))
            has_question = any(part.every_choice for part in post)
            if campaign.test_by == Campaign.Measure.ANSWERS and not has_question:
                raise Refusal(_("To win by answers it needs answer buttons or a poll."))
    hours = float(campaign.test_hours)
    return {"share": campaign.test_share, "hours": hours, "by": campaign.test_by}


def make_tags(bot: Bot, all_buttons: Iterable[Button]) -> None:
    """Makes the tags that answers give, so staff can choose them before anyone has answered."""
    tags.ensure(bot, [name for button in all_buttons for name in tags.split(button.tag)[:1]])
