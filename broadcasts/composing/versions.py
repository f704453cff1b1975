"""Copies a campaign into a version. Every route to sending passes through these checks."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import cast

from django.conf import settings

from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    buttons,
    data,
    links,
    posts,
    questions,
    quizzes,
    utm,
)
from broadcasts.composing.digests import digest
from broadcasts.composing.message import MediaFile, Message, Variant
from broadcasts.composing.message_kinds import MessageKind
from broadcasts.composing.posts import Written
from broadcasts.composing.texts import TextChecker, check_size, shortest
from broadcasts.models import AbTest, Attachment, Button, Campaign, Part, Rules, Version
from subscribers import languages, phrases, prepared, segments, tags
from subscribers.audiences import Audience, Selection
from subscribers.errors import Refusal
from subscribers.models import Bot, Segment, Subscriber, Tag
from subscribers.phrases import gettext as _

MOST_BUTTON_CHARACTERS = 500_000


def draft(campaign: Campaign) -> Version:
    """The campaign as it stands, checked but not stored."""
    message = compose_all(campaign, posts.stored(campaign))
    for place, each in message.by_place.items():
        with naming_place(posts.name(place, message.posts)):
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


def compose_all(campaign: Campaign, draft: posts.Draft, check_length: bool = True) -> Message:
    posts.check_counts(draft)
    written = posts.by_place(draft)
    check_size(text for each in written.values() for text in _texts(each).values())
    checker = TextChecker(campaign.bot)
    made: list[list[Message]] = [[] for _post in draft]
    for place, each in written.items():
        with naming_place(posts.name(place, draft)):
            options = _options(campaign, draft[place.arm], place.part)
            message = _compose_one(each, options, checker, check_length)
            letter = posts.letter(place.arm) if len(draft) > 1 else ""
            message = utm.applied(message, utm.parameters(campaign.utm_campaign, letter))
            if check_length:
                _check_texts(message)
            made[place.arm].append(message)
    whole = posts.joined(made)
    if len(written) > 1:  # each message now has every language
        check_size(v["text"] for message in whole.each() for v in message.variants.values())
    check_features(whole, campaign.bot)
    return whole


def _texts(written: Written) -> dict[str, str]:
    translated = {languages.code(each.language): each.text for each in written.translations}
    return {"": written.part.text} | translated


def _options(campaign: Campaign, post: list[Written], part: int) -> Json:
    """Sound, pin and picture are for a post's first message, and unsubscribing for its last."""
    options = {name: getattr(campaign, name) for name in Campaign.OPTIONS}
    if part:
        options |= {"silent": True, "pin": False, "item_picture": False}
    kinds = (kind_of(each.part, each.attachments) for each in post)
    with_room = [n for n, kind in enumerate(kinds) if kind.takes_buttons]
    if part != max(with_room, default=0):
        options["unsubscribe_button"] = False
    return options


def kind_of(part: Part, attachments: Iterable[Attachment]) -> MessageKind:
    """As far as it is known without the part's texts and buttons."""
    return Message({}, list(map(file_of, attachments)), part.copy_of, article=part.article).kind


def _compose_one(
    written: Written, options: Json, checker: TextChecker, check_length: bool
) -> Message:
    texts, attachments = _texts(written), written.attachments
    by_language: dict[str, list[Button]] = {"": []}
    for button in written.buttons:
        by_language.setdefault(languages.code(button.language), []).append(button)
    if untranslated := sorted(by_language.keys() - texts.keys()):
        words = _("There are buttons for “%s”, but no such translation.")
        raise Refusal(words % languages.name(untranslated[0]))
    _check_button_size(by_language.get(language, by_language[""]) for language in texts)
    has_buttons = bool(written.buttons) or options["unsubscribe_button"]
    copy_of = written.part.copy_of
    poll = questions.poll_of(by_language, written.part.multiple_answers)
    poll = quizzes.explained(poll, written.explanations)
    message = Message({}, list(map(file_of, attachments)), copy_of, poll=poll, **options)
    message = replace(message, article=written.part.article)
    message = replace(message, caption_above=written.part.caption_above and message.is_visual)
    message.kind.check_contents(has_buttons)
    main = questions.completed(by_language[""], [])
    variants: dict[str, Variant] = {}
    keyboards = {}
    for language, text in texts.items():
        with _naming(language):
            limit = message.length_limit if check_length else None
            text = checker.checked(text, limit, message.article)
            own = questions.completed(by_language.get(language, []), main)
            if own or not language:
                keyboards[language] = buttons.keyboard(own)
                checker.check_buttons(keyboards[language])
            variants[language] = {"text": text, "buttons": keyboards.get(language, keyboards[""])}
    return replace(message, variants=variants)


def file_of(item: Attachment) -> MediaFile:
    key = f"{item.kind}:{item.sha256}"
    file = MediaFile(kind=item.kind, key=key, path=str(item.file.name), name=item.file_name)
    if item.spoiler:
        file["spoiler"] = True
    if item.cover_sha256:
        cover = Attachment(kind="photo", sha256=item.cover_sha256, file=item.cover.name)
        file["cover"] = file_of(cover) | {"name": "cover.jpg"}
    return file


def checked_text(bot: Bot, written: str, limit: int | None) -> str:
    """Checks a text that is sent with no data."""
    text = TextChecker(bot).checked(written, limit)
    data.require_for_texts([text])
    return text


def check_features(message: Message, bot: Bot) -> None:
    if message.every_choice and not bot.receives_updates:
        raise Refusal(_("Answers and polls need the bot's updates on, or the relay."))
    has_button = any(each.unsubscribe_button for each in message.each())
    if has_button and not (bot.receives_updates or settings.PUBLIC_URL):
        raise Refusal(_("An unsubscribe button needs the bot's updates on, or PUBLIC_URL set."))
    if message.track_clicks and not settings.PUBLIC_URL:
        raise Refusal(_("Counting clicks needs PUBLIC_URL set."))
    if links.will_track(message) or (has_button and not bot.receives_updates):
        links.check_public_url()


def test_of(campaign: Campaign, message: Message) -> AbTest:
    if campaign.service:
        raise Refusal(_("A service message cannot have an A/B test."))
    if campaign.test_by == Campaign.Measure.GOAL and not campaign.goal_event:
        raise Refusal(_("To find the winner by its goal, give the campaign a goal."))
    for arm, post in enumerate(message.posts):
        with naming_place(posts.arm_name(arm)):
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


def _check_button_size(keyboards: Iterable[list[Button]]) -> None:
    """A translation with no buttons of its own stores a copy of the main message's."""
    size = sum(len(button.label) + len(button.value) for shown in keyboards for button in shown)
    if size > MOST_BUTTON_CHARACTERS:
        raise Refusal(
            _("A message's buttons may have %d characters, in all its languages.")
            % MOST_BUTTON_CHARACTERS
        )


def _check_texts(message: Message) -> None:
    tracked = links.will_track(message)
    for language, variant in message.variants.items():
        with _naming(language):
            message.kind.check_written(variant["text"])
            least = shortest(variant["text"]) or ""
            message.kind.check_shortest(least)
            links.check_as_sent(message, least, tracked)


def _naming(language: str) -> AbstractContextManager[None]:
    return naming_place(languages.name(language) if language else "")


@contextmanager
def naming_place(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as problem:
        raise Refusal(phrases.fill("%s: %s", name, problem) if name else problem) from None
