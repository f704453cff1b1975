"""Changes which messages a campaign's draft has. Each verb returns the one to edit next.

None stands for the campaign's first message.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F

from broadcasts.botapi import limits
from broadcasts.composing import posts, splitting
from broadcasts.composing.message import Place
from broadcasts.composing.posts import Written
from broadcasts.models import Campaign, Part, Translation
from broadcasts.team import edits
from broadcasts.team.actors import Actor
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _


def add_part(campaign: Campaign, shown: Part | None, actor: Actor) -> Part:
    """At the end of the post that `shown` is in."""
    with _editing(campaign, shown, actor) as (draft, place):
        return _insert_after(campaign, draft[place.arm][-1].part)


def add_arm(campaign: Campaign, shown: Part | None, actor: Actor) -> Part:
    """It starts as a copy, since a test usually changes one thing."""
    with _editing(campaign, shown, actor) as (draft, place):
        if campaign.copy_of:
            raise Refusal(_("A copy of a post cannot have an A/B test."))
        last = draft[-1][0].part
        arm, made = last.arm + 1 if last else 1, []
        for position, written in enumerate(draft[place.arm]):
            part = campaign.parts.create(
                arm=arm,
                position=position,
                text=written.holder.text,
                multiple_answers=written.holder.multiple_answers,
            )
            copy_rows(written, campaign, part)
            made.append(part)
        return made[0]


def move_earlier(campaign: Campaign, shown: Part | None, actor: Actor) -> Part | None:
    with _editing(campaign, shown, actor) as (draft, place):
        if not place.part:
            return shown
        before, own = draft[place.arm][place.part - 1 : place.part + 1]
        _swap(campaign, before, own)
        return before.part


def remove_part(campaign: Campaign, shown: Part | None, actor: Actor) -> Part | None:
    with _editing(campaign, shown, actor) as (draft, place):
        post = draft[place.arm]
        if len(post) == 1:
            raise Refusal(_("A post needs at least one part."))
        neighbour = post[place.part - 1 if place.part else 1].part
        if shown:
            shown.delete()
            return neighbour
        _swap(campaign, post[0], post[1])
        post[1].holder.delete()
        return None


def remove_arm(campaign: Campaign, shown: Part | None, actor: Actor) -> None:
    with _editing(campaign, shown, actor):
        if not shown or not shown.arm:
            raise Refusal(_("The campaign's own post cannot be removed."))
        campaign.parts.filter(arm=shown.arm).delete()


def split(campaign: Campaign, shown: Part | None, actor: Actor) -> Part | None:
    """Its files stay with its beginning, and its buttons go under its end."""
    with _editing(campaign, shown, actor) as (draft, place):
        written = draft[place.arm][place.part]
        holders: list[Campaign | Part | Translation] = [written.holder, *written.translations]
        limit = limits.CAPTION_LENGTH if written.attachments else limits.TEXT_LENGTH
        main, *translated = splitting.split([holder.text for holder in holders], limit)
        last = shown
        for number in range(1, len(main)):
            last = _insert_after(campaign, last, main[number])
            for translation, pieces in zip(written.translations, translated, strict=True):
                language = translation.language
                campaign.translations.create(part=last, language=language, text=pieces[number])
        for holder, pieces in zip(holders, [main, *translated], strict=True):
            holder.text = pieces[0]
            holder.save(update_fields=["text"])
        campaign.buttons.filter(part=shown).update(part=last)
        return shown


def copy_rows(written: Written, campaign: Campaign, part: Part | None) -> None:
    for row in written.rows:
        row.pk, row.campaign, row.part = None, campaign, part
        row.save()


@contextmanager
def _editing(
    campaign: Campaign, shown: Part | None, actor: Actor
) -> Iterator[tuple[posts.Draft, Place]]:
    actor.require("broadcasts.change_campaign", campaign.bot)
    with transaction.atomic():
        before = edits.begin(campaign)
        campaign.refresh_from_db()
        draft = posts.stored(campaign)
        yield draft, posts.place_of(draft, shown)
        posts.check_counts(posts.stored(campaign))
        campaign.save(update_fields=["updated_at"])
        edits.record(campaign, before, actor)


def _insert_after(campaign: Campaign, before: Part | None, text: str = "") -> Part:
    arm, position = (before.arm, before.position + 1) if before else (0, 0)
    campaign.parts.filter(arm=arm, position__gte=position).update(position=F("position") + 1)
    return campaign.parts.create(arm=arm, position=position, text=text)


def _swap(campaign: Campaign, one: Written, other: Written) -> None:
    """Exchanges what they say, since the first message cannot leave the campaign's own row."""
    if campaign.copy_of and not one.part:
        raise Refusal(_("A copy of a post must stay the first part."))
    for name in ("text", "multiple_answers"):
        first, second = getattr(one.holder, name), getattr(other.holder, name)
        setattr(one.holder, name, second)
        setattr(other.holder, name, first)
    for source, target in ((one, other), (other, one)):
        target.holder.save(update_fields=["text", "multiple_answers"])
        for row in source.rows:
            row.part = target.part
            row.save(update_fields=["part"])
