"""A column that is only guessed to be an attribute, and may yet say who has left."""

from collections import Counter
from collections.abc import Iterator

from subscribers.errors import Refusal
from subscribers.importing import cells, columns, consent_signs
from subscribers.importing.batch import Record
from subscribers.importing.choices import Meaning
from subscribers.importing.readers.attributes import Attributes
from subscribers.importing.readers.base import Column, Tally, Word
from subscribers.importing.readers.consent import ANY_DATE, Consents, key_of, label_of
from subscribers.models import Status
from subscribers.phrases import gettext as _

_FEW_WORDS = 20  # a column with more distinct values is no list of yes and no


class DoubtfulAttributes(Attributes):
    """A row whose cell may be an opt-out is rejected, until staff say what the cell means."""

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._chosen = column.choices.meanings.get(str(column.number), {})
        self._yes_is_gone = bool(consent_signs.OPT_OUT_HEADING.search(column.heading))
        self._is_named_for_consent = self._yes_is_gone or bool(
            consent_signs.OPT_IN_HEADING.search(column.heading)
        )
        # It tells dates from words, and is worth its time only under such a heading.
        self._key = Consents(column).key_of if self._yes_is_gone else key_of
        self._few, self._gone = Tally(), Tally()
        self._suspects: dict[str, int] = {}  # each one's number of rows
        self._has_unknown_words = False

    def look_at(self, filled: list[str]) -> None:
        super().look_at(filled)
        if self._is_named_for_consent or len(self._few) <= _FEW_WORDS:
            self._few.add(list(map(self._key, filled)))
        elif any(map(consent_signs.is_word_for_gone, set(filled))):
            self._gone.add([key_of(c) for c in filled if consent_signs.is_word_for_gone(c)])

    def decide(self) -> None:
        super().decide()
        keys = self._few + self._gone
        are_statuses = len(keys) <= _FEW_WORDS and consent_signs.are_mostly_statuses(keys)
        are_amounts = any(key.isdecimal() and int(key) > 1 for key in keys)
        unknown = {k for k in keys if not (k[-1].isdigit() or consent_signs.is_understood(k))}
        asked = {*self._chosen, *(unknown if self._are_of_consent(keys) else ())}
        self._suspects = {
            key: rows
            for key, rows in keys.most_common()
            if key in asked
            or consent_signs.is_word_for_gone(key)
            or (are_statuses and consent_signs.is_status_of_gone(key))
            or (not (are_amounts and key.isdecimal()) and self._is_gone_by_heading(key))
        }
        self._has_unknown_words = bool(unknown - self._suspects.keys())

    def _are_of_consent(self, keys: Counter[str]) -> bool:
        """Whether the values answer a question of consent, so that any unknown word may be a no."""
        if not self._is_named_for_consent or len(keys) > _FEW_WORDS:
            return False
        heading = columns.plain(self.column.heading[:100])
        is_only_of_consent = bool(consent_signs.SUBSCRIBED_HEADING.fullmatch(heading))
        return is_only_of_consent or consent_signs.are_mostly_yes_or_no(keys)

    def _is_gone_by_heading(self, key: str) -> bool:
        is_yes = cells.yes_or_no(key, self._few)
        if self._yes_is_gone:
            return key == ANY_DATE or is_yes is True or consent_signs.is_status_of_gone(key)
        is_no = is_yes is False or cells.is_never(key)
        return self._is_named_for_consent and (is_no or consent_signs.is_status_of_gone(key))

    def read(self, cell: str, record: Record) -> None:
        record.attributes[self.column.attribute] = self.shown(cell)
        if not self._suspects or (key := self._key(cell)) not in self._suspects:
            return
        meaning = self._meaning(key)
        if meaning is Meaning.REJECTED:
            words = _("“%(value)s” under “%(heading)s” may be an opt-out: say what it means.")
            raise Refusal(words % {"value": cell[:40], "heading": self.column.heading[:40]})
        if meaning is not Meaning.ACTIVE:
            record.statuses.add(Status(meaning.value))

    def _meaning(self, key: str) -> Meaning:
        return Meaning(self._chosen.get(key, Meaning.REJECTED))

    def words(self) -> list[Word]:
        return [
            Word(key, label_of(key), rows, self._meaning(key), Meaning.REJECTED)
            for key, rows in self._suspects.items()
        ]

    def doubts(self) -> Iterator[str]:
        unsettled = {w.label: w.rows for w in self.words() if w.meaning == Meaning.REJECTED}
        if unsettled:
            words = _(
                "It looks like an opt-out, so these rows are rejected until you say what their "
                "value means: %s."
            )
            yield words % Tally(unsettled).listed()
        elif self._has_unknown_words and not self._chosen and self._is_named_for_consent:
            yield _(
                "Its heading may be about consent, but as an attribute it unsubscribes nobody. If "
                "it says who wants these messages, change what the column holds."
            )
        yield from super().doubts()
