"""What all readers share, and what they tell staff about their column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from django.contrib.humanize.templatetags.humanize import intcomma

from subscribers.errors import Refusal
from subscribers.importing import cells
from subscribers.importing.batch import Record
from subscribers.importing.choices import Choices, Meaning
from subscribers.importing.columns import Role
from subscribers.phrases import gettext as _

SHOWN_LENGTH = 60
MOST_DISTINCT = 2000  # that a reader counts. A column with more holds something else.
_SAMPLES = 3
_MOST_NAMED = 8


@dataclass(frozen=True)
class Column:
    number: int  # from 0
    heading: str
    role: Role
    attribute: str  # its name, if it is stored as one
    choices: Choices
    zone: ZoneInfo  # of a time that names none
    # The bot has that attribute, and segments and messages may rely on this heading to fill it.
    is_known_attribute: bool


@dataclass(frozen=True)
class Word:
    """A distinct value of a column about consent."""

    key: str
    label: str
    rows: int
    meaning: str
    usual_meaning: str

    @property
    def meaning_label(self) -> str:
        return str(Meaning(self.meaning).label)


@dataclass(frozen=True)
class Finding:
    heading: str
    role: str
    stored_as: str
    samples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)


class ColumnReader:
    """This base class leaves its column out."""

    empties = cells.BLANKS | {""}

    def __init__(self, column: Column) -> None:
        self.column = column
        self.filled = 0
        self._examples: dict[str, None] = {}

    def survey(self, column_cells: Sequence[str]) -> None:
        """Called with some rows' cells at a time, until it has seen all."""
        filled = [cell for cell in column_cells if cell not in self.empties]
        self.filled += len(filled)
        for cell in filled[:50]:
            if len(self._examples) < _SAMPLES:
                self._examples[cell] = None
        self.look_at(filled)

    def look_at(self, filled: list[str]) -> None:
        pass

    def decide(self) -> None:
        """Called once, between the survey and the reading."""

    def read(self, cell: str, record: Record) -> None:
        """Raises a refusal for a cell that rejects its row."""

    def shown(self, cell: str) -> str:
        """The cell as it will be stored."""
        return ""

    def notes(self) -> Iterator[str]:
        yield from ()

    def doubts(self) -> Iterator[str]:
        yield from ()

    def words(self) -> list[Word]:
        return []

    def stored_as(self) -> str:
        return str(self.column.role.label)

    def finding(self) -> Finding:
        return Finding(
            self.column.heading,
            self.column.role.value,
            self.stored_as(),
            list(dict.fromkeys(filter(None, map(self._sample, self._examples)))),
            list(self.notes()),
            list(self.doubts()),
            self.words(),
        )

    def _sample(self, cell: str) -> str:
        try:
            return self.shown(cell)[:SHOWN_LENGTH]
        except Refusal:
            return ""


class Tally(Counter[str]):
    """Counts distinct values, but no more of them than is worth the memory."""

    def add(self, found: Sequence[str]) -> None:
        for cell, rows in Counter(cell[:SHOWN_LENGTH] for cell in found).items():
            self[cell if cell in self or len(self) < MOST_DISTINCT else "…"] += rows

    def listed(self) -> str:
        named = [f"“{cell}” ({intcomma(rows)})" for cell, rows in self.most_common(_MOST_NAMED)]
        return ", ".join(named) + (", …" if len(self) > _MOST_NAMED else "")


def at_most(length: int, cell: str) -> str:
    if len(cell) > length:
        raise Refusal(_("A cell is longer than %d characters.") % length)
    return cell
