"""A campaign as a request describes it."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, Field

from broadcasts.api.errors import blaming
from broadcasts.api.fields import NO_NUL, Input, Line
from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import markup, questions
from broadcasts.models import Automation, Button, Campaign, Part
from subscribers import event_names, languages
from subscribers.schema_types import TagName

MATCHING = "matching"

Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
ControlShare = Annotated[
    int | None,
    Field(
        ge=0,
        le=Campaign.MOST_CONTROL,
        strict=True,
        description="The percentage held out as a control group, with a goal. PUT keeps it if null",
    ),
]
Text = Annotated[str, Field(max_length=markup.MOST_BYTES, pattern=NO_NUL)]
Language = Annotated[str, Field(max_length=20, pattern=languages.PATTERN)]


class ButtonIn(Input):
    ALWAYS_HASHED = {"label", "value", "kind", "row", "language"}

    label: str = Field(min_length=1, max_length=255, pattern=NO_NUL)
    value: str = Field("", max_length=2000, pattern=NO_NUL, description="An answer needs none")
    kind: Button.Kind = Button.Kind.LINK
    row: int = Field(1, ge=0, lt=2**15)
    language: Language | None = None
    style: Button.Style | None = None
    tag: TagName | None = Field(None, description="For an answer: the tag that it gives")


class OptionIn(Input):
    label: str = Field(min_length=1, max_length=limits.POLL_OPTION_LENGTH, pattern=NO_NUL)
    value: str = Field("", max_length=questions.VALUE_LENGTH, pattern=NO_NUL)
    tag: TagName | None = None
    translations: dict[Language, Line] = Field({}, max_length=100)
    correct: bool = Field(False, description="A poll with a right answer is a quiz")


Explanation = Annotated[str, Field(max_length=limits.EXPLANATION_LENGTH, pattern=NO_NUL)]


class PollIn(Input):
    """The campaign's text is its question."""

    options: list[OptionIn] = Field(min_length=2, max_length=limits.POLL_OPTIONS)
    multiple: bool = False
    explanation: Explanation = Field("", description="Shown after a wrong answer to a quiz")
    explanation_translations: dict[Language, Explanation] = Field({}, max_length=100)


class FileIn(Input):
    """A file that has been uploaded to this campaign, as its draft lists it."""

    file_name: Line
    kind: Line
    sha256: Line
    spoiler: bool = False
    cover: Line | None = Field(None, description="The hash of a cover that was uploaded too")


Files = Annotated[
    list[FileIn] | None,
    Field(max_length=100, description="Null keeps those of the stored message in this place"),
]
CaptionAbove = Annotated[bool, Field(description="Shows the text above its photos or videos")]
IsArticle = Annotated[
    bool, Field(description="Its text may have headings, lists, tables, and its files by name")
]
AudienceTags = Annotated[list[TagName], Field(max_length=1000)]


class PartIn(Input):
    text: Text = Field(description="Telegram's HTML, with Liquid fields")
    translations: dict[Language, Text] = Field({}, max_length=100)
    buttons: list[ButtonIn] = Field([], max_length=500)
    poll: PollIn | None = None
    files: Files = None
    caption_above: CaptionAbove = False
    article: IsArticle = False


class ArmIn(PartIn):
    """A whole post: it takes no buttons, files or parts from the campaign's own."""

    parts: list[PartIn] = Field([], max_length=Part.MOST - 1)


class AbTestIn(Input):
    share: int = Field(default=20, ge=1, le=100, description="In percent, for all arms together")
    hours: float = Field(default=4, ge=Campaign.LEAST_TEST_HOURS, le=Campaign.MOST_TEST_HOURS)
    by: Campaign.Measure | None = Field(
        default=None, description="Without it staff pick, or arm 0 wins"
    )


class GoalIn(Input):
    event: Line = Field(description="Empty for no goal")
    days: int = Field(7, ge=1, le=Campaign.MOST_GOAL_DAYS)

    def give_to(self, owner: Campaign | Automation) -> None:
        with blaming("goal.event"):
            owner.goal_event = self.event and event_names.tidy(self.event)
        owner.goal_days = self.days


class Draft(Input):
    ALWAYS_HASHED = {
        "text",
        "name",
        "translations",
        "buttons",
        "tags",
        "excluded_tags",
        "segments",
        "excluded_segments",
        "silent",
        "protected",
        "link_preview",
        "pin",
        "unsubscribe_button",
        "track_clicks",
        "urgent",
        "paid",
        "expires_at",
    }

    text: Text = Field(description="Telegram's HTML, with Liquid fields", examples=["Hello"])
    name: str = Field("", max_length=200, pattern=NO_NUL)
    translations: dict[Language, Text] = Field({}, max_length=100)
    buttons: list[ButtonIn] = Field([], max_length=500)
    poll: PollIn | None = None
    files: Files = None
    caption_above: CaptionAbove = False
    article: IsArticle = False
    tags: AudienceTags = []
    excluded_tags: AudienceTags = []
    segments: list[Line] = Field([], max_length=100)
    excluded_segments: list[Line] = Field([], max_length=100)
    first_tags: AudienceTags = Field([], description="Those of the audience who go first")
    first_segments: list[Line] = Field([], max_length=100)
    channels: list[int | Line] | None = Field(
        None,
        max_length=1000,
        description="Groups and channels by chat id or @name. `matching` stands for all that the "
        "tags and segments select, which a new campaign has. Null keeps them",
    )
    only_channels: bool | None = Field(None, description="No subscribers. Null keeps it")
    selection: bool | None = Field(
        None, description="Whether it is only for people selected in the admin. Null keeps it"
    )
    silent: bool = False
    protected: bool = False
    link_preview: bool = True
    item_picture: bool = Field(False, description="Shows data.item.image above the text")
    pin: bool = False
    unsubscribe_button: bool = False
    track_clicks: bool = False
    urgent: bool = False
    paid: bool = False
    expires_at: Moment | None = None
    expires_after_hours: int | None = Field(
        None, ge=1, lt=2**15, description="From each start. If it is left out, it is kept"
    )
    service: bool = Field(False, description="A receipt or a code: only ever sent directly")
    example_data: Json | None = Field(
        None, description="For previews and tests. PUT keeps it if null"
    )
    parts: list[PartIn] = Field([], max_length=Part.MOST - 1, description="They follow the first")
    arms: list[ArmIn] = Field([], max_length=Part.MOST_ARMS - 1, description="Of an A/B test")
    test: AbTestIn | None = None
    goal: GoalIn | None = Field(None, description="PUT keeps it if null")
    control: ControlShare = None
    utm_campaign: str | None = Field(
        None,
        max_length=100,
        pattern=NO_NUL,
        description="Adds UTM parameters. PUT keeps it if null",
    )


class DraftChanges(Draft):
    """Any fields of a draft. One that is left out stays as it is, whatever its default."""

    text: Text = Field("", description="Telegram's HTML, with Liquid fields", examples=["Hello"])
