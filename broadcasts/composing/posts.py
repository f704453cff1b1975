"""Sorts a draft's rows into its messages, and joins checked messages into one for a version."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from broadcasts.composing.message import Message, Place, variant_among
from broadcasts.models import Attachment, Button, Campaign, Part, Translation
from subscribers import languages, prepared
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

Row = Translation | Attachment | Button
ROWS = ("translations", "attachments", "buttons")


@dataclass
class Written:
    """A part with its rows, which may be stored or only typed."""

    part: Part
    translations: list[Translation] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    buttons: list[Button] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [*self.translations, *self.attachments, *self.buttons]

    @property
    def explanations(self) -> dict[str, str]:
        translated = {languages.code(each.language): each.explanation for each in self.translations}
        return {"": self.part.explanation} | translated


Draft = list[list[Written]]  # a post for each arm


def stored(campaign: Campaign) -> Draft:
    parts = prepared.related(campaign, "parts") if campaign.pk else []
    written = [Written(part, *(prepared.related(part, name) for name in ROWS)) for part in parts]
    by_arm = groupby(written or [Written(Part(campaign=campaign))], lambda each: each.part.arm)
    return [list(post) for _arm, post in by_arm]


def by_place(draft: Draft) -> dict[Place, Written]:
    return {Place(a, p): each for a, post in enumerate(draft) for p, each in enumerate(post)}


def place_of(draft: Draft, part: Part) -> Place:
    for place, written in by_place(draft).items():
        if written.part.pk == part.pk:
            return place
    raise Refusal(_("That part has been removed from the campaign."))


def letter(arm: int) -> str:
    return "ABCD"[arm]


def arm_name(arm: int) -> str:
    return _("Variant %s") % letter(arm)


def name(place: Place, posts: Sequence[Sequence[object]]) -> str:
    """A place's shortest distinct name, which is empty in a campaign of one message."""
    words = [arm_name(place.arm)] if len(posts) > 1 else []
    if len(posts[place.arm]) > 1:
        words.append(_("Part %d") % (place.part + 1))
    return " · ".join(words)


def check_counts(posts: Sequence[Sequence[object]]) -> None:
    if len(posts) > Part.MOST_ARMS:
        raise Refusal(_("A test compares at most %d variants.") % Part.MOST_ARMS)
    if any(len(post) > Part.MOST for post in posts):
        raise Refusal(_("A post has at most %d parts.") % Part.MOST)


def joined(posts: Sequence[Sequence[Message]]) -> Message:
    codes = dict.fromkeys(code for post in posts for each in post for code in each.variants)
    firsts = []
    for post in posts:
        first, *rest = (_in_languages(message, codes) for message in post)
        firsts.append(replace(first, parts=rest))
    return replace(firsts[0], arms=firsts[1:])


def with_replaced(whole: Message, new: Mapping[Place, Message]) -> Message:
    if len(whole.by_place) == 1:
        return new.get(Place(), whole)
    posts = [list(map(as_written, post)) for post in whole.posts]
    for place, message in new.items():
        posts[place.arm][place.part] = message
    return joined(posts)


def as_written(message: Message) -> Message:
    """The message without the languages in which it only repeats its main text and buttons."""
    main = message.variants[""]
    poll = message.poll
    own = {*poll["translations"], *poll.get("explanations", ())} if poll else set()
    kept = {c: v for c, v in message.variants.items() if not c or c in own or v != main}
    return replace(message, variants=kept)


def _in_languages(message: Message, codes: Iterable[str]) -> Message:
    """Someone whose language it lacks gets what they would get if it were sent alone."""
    source = {code: variant_among(message.variants, code) for code in codes}
    variants = {code: message.variants[own] for code, own in source.items()}
    if poll := message.poll:
        labels = poll["translations"]
        more = {code: labels[own] for code, own in source.items() if own in labels}
        poll = {**poll, "translations": labels | more}
    return replace(message, variants=variants, poll=poll)
