"""Counts the tags and attribute names that a file would add, before any of it is stored."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from subscribers import attributes, name_limits, tags
from subscribers.errors import Refusal
from subscribers.importing.readers.attributes import Attributes
from subscribers.importing.readers.base import ColumnReader
from subscribers.importing.readers.profile import Tags
from subscribers.models import Bot


class NewNames:
    def __init__(self, bot: Bot, label: Iterable[str], readers: Sequence[ColumnReader]) -> None:
        self._tags, self._attributes = set(tags.by_name(bot)), set(attributes.names(bot))
        self._of_tags = [reader for reader in readers if isinstance(reader, Tags)]
        # A column adds its name only once it has a value.
        self._unnamed = [
            reader
            for reader in readers
            if isinstance(reader, Attributes) and reader.column.attribute not in self._attributes
        ]
        self._add_tags(label)

    def add(self, row: list[str]) -> None:
        """Refuses the row that takes the bot past a limit. It has a cell for each column."""
        for of_tags in self._of_tags:
            cell = row[of_tags.column.number]
            if cell not in of_tags.empties and cell.lower() not in self._tags:
                found: list[str] = []
                with suppress(Refusal):  # that row is rejected by itself
                    found = of_tags.names_in(cell)
                self._add_tags(found)
        for reader in tuple(self._unnamed):
            if row[reader.column.number] not in reader.empties:
                name_limits.check_attributes(len(self._attributes), [reader.column.attribute])
                self._attributes.add(reader.column.attribute)
                self._unnamed.remove(reader)

    def _add_tags(self, names: Iterable[str]) -> None:
        for name in names:
            if name.lower() not in self._tags:
                name_limits.check_tags(len(self._tags), [name])
                self._tags.add(name.lower())
