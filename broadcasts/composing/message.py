"""A version's message. Its `kind` makes the Bot API calls that bring it to one chat."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, NotRequired, Self, TypedDict

from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    button_templates,
    digests,
    link_limits,
    markup,
    personalisation,
    questions,
    quizzes,
    render_budget,
)
from broadcasts.composing.albums import Album
from broadcasts.composing.articles.kind import Article
from broadcasts.composing.liquid_syntax import has_liquid
from broadcasts.composing.media import FILE_KINDS
from broadcasts.composing.message_kinds import Copy, MessageKind, Poll, Text
from broadcasts.models import Version

Call = tuple[str, Json]  # a method and its parameters
Keyboard = list[list[Json]]

# The first release stored these even at their defaults. Never add to them: see `digests`.
_ALWAYS_STORED = {
    "variants",
    "media",
    "copy_of",
    "silent",
    "protected",
    "link_preview",
    "pin",
    "unsubscribe_button",
    "track_clicks",
}

_OTHERS = ("parts", "arms")


class Variant(TypedDict):
    text: str
    buttons: Keyboard


class MediaFile(TypedDict):
    kind: str
    key: str  # the kind and a hash of the content
    path: str  # in the storage
    name: str
    spoiler: NotRequired[bool]  # left out unless true
    cover: NotRequired["MediaFile"]


class Place(NamedTuple):
    """The arm and part of one message in a version. Both count from 0."""

    arm: int = 0
    part: int = 0


def with_covers(files: list[MediaFile]) -> list[MediaFile]:
    return files + [file["cover"] for file in files if "cover" in file]


def variant_among(variants: Collection[str], language: str) -> str:
    """`pt-br` finds `pt`, and then the main message."""
    while language and language not in variants:
        language = language.rpartition("-")[0]
    return language


@dataclass(frozen=True)
class Message:
    """`variants` maps a language, or "" for everyone else, to its `text` and rows of `buttons`.

    A version's first message also carries the others, in `parts` and `arms`. All of them have the
    same languages, so that a recipient has one variant throughout.
    """

    variants: dict[str, Variant]
    media: list[MediaFile] = field(default_factory=list)
    copy_of: Json | None = None
    silent: bool = False
    protected: bool = False
    link_preview: bool = True
    item_picture: bool = False
    pin: bool = False
    unsubscribe_button: bool = False
    track_clicks: bool = False
    poll: questions.Poll | None = None
    article: bool = False
    is_reply: bool = False  # from the inbox, and only then may its data name a stored file
    parts: list["Message"] = field(default_factory=list)  # which follow it
    arms: list["Message"] = field(default_factory=list)  # the other posts of an A/B test
    utm: dict[str, str] = field(default_factory=dict)
    caption_above: bool = False

    @classmethod
    def of(cls, version: Version) -> Self:
        return cls._read(version.message)

    @classmethod
    def _read(cls, stored: Json) -> Self:
        others: Json = {name: list(map(cls._read, stored.get(name, ()))) for name in _OTHERS}
        return cls(**stored | others)

    def as_stored(self) -> Json:
        others = {name: [each.as_stored() for each in getattr(self, name)] for name in _OTHERS}
        fields, defaults = asdict(self.alone) | others, asdict(type(self)(variants={}))
        return digests.without_new_defaults(fields, defaults, _ALWAYS_STORED)

    @cached_property
    def kind(self) -> MessageKind:
        """The kind of this message alone, which follows from what it holds and is not stored."""
        if self.article:
            return Article(self)
        if len(self.media) > 1:
            return Album(self)
        if self.poll:
            return (quizzes.Quiz if quizzes.right_in(self.poll) else Poll)(self, self.poll)
        if self.copy_of:
            return Copy(self, self.copy_of)
        return FILE_KINDS[self.media[0]["kind"]](self) if self.media else Text(self)

    @property
    def alone(self) -> "Message":
        return replace(self, parts=[], arms=[]) if self.parts or self.arms else self

    @cached_property
    def posts(self) -> list[list["Message"]]:
        """The single messages that a recipient gets, for each arm."""
        return [[first.alone, *first.parts] for first in (self, *self.arms)]

    @cached_property
    def by_place(self) -> dict[Place, "Message"]:
        return {
            Place(arm, part): message
            for arm, post in enumerate(self.posts)
            for part, message in enumerate(post)
        }

    def arm(self, number: int) -> "Message":
        """That arm's post alone."""
        return self.arms[number - 1] if number else replace(self, arms=[])

    def each(self) -> Iterator["Message"]:
        return iter(self.by_place.values())

    @property
    def files(self) -> list[MediaFile]:
        return with_covers([file for message in self.each() for file in message.media])

    @property
    def is_visual(self) -> bool:
        """Whether its text is the caption of photos or videos."""
        kinds = [] if self.article else [FILE_KINDS[file["kind"]] for file in self.media]
        return bool(kinds) and all(kind.is_visual for kind in kinds)

    @property
    def size(self) -> int:
        """How many messages it makes in a chat, without those that follow it."""
        return self.kind.size

    @cached_property
    def cost(self) -> int:
        """How much of the bot's rate one recipient takes, in the costliest arm."""
        return max(sum(part.size + part.pin for part in post) for post in self.posts)

    @cached_property
    def upload_keys(self) -> list[str]:
        """The key under which a `file_id` is kept, for each of `media`.

        An id keeps the name of its first upload, so a renamed file needs an id of its own.
        The id of a cover is kept with its video's.
        """
        keys = []
        for item in self.media:
            if FILE_KINDS[item["kind"]].is_picture:
                keys.append(item["key"])
            else:
                cover = [item["cover"]["key"]] if "cover" in item else []
                keys.append(digests.digest([item["key"], item["name"], *cover]))
        return keys

    @cached_property
    def templates(self) -> dict[str, list[str]]:
        """Each variant's text and the parts of its buttons, if they are personalised."""
        return {
            language: [
                *filter(has_liquid, [variant["text"]]),
                *button_templates.templates(variant["buttons"]),
            ]
            for language, variant in self.variants.items()
        }

    @cached_property
    def reads_data(self) -> bool:
        return any(map(personalisation.data_names, self.templates_in(*self.variants)))

    @cached_property
    def tests_tags(self) -> bool:
        return any(map(personalisation.tests_tags, self.templates_in(*self.variants)))

    def templates_in(self, *variants: str) -> list[str]:
        """The templates of every part and arm."""
        found = (t for each in self.each() for name in variants for t in each.templates[name])
        return list(dict.fromkeys(found))

    def choices(self, variant: str, part: int = 0) -> list[questions.Choice]:
        """The choices of this message alone, if it is sent as that part of a post."""
        return questions.choices(self.variants[variant]["buttons"], self.poll, part)

    @cached_property
    def every_choice(self) -> dict[str, questions.Choice]:
        """All choices by key, in the main message's words where it has them."""
        found: dict[str, questions.Choice] = {}
        for variant in sorted(self.variants):
            for place, message in self.by_place.items():
                for choice in message.choices(variant, place.part):
                    found.setdefault(choice.key, choice)
        return found

    @property
    def length_limit(self) -> int:
        return self.kind.length_limit

    def variant_for(self, language: str) -> str:
        return variant_among(self.variants, language)

    @staticmethod
    def in_language(texts: Mapping[str, str], language: str) -> str:
        return texts.get(variant_among(texts, language), "")

    def render(
        self, variant: str, values: personalisation.Values, meter: render_budget.Meter | None = None
    ) -> str:
        """The text alone. `message_rendering.fill` gives all that a recipient gets."""
        text = personalisation.render(self.variants[variant]["text"], values, meter)
        self.check(variant, text)
        return text

    def check(self, variant: str, text: str) -> None:
        """Refuses a filled-in text that Telegram would refuse or spoil."""
        template = self.variants[variant]["text"]
        self.kind.check_size(text)
        self.kind.check_filled(text)
        link_limits.check_count(text, self.kind.most_formats)
        link_limits.check_addresses(text, self.kind.opens)
        # Tracking replaces these addresses, and then checks the length again.
        self.kind.check_link_room(text, markup.addresses(template) if self.track_clicks else ())
