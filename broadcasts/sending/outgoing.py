"""What passes between a send task's two threads: a claimed request, and what came of it.

The thread that talks to Telegram never uses the database, so these hold all that it needs.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome
from broadcasts.composing.answer_keyboards import Asking
from broadcasts.composing.message import Message, Place
from broadcasts.composing.shared_loops import Shared
from broadcasts.composing.videos import Shape
from broadcasts.models import Reply, Run
from broadcasts.sending.correction_edits import Edit
from subscribers.models import Bot, Subscriber
from subscribers.recipients import Recipient

NO_PICTURES = "no pictures"  # marked like a variant, if a request was accepted only without them


@dataclass(frozen=True)
class Content:
    """One request of a run, as far as it is the same for every recipient."""

    bot: Bot
    token: str = field(repr=False)
    message: Message
    kind: str = Run.Kind.SEND
    run_id: int = 0
    version_id: int = 0
    paid: bool = False
    file_ids: dict[str, str] = field(default_factory=dict)  # of the files that Telegram has
    link_ids: dict[str, int] = field(default_factory=dict)  # by address, if clicks are counted
    shapes: dict[str, Shape] = field(default_factory=dict)  # under the same keys as `file_ids`
    data: Json | None = None  # the run's, which all its recipients share
    shared: Shared = field(default_factory=Shared)  # of filling in that data
    place: Place = field(default_factory=Place)
    post: list[Message] = field(default_factory=list)  # of which `message` is a part
    edit: Edit = field(default_factory=Edit)  # what a correction does to it
    asking: Asking | None = None  # if it carries the buttons of an ask step
    is_last: bool = True  # of the requests that one recipient needs
    accepted: Collection[str] = ()  # the run's marks

    @cached_property
    def items(self) -> list[int]:
        """Which of the message's files the request carries."""
        is_whole_edit = self.kind == Run.Kind.CORRECT and self.message.kind.has_files_in_text
        if self.kind == Run.Kind.SEND or is_whole_edit:
            return list(range(len(self.message.media)))
        return [self.edit.item] if self.edit.replaces_file else []

    @cached_property
    def must_upload(self) -> bool:
        return any(self.message.upload_keys[item] not in self.file_ids for item in self.items)

    @property
    def lacks_pictures(self) -> bool:
        """Whether the run has found that Telegram cannot fetch those of its data."""
        return self.mark(NO_PICTURES) in self.accepted

    @property
    def position(self) -> int:
        """The place of this request's message among a delivery's `message_ids`."""
        return sum(each.size for each in self.post[: self.place.part]) + self.edit.item

    def mark(self, variant: str) -> str:
        """Stands for it in `Run.accepted_variants`, once Telegram has accepted it."""
        where = (*self.place, self.edit.item)
        return f"{variant}@{'.'.join(map(str, where))}" if any(where) else variant


@dataclass(slots=True)
class Outgoing:
    """One claimed delivery or reply.

    Without a chat it is a `getMe`, which asks whether Telegram is back.
    """

    content: Content
    chat_id: int = 0
    subscriber: Recipient | Subscriber | None = None
    variant: str = ""
    delivery_id: int = 0
    message_ids: list[int] | None = None  # to correct or recall, or of a post's earlier parts
    send_at: float = 0  # on the monotonic clock
    cost: int = 1  # how much of the bot's rate it takes
    may_be_late: bool = False
    is_probe: bool = False
    throttles: int = 0  # the 429s that it has earned before
    reply: Reply | None = None
    data: Json | None = None  # the recipient's own, in place of the run's

    @property
    def language(self) -> str:
        return self.subscriber.language if self.subscriber else ""

    is_direct: bool = False  # so the ledger keeps its text


@dataclass(slots=True)
class Result:
    outgoing: Outgoing
    outcome: Outcome | None = None  # None if no request was made
    bad_values: str = ""  # why the message could not be filled in for this recipient
    message_ids: list[int] = field(default_factory=list)
    new_file_ids: dict[str, str] = field(default_factory=dict)
    pin: Outcome | None = None
    seconds: float = 0  # that the request took
    age: float = 0  # the seconds from its end until a tick took it up
    shapes: dict[str, Shape] = field(default_factory=dict)  # of the files with a new id
    shown_text: str = ""  # as it was filled in, but with no tracking
    poll_id: str = ""
    lost_pictures: bool = False  # it was accepted only without those of its data

    @property
    def outcomes(self) -> list[Outcome]:
        """The outcome of each request that was made."""
        return [outcome for outcome in (self.outcome, self.pin) if outcome]
