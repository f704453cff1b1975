"""What passes between a send task's two threads: a claimed request, and what came of it.

The thread that talks to Telegram never uses the database, so these hold all that it needs.
"""

from dataclasses import dataclass, field

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome
from broadcasts.composing.message import Message
from broadcasts.composing.videos import Shape
from broadcasts.models import Reply, Run
from broadcasts.old_names import formerly
from subscribers.models import Bot, Subscriber
from subscribers.recipients import Recipient


@dataclass(frozen=True)
class Content:
    """What is the same for every recipient of one run."""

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

    @property
    def must_upload(self) -> bool:
        if self.kind != Run.Kind.SEND:
            return False
        return any(key not in self.file_ids for key in self.message.upload_keys)


@formerly(consignment="content")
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
    message_ids: list[int] | None = None  # of the messages to correct or recall
    send_at: float = 0  # on the monotonic clock
    may_be_late: bool = False
    is_probe: bool = False
    throttles: int = 0  # the 429s that it has earned before
    reply: Reply | None = None
    data: Json | None = None  # a direct message's or a test's own, in place of the run's


@formerly(parcel="outgoing")
@dataclass(slots=True)
class Result:
    outgoing: Outgoing
    outcome: Outcome | None = None  # None if no request was made
    bad_values: str = ""  # why the message could not be filled in for this recipient
    message_ids: list[int] = field(default_factory=list)
    new_file_ids: dict[str, str] = field(default_factory=dict)
    pin: Outcome | None = None
    seconds: float = 0
    shapes: dict[str, Shape] = field(default_factory=dict)  # of the files with a new id
    shown_text: str = ""  # as it was filled in, but with no tracking
    poll_id: str = ""

    @property
    def outcomes(self) -> list[Outcome]:
        """Of each request that was made."""
        return [outcome for outcome in (self.outcome, self.pin) if outcome]
