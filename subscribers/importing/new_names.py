"""Counts the tags and attribute names that a file would add, before any of it is stored."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from subscribers import attributes, naming, tags
from subscribers.errors import Refusal
from subscribers.importing.columns import Role
from subscribers.models import Bot


class NewNames:
    def __init__(
        self, bot: Bot, label: Iterable[str], roles: Sequence[Role], names: Sequence[str]
    ) -> None:
        self._tags, self._attributes = set(tags.by_name(bot)), set(attributes.names(bot))
        self._tag_columns = [n for n, role in enumerate(roles) if role is Role.TAGS]
        # A column adds its name only once it has a value.
        self._unnamed = {
            n: name
            for n, (role, name) in enumerate(zip(roles, names, strict=False))
            if role is Role.ATTRIBUTE and name not in self._attributes
        }
        self._add_tags(label)

    def add(self, row: list[str]) -> None:
        """Refuses the row that takes the bot past a limit."""
        for column in self._tag_columns:
            if column < len(row) and row[column].lower() not in self._tags:
                found: list[str] = []
                with suppress(Refusal):  # that row is rejected by itself
                    found = tags.split(row[column])
                self._add_tags(found)
        for column in [n for n in self._unnamed if n < len(row) and row[n]]:
            name = self._unnamed.pop(column)
            naming.check_attributes(len(self._attributes), [name])
            self._attributes.add(name)

    def _add_tags(self, names: Iterable[str]) -> None:
        for name in names:
            if name.lower() not in self._tags:
                naming.check_tags(len(self._tags), [name])
                self._tags.add(name.lower())
