"""Changes which parts a campaign's draft has. Each verb returns the one to edit next."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from django.db import transaction

from broadcasts.botapi import limits
from broadcasts.composing import (
    draft_messages,
    examples,
    markup,
    posts,
    text_room,
    text_splitter,
)
from broadcasts.composing.message import Message, Place
from broadcasts.composing.posts import Written
from broadcasts.models import Campaign, Part
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def add_part(part: Part, actor: Actor) -> Part:
    """Adds a part at the end of the post that `part` is in."""
    with _editing(part, actor) as (draft, place):
        new = Part(campaign=part.campaign, arm=part.arm)
        _store_in_order([*_parts(draft[place.arm]), new])
        return new


def add_arm(part: Part, actor: Actor) -> Part:
    """A new arm is a copy of the post that `part` is in, since a test usually changes one thing."""
    with _editing(part, actor) as (draft, place):
        if draft[0][0].part.copy_of:
            raise Refusal(_("A copy of a post cannot have an A/B test."))
        arm = draft[-1][0].part.arm + 1
        made = [store_copy(written, part.campaign, arm) for written in draft[place.arm]]
        return made[0]


def move_earlier(part: Part, actor: Actor) -> Part:
    with _editing(part, actor) as (draft, place):
        if place.part:
            post = _parts(draft[place.arm])
            _require_movable(post[place.part - 1])
            post.insert(place.part - 1, post.pop(place.part))
            _store_in_order(post)
        return part


def remove_part(part: Part, actor: Actor) -> Part:
    with _editing(part, actor) as (draft, place):
        post = _parts(draft[place.arm])
        if len(post) == 1:
            raise Refusal(_("A post needs at least one part."))
        _require_movable(part)
        post.pop(place.part).delete()
        return post[max(place.part - 1, 0)]


def remove_arm(part: Part, actor: Actor) -> Part:
    with _editing(part, actor) as (draft, place):
        if not place.arm:
            raise Refusal(_("The campaign's own post cannot be removed."))
        part.campaign.parts.filter(arm=part.arm).delete()
        return draft[0][0].part


def split(part: Part, actor: Actor) -> Part:
    """The part's files stay with its beginning, and its buttons go under its end."""
    with _editing(part, actor) as (draft, place):
        written, post = draft[place.arm][place.part], _parts(draft[place.arm])
        if written.part.article:
            raise Refusal(_("An article is not split. Turn it into an ordinary post first."))
        typed = {"": written.part.text} | {t.language: t.text for t in written.translations}
        texts = {language: markup.normalise(text) for language, text in typed.items()}
        limit = draft_messages.kind_of(written.part, written.attachments).length_limit
        cut = text_splitter.split(texts, limit or limits.TEXT_LENGTH, _room(part.campaign, texts))
        if not limit:  # its file takes no text at all
            cut = {language: ["", *pieces] for language, pieces in cut.items()}
        main = cut[""]
        written.part.text = main[0]
        new = [Part(campaign=part.campaign, arm=part.arm, text=text) for text in main[1:]]
        pieces = post[place.part : place.part + 1] = [written.part, *new]
        _store_in_order(post)
        for translation in written.translations:
            translation.text, *rest = cut[translation.language]
            translation.save(update_fields=["text"])
            for piece, text in zip(new, rest, strict=True):
                piece.translations.create(language=translation.language, text=text)
        part.buttons.update(part=pieces[-1])
        return part


def store_copy(written: Written, campaign: Campaign, arm: int) -> Part:
    part = copy(written.part)
    part.pk, part.campaign, part.arm = None, campaign, arm
    part.save()
    for row in written.rows:
        row.pk, row.part = None, part
        row.save()
    return part


@contextmanager
def _editing(part: Part, actor: Actor) -> Iterator[tuple[posts.Draft, Place]]:
    campaign = part.campaign
    actor.require("broadcasts.change_campaign", campaign.bot)
    with transaction.atomic():
        before = edits.begin(campaign)
        draft = posts.stored(campaign)
        yield draft, posts.place_of(draft, part)
        posts.check_counts(posts.stored(campaign))
        campaign.save(update_fields=["updated_at"])
        edits.record(campaign, before, actor)


def _room(campaign: Campaign, texts: dict[str, str]) -> text_room.Room:
    """For all of the bot's subscribers, since the audience can still change."""
    message = Message({code: {"text": text, "buttons": []} for code, text in texts.items()})
    example = examples.if_needed(message, campaign)
    return text_room.among(campaign.bot.subscribers.all(), texts.values(), example)


def _parts(post: list[Written]) -> list[Part]:
    return [written.part for written in post]


def _store_in_order(post: list[Part]) -> None:
    for position, part in enumerate(post):
        part.position = position
        part.save()


def _require_movable(part: Part) -> None:
    if part.copy_of:
        raise Refusal(_("A copy of a post must stay the first part."))
