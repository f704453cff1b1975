"""Turns a campaign's parts into the checked `Message` that a version stores."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from django.conf import settings

from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    buttons,
    data,
    feed_data,
    links,
    posts,
    questions,
    quizzes,
    utm,
)
from broadcasts.composing.message import MediaFile, Message, Variant
from broadcasts.composing.message_kinds import MessageKind
from broadcasts.composing.posts import Written
from broadcasts.composing.texts import TextChecker, check_size, shortest
from broadcasts.models import Attachment, Button, Campaign, Part
from subscribers import languages, phrases
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.phrases import gettext as _

MOST_BUTTON_CHARACTERS = 500_000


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
    if options["unsubscribe_button"] and not message.kind.takes_buttons:
        raise Refusal(
            _(
                "Telegram shows no buttons under an album. Add another part to carry the "
                "unsubscribe button, or switch that off under “More”."
            )
        )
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
    counts_feed = message.track_clicks and feed_data.may_bring_links(message)
    if links.will_track(message) or counts_feed or (has_button and not bot.receives_updates):
        links.check_public_url()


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
