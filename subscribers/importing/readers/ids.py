"""The columns that say whose row it is: the chat id, the external id and the messenger."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from subscribers.errors import Refusal
from subscribers.importing import cells, chat_ids, columns
from subscribers.importing.batch import ATTRIBUTE_LENGTH, Record
from subscribers.importing.columns import Role
from subscribers.importing.readers.base import Column, ColumnReader, Tally, at_most
from subscribers.phrases import gettext as _

# One id in a thousand is round by chance.
_MOST_ROUND_SHARE = 0.2
_TITLE_ROWS = 10  # by which a total may differ from the number of rows


class ChatIds(ColumnReader):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._numbers = self._usual = self._round = 0
        self._rejects_round = self._are_usual = False

    def look_at(self, filled: list[str]) -> None:
        numbers = chat_ids.numbers_in(filled)
        self._numbers += len(numbers)
        self._usual += sum(abs(number) >= chat_ids.USUAL_FROM for number in numbers)
        self._round += sum(chat_ids.is_round(number) for number in numbers if number % 1000 == 0)

    def decide(self) -> None:
        self._are_usual = self._usual >= self._numbers / 2
        self._rejects_round = self._round > max(1, self._numbers * _MOST_ROUND_SHARE)

    def chat_id(self, cell: str) -> int:
        number = cells.chat_id("" if cell in self.empties else cell)
        if self._rejects_round and chat_ids.is_round(number):
            words = _(
                "The id %s ends in zeros, as others here do: a spreadsheet has rounded them, and "
                "their last digits are lost. Use the original export, without saving it in a "
                "spreadsheet."
            )
            raise Refusal(words % number)
        is_small = 0 < number < chat_ids.ROW_NUMBERS_BELOW
        if self._are_usual and (is_small or abs(number - self.filled) < _TITLE_ROWS):
            words = _("%s is no chat id, but a total or a row number, to judge by the others.")
            raise Refusal(words % number)
        return number

    def shown(self, cell: str) -> str:
        return str(self.chat_id(cell))

    def doubts(self) -> Iterator[str]:
        if not self._are_usual:
            yield _(
                "These numbers are short for chat ids, such as 5012345671. They may be row "
                "numbers, or another program's own ids."
            )
        elif columns.role_of(self.column.heading) is Role.EXTERNAL_ID:
            yield _("It is read as chat ids. If these are your own ids, change what it holds.")
        elif self._numbers and self._round == self._numbers == 1:
            yield _("The id ends in zeros, so a spreadsheet may have rounded it.")

    def notes(self) -> Iterator[str]:
        heading = self.column.heading
        if heading and columns.role_of(heading) is not Role.CHAT_ID and self._are_usual:
            yield _("Its heading does not say so, but its values look like chat ids.")


class ExternalIds(ColumnReader):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._chats: dict[int, int] = {}  # by the hash of an id, since there may be a million
        self._shared: set[str] = set()

    def id_in(self, cell: str) -> str:
        """Empty unless the cell holds one."""
        with suppress(Refusal):
            return "" if cell in self.empties else cells.external_id(cell)
        return ""

    def survey_pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Finds the ids that the file gives to several chats. Each pair is a row's two cells."""
        for cell, chat_cell in pairs:
            if external_id := self.id_in(cell):
                with suppress(Refusal):
                    chat_id = cells.chat_id(chat_cell)
                    if self._chats.setdefault(hash(external_id), chat_id) != chat_id:
                        self._shared.add(external_id)

    def decide(self) -> None:
        self._chats.clear()

    def shown(self, cell: str) -> str:
        return cells.external_id(cell)

    def read(self, cell: str, record: Record) -> None:
        if self.column.is_known_attribute:
            record.attributes[self.column.attribute] = at_most(ATTRIBUTE_LENGTH, cell)
            if not (usable := self.id_in(cell)) or usable in self._shared:
                return
        if (external_id := self.shown(cell)) in self._shared:
            raise Refusal(_("The file gives the external id “%s” to several chats.") % cell[:40])
        record.profile["external_id"] = external_id

    def notes(self) -> Iterator[str]:
        if self.column.is_known_attribute:
            yield _("It also fills the attribute %s, which the bot has.") % self.column.attribute


class Messengers(ColumnReader):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._others = Tally()

    def is_other(self, cell: str) -> bool:
        return cell not in self.empties and not cells.is_telegram(cell)

    def survey(self, column_cells: Sequence[str]) -> None:
        self._others.add([cell for cell in column_cells if self.is_other(cell)])

    def notes(self) -> Iterator[str]:
        if self._others:
            yield _("Left out, as other messengers: %s.") % self._others.listed()
