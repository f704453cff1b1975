"""What is read from some rows of a list, ready to be compared and stored."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from subscribers.models import Status

ATTRIBUTE_LENGTH = 4096

Value = str | int | datetime


@dataclass(slots=True)
class Record:
    line: int
    statuses: set[Status]
    profile: dict[str, Value] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    opted_out_at: datetime | None = None
    has_whole_name: bool = False  # its first name may hold the last name too
    cells: list[str] = field(default_factory=list)  # if the comparison may yet reject it

    def absorb(self, later: "Record") -> None:
        self.statuses |= later.statuses
        self.profile |= later.profile
        self.attributes |= later.attributes
        self.tags += later.tags
        self.has_whole_name |= later.has_whole_name
        self.opted_out_at = max(filter(None, (self.opted_out_at, later.opted_out_at)), default=None)


@dataclass(frozen=True)
class Rejection:
    line: int
    reason: str
    cells: list[str]
    chat_id: int | None = None


@dataclass
class Batch:
    records: dict[int, Record] = field(default_factory=dict)  # by chat id
    rejections: list[Rejection] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    rows_read: int = 0
    rows_before: int = 0
    is_whole: bool = False  # so ids that disagree refuse all of it, and not only their row
    # Filled in by the comparison: how many have each status afterwards.
    people: Counter[str] = field(default_factory=Counter)
    added: Collection[int] = ()  # once it is stored, the chat ids of those who were new
