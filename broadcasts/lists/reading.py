"""Turns a spreadsheet into a list's columns and rows, and proposes how to match them."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import IO, NamedTuple

from django.contrib.humanize.templatetags.humanize import intcomma

from broadcasts.composing import data as message_data
from broadcasts.models import RecipientList
from subscribers import attributes, phones
from subscribers.errors import Refusal
from subscribers.importing import cells, columns, tables
from subscribers.importing.columns import Role
from subscribers.models import Attribute, Bot
from subscribers.phrases import gettext as _

MOST_ROWS = 200_000

_Match = RecipientList.Match
_OWN_MATCHES = (_Match.CHAT_ID, _Match.EXTERNAL_ID, _Match.USERNAME)
_NAMING_ROLES = (Role.CHAT_ID, Role.EXTERNAL_ID, Role.USERNAME)
_EMAIL = re.compile("e_?mail|почта|邮箱")
# A formula's error is no more a value than an empty cell is.
_NO_VALUE = cells.NULLS | {"", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_SAMPLE = 200
_LONGEST_KEY_HEADING = 40  # a longer cell is a title, or a whole line that was split wrongly


class Row(NamedTuple):
    line: int
    data: dict[str, str]
    is_malformed: bool = False


@dataclass(frozen=True)
class Sheet:
    file_name: str
    sha256: str
    columns: list[list[str]]  # as a `RecipientList` has them
    rows: list[Row]
    erased: int = 0  # rows that it had besides

    @property
    def headings(self) -> dict[str, str]:
        return {column[0]: column[1] for column in self.columns}


@dataclass(frozen=True)
class Choices:
    """What staff say about a file. Whatever is empty is told from the file."""

    column: str = ""  # a heading, or its field's name
    match: str = ""  # chat_id, external_id, username, or an attribute's name
    sheet: str = ""
    encoding: str = ""


class Key(NamedTuple):
    column: str = ""
    match: str = ""
    attribute: Attribute | None = None


def digest_of(file: IO[bytes]) -> str:
    tables.check_size(file.seek(0, io.SEEK_END))
    file.seek(0)
    return hashlib.sha256(file.read()).hexdigest()


def read(file: IO[bytes], file_name: str, bot: Bot, choices: Choices) -> Sheet:
    known = {*attributes.names(bot), *map(_name_for, filter(None, [choices.column, choices.match]))}
    table = tables.read_as_shown(file, partial(_is_key, known), choices.encoding, choices.sheet)
    names, rows = list(_names(table.header)), list[Row]()
    key_headings = {
        (n, heading) for n, heading in enumerate(table.header) if _is_key(known, heading)
    }
    for line, given in table.rows():
        if not key_headings.isdisjoint(enumerate(given)):
            words = _("Line %d starts another list, with other headings. Upload one at a time.")
            raise Refusal(words % line)
        data = {name: c for name, c in zip(names, given, strict=False) if c not in _NO_VALUE}
        if sum(map(len, given)) > message_data.MOST_CHARACTERS:
            words = _("Line %(line)d has more than %(most)d characters.")
            raise Refusal(words % {"line": line, "most": message_data.MOST_CHARACTERS})
        # A file of bare ids has many on a line, and each needs a number of its own.
        line = max(line, rows[-1].line + 1) if rows else line
        rows.append(Row(line, data, is_malformed=len(given) > len(names)))
        if len(rows) > MOST_ROWS:
            raise Refusal(
                _("A list has at most %s rows: split it into parts.") % intcomma(MOST_ROWS)
            )
    if not rows:
        raise Refusal(_("The file has headings, but no rows."))
    named = [[name, heading[:100]] for name, heading in zip(names, table.header, strict=True)]
    return Sheet(file_name[-255:], digest_of(file), named, rows)


def key_of(sheet: Sheet, bot: Bot, choices: Choices) -> Key:
    """Proposes only what a heading or its cells make plain. It is empty if staff must choose."""
    column = choices.column and _column(sheet, choices.column)
    match = choices.match
    proposed = [
        (name, way)
        for name, way in _proposals(sheet, bot)
        if column in ("", name) and match in ("", way)
    ]
    if not (column and match):
        if proposed:
            column, match = proposed[0]
        elif match and (len(sheet.columns) == 1 or match in sheet.headings):
            column = sheet.columns[0][0] if len(sheet.columns) == 1 else match
        elif column in attributes.names(bot):
            match = column
        else:
            return Key()
    if match in _OWN_MATCHES:
        return Key(column, match)
    if not (attribute := bot.attributes.filter(name=match).first()):
        words = _(
            "A list is matched with chat_id, external_id, username or an attribute, not “%s”."
        )
        raise Refusal(words % match)
    filled = list(filter(None, (row.data.get(column) for row in sheet.rows[:_SAMPLE])))
    has_pluses = sum(cell.startswith("+") for cell in filled) > len(filled) / 2
    is_phone = has_pluses or phones.NAME.search(match) or phones.NAME.search(column)
    return Key(column, _Match.PHONE if is_phone else _Match.ATTRIBUTE, attribute)


def headings_of(sheet: Sheet) -> str:
    return ", ".join(heading or name for name, heading in sheet.columns)


def _proposals(sheet: Sheet, bot: Bot) -> Iterator[tuple[str, str]]:
    """Columns, each with what it could be matched with, from the surest."""
    names = [name for name, _heading in sheet.columns]
    sample = [[row.data.get(name, "") for name in names] for row in sheet.rows[:_SAMPLE]]
    headings = sheet.headings
    roles = dict(zip(names, columns.guess(list(headings.values()), sample), strict=True))
    of_ids = [name for name in names if roles[name] is Role.CHAT_ID]
    sure = (name for name in of_ids if columns.surely_names_chat_ids(headings[name]))
    yield from ((name, _Match.CHAT_ID) for name in sure)
    yield from ((name, _Match.EXTERNAL_ID) for name in names if roles[name] is Role.EXTERNAL_ID)
    for kind in (phones.NAME, _EMAIL):
        own = [each.name for each in bot.attributes.all() if kind.search(each.name)]
        for name in filter(kind.search, names):
            if name in own or len(own) == 1:
                yield name, name if name in own else own[0]
    yield from ((name, _Match.USERNAME) for name in names if roles[name] is Role.USERNAME)
    # An amount can look like a chat id, so its values alone are not enough.
    may_be = (n for n in of_ids if not headings[n] or columns.role_of(headings[n]) is Role.CHAT_ID)
    yield from ((name, _Match.CHAT_ID) for name in may_be)
    known = columns.known_external_ids(list(headings.values()), sample, bot.pk)
    unnamed = {names[column] for column in known}.difference(attributes.names(bot))
    yield from ((name, _Match.EXTERNAL_ID) for name in unnamed)


def _is_key(known: set[str], heading: str) -> bool:
    if not 0 < len(heading) <= _LONGEST_KEY_HEADING:
        return False
    name = _name_for(heading)
    if name in known or columns.role_of(heading) in _NAMING_ROLES:
        return True
    is_short = name.count("_") < 3 and not re.search(r"[\d,;|\t@]", heading)
    return is_short and any(kind.search(name) for kind in (phones.NAME, _EMAIL))


def _column(sheet: Sheet, wanted: str) -> str:
    for name, _heading in sheet.columns:
        if name == _name_for(wanted):
            return name
    words = _("The list has no column “%(name)s”. It has: %(known)s.")
    raise Refusal(words % {"name": wanted, "known": headings_of(sheet)})


def _name_for(heading: str) -> str:
    """A name that an attribute may not have, such as `first_name`, is free in the data."""
    name = attributes.name_for(heading)
    bare = name.removeprefix("column_")
    return name if bare[0].isdigit() else bare


def _names(header: list[str]) -> Iterator[str]:
    taken = set()
    for number, heading in enumerate(header, 1):
        name = first = _name_for(heading)
        if first == "column":
            name = first = f"column_{number}"
        for repeat in count(2):
            if name not in taken:
                break
            name = f"{first}_{repeat}"
        taken.add(name)
        yield name
