"""A message as one subscriber would see it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from broadcasts.admin import file_previews, message_html
from broadcasts.botapi.json_types import Json
from broadcasts.composing import data as message_data
from broadcasts.composing import examples, markup, message_rendering, posts, readers
from broadcasts.composing.message import Message
from broadcasts.lists import checks as list_checks
from broadcasts.lists import exports
from broadcasts.models import Campaign, Delivery, ListRow, RecipientList, Version
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers import languages, selection
from subscribers.errors import Refusal
from subscribers.models import Subscriber


@dataclass
class Preview:
    subscriber: Subscriber | None = None
    language: str = ""
    html: str = ""
    length: int = 0
    limit: int = 0
    buttons: list[list[Json]] = field(default_factory=list)
    files: list[file_previews.ShownFile] = field(default_factory=list)
    caption_above: bool = False
    picture: str = ""  # the address of a feed item's
    placeholder: str = ""  # shown in place of the text
    problem: str = ""
    is_example: bool = False  # filled in with made-up data
    options: list[str] = field(default_factory=list)  # of a poll
    explanation: str = ""  # of a quiz
    following: list["Preview"] = field(default_factory=list)  # the rest of its post
    arm_name: str = ""
    is_edited: bool = False  # on this page
    row_step: "RowStep | None" = None  # for those who may read its list's rows, in its place

    @property
    def post(self) -> list["Preview"]:
        return [self, *self.following]

    @property
    def language_name(self) -> str:
        return languages.name(self.language)


class RowStep:
    """A version as one row of its list fills it in. Rows count from 1, and wrap around."""

    def __init__(self, version: Version, position: int = 1) -> None:
        self._version, self._asked = version, position

    @cached_property
    def _lines(self) -> list[int]:
        account = list_checks.account_of(self._version)
        return exports.lines_in(account) if account else []

    @property
    def total(self) -> int:
        return len(self._lines)

    @property
    def position(self) -> int:
        return (self._asked - 1) % (self.total or 1) + 1

    @property
    def before(self) -> int:
        return self.position - 1 or self.total

    @property
    def address(self) -> str:
        naming = list_checks.naming(self._version)
        return address(self._version.campaign, "list_preview", **naming)

    @cached_property
    def entry(self) -> exports.Entry | None:
        account, line = list_checks.account_of(self._version), self._lines[self.position - 1 :][:1]
        return next(exports.entries(account, line), None) if account else None

    @property
    def previews(self) -> list[Preview]:
        if not (entry := self.entry):
            return []
        message, shown = Message.of(self._version), []
        for arm in range(len(message.posts)):
            preview = of(message.arm(arm), self._version.campaign, entry.person, data=entry.data)
            preview.arm_name = posts.arm_name(arm) if message.arms else ""
            shown.append(preview)
        return shown


def of(
    message: Message,
    campaign: Campaign,
    subscriber: Subscriber | None,
    variant: str | None = None,
    data: Json | None = None,
) -> Preview:
    """Previews the message's own post. A subscriber is shown only with their own variant."""
    first, *following = (_of_one(m, campaign, subscriber, variant, data) for m in message.posts[0])
    first.following = following
    return first


def of_delivery(
    delivery: Delivery, message: Message, reader: Subscriber | None, actor: Actor | None = None
) -> Preview:
    """A preview of a delivery's post, as far as it has gone or may have."""
    run = delivery.run
    arm = run.arm_for(delivery.arm)
    listed = list_checks.list_of(run.version)
    data = _own_row(listed, reader, actor) if listed else run.data
    preview = of(message.arm(arm), run.campaign, reader, delivery.variant, data)
    preview.arm_name = posts.arm_name(arm) if message.arms else ""
    if not run.parent_id and delivery.state != Delivery.State.SENT:
        is_in_doubt = delivery.state in (Delivery.State.UNKNOWN, Delivery.State.SENDING)
        del preview.following[delivery.part if is_in_doubt else max(0, delivery.part - 1) :]
    return preview


def _own_row(listed: RecipientList, person: Subscriber | None, actor: Actor | None) -> Json:
    """Whoever may not read rows sees the headings in their place."""
    row = None
    if person and actor and actor.may(RecipientList.READ_ROWS):
        row = listed.rows.filter(subscriber=person, group=ListRow.Group.READY).first()
    return dict(row.data if row else listed.placeholders)


def _of_one(
    message: Message,
    campaign: Campaign,
    subscriber: Subscriber | None,
    variant: str | None,
    data: Json | None,
) -> Preview:
    own = message.variant_for(subscriber.language if subscriber else "")
    variant = own if variant is None else message.variant_for(variant)
    if variant != own:
        subscriber = None
    reader = subscriber or Subscriber(chat_id=0, language=variant)
    preview = Preview(subscriber, variant, limit=message.length_limit)
    preview.placeholder, preview.picture = (
        str(message.kind.placeholder),
        message.kind.picture_in(data),
    )
    preview.options = message.kind.options_in(variant)
    preview.explanation = message.kind.explanation_in(variant)
    preview.files = [file_previews.of(file, campaign) for file in message.media if campaign.pk]
    preview.caption_above = message.caption_above
    pictures = {file.name: file.address for file in preview.files if file.address}
    if message.kind.has_files_in_text:
        preview.files = []
    try:
        filled = message_rendering.fill(message, variant, reader, campaign.bot, data)
    except message_rendering.Unsendable as problem:
        filled, preview.problem = problem.filled, str(problem)
    except Refusal as problem:
        preview.buttons, preview.problem = message.variants[variant]["buttons"], str(problem)
        return preview
    preview.html = message_html.of(filled.text, pictures)
    preview.length = len(markup.plain_text(filled.text))
    preview.buttons = filled.buttons
    return preview


def with_example(
    message: Message, campaign: Campaign, subscriber: Subscriber | None, variant: str, example: Json
) -> Preview:
    """A gap in the example is no fault of the message, so it is not given as a problem."""
    preview = of(message, campaign, subscriber, variant, example)
    preview.is_example = bool(example) and example == campaign.example_data and message.reads_data
    with suppress(Refusal):
        if message_data.missing(message, preview.language, example):
            _drop_problems(preview)
    return preview


def of_version(
    version: Version, personalised: bool = True, data: Json | None = None
) -> list[Preview]:
    """A preview of each arm in each language, for its first reader or with the defaults.

    `data` is a run's own, and takes the place of the campaign's example.
    """
    message, campaign = Message.of(version), version.campaign
    recipients = selection.recipients(campaign.bot_id, version.audience)
    if listed := list_checks.list_of(version):
        data, personalised = dict(listed.placeholders), False
    example = data or examples.if_needed(message, campaign)
    shown = []
    for variant in message.variants:
        reader = None
        if personalised:
            reader = readers.of(variant, message.variants, recipients).order_by("pk").first()
        for arm in range(len(message.posts)):
            preview = with_example(message.arm(arm), campaign, reader, variant, example)
            preview.arm_name = posts.arm_name(arm) if message.arms else ""
            preview.is_example = bool(example) and not data
            if not personalised:
                _drop_problems(preview)
            shown.append(preview)
    if listed and listed.totals is None:
        shown[0].row_step = RowStep(version)
    return shown


def _drop_problems(preview: Preview) -> None:
    for each in preview.post:
        each.problem = ""


def as_html(sent_text: str) -> str:
    return message_html.of(sent_text)
