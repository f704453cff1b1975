"""Connect links for a spreadsheet of people, who need not have joined yet."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.translation import gettext as _

from broadcasts.campaigns.connect_links import Made, Person
from broadcasts.lists import matching
from broadcasts.models import RecipientList
from subscribers import batches, erasure, external_ids, spreadsheets
from subscribers.errors import Refusal
from subscribers.importing import columns, tables
from subscribers.importing.batch import Record
from subscribers.importing.choices import Choices
from subscribers.importing.columns import Role
from subscribers.importing.records import Reader
from subscribers.models import Bot

MOST_ROWS = 20_000

_OF_IDS = re.compile(r"(\b|_)(id|no|nr|number|номер)\W*$|编号|学号|工号", re.IGNORECASE)
_OF_PHONES = re.compile("phone|mobile|телефон", re.IGNORECASE)
_ADDED = ("connect_link", "expires_at", "no_link_because")
_NAMES = (Role.FIRST_NAME, Role.LAST_NAME)


class Row(NamedTuple):
    cells: list[str]
    name: str
    person: Person | None
    problem: str = ""  # why it gets no link


class Sheet(NamedTuple):
    header: list[str]
    rows: list[Row]

    @property
    def people(self) -> list[Person]:
        return [row.person for row in self.rows if row.person]

    def with_links(self, bot: Bot, links: Mapping[str, Made]) -> Iterator[spreadsheets.Row]:
        """Every row as it came, with its link or the reason why it has none."""
        yield [*self.header, *_ADDED]
        zone = ZoneInfo(bot.time_zone)
        for row in self.rows:
            if row.person:
                link = links[row.person.external_id]
                yield [*row.cells, link.url, link.expires_at.astimezone(zone), None]
            else:
                yield [*row.cells, None, None, row.problem]


def read(file: IO[bytes], bot: Bot, heading: str, sheet_name: str, keeps_columns: bool) -> Sheet:
    """`heading` names the column of ids. With `keeps_columns`, links give the others too."""
    table = tables.read_as_shown(file, partial(_names_ids, heading), sheet_name=sheet_name)
    if next(islice(table.rows(), MOST_ROWS, None), None):
        raise Refusal(
            _("The file has more than %s rows: split it into parts.") % intcomma(MOST_ROWS)
        )
    chosen = {_id_column(table.header, heading): Role.EXTERNAL_ID}
    guessed = columns.guess(table.header, table.sample, chosen)
    roles = [_role(role, keeps_columns) for role in guessed]
    width = len(roles)
    if tuple(table.header[-len(_ADDED) :]) == _ADDED:  # it is a sheet that was handed back
        width -= len(_ADDED)
        roles[width:] = [Role.IGNORE] * len(_ADDED)
    reader = Reader(table, roles, Choices(attributes=list(range(len(roles)))), bot)
    found = list(reader.records())
    given = {_id_of(record) for _cells, record in found}
    connected = external_ids.chat_ids(bot.pk, given)
    erased = _erased_among(bot, given)
    rows, seen = [], set[str]()
    for given_cells, record in found:
        cells = (given_cells + [""] * width)[:width]
        name = " ".join(cell for cell, role in zip(cells, guessed, strict=False) if role in _NAMES)
        if isinstance(record, Refusal):
            rows.append(Row(cells, name, None, str(record)))
        elif not (external_id := _id_of(record)):
            rows.append(Row(cells, name, None, _("The external id is missing.")))
        elif external_id in connected:
            rows.append(Row(cells, name, None, _("They are connected already.")))
        elif external_id in erased:
            words = _("The person with this id was erased. If they return, enter the id by itself.")
            rows.append(Row(cells, name, None, words))
        elif external_id in seen:
            rows.append(Row(cells, name, None, _("An earlier row has this external id.")))
        else:
            seen.add(external_id)
            rows.append(Row(cells, name, Person(external_id, record.attributes, record.tags)))
    return Sheet(table.header[:width], rows)


def _erased_among(bot: Bot, given: set[str]) -> set[str]:
    """An old file must not bring back anything of someone who was erased."""
    by_id = RecipientList(match=RecipientList.Match.EXTERNAL_ID)
    ids = {matching.erasure_key(by_id, each): each for each in given}
    keys, size = list(ids), batches.size()
    return {
        ids[key]
        for start in range(0, len(keys), size)
        for key in erasure.erased_among(bot, keys[start : start + size])
    }


def _id_of(record: Record | Refusal) -> str:
    return "" if isinstance(record, Refusal) else str(record.profile.get("external_id", ""))


def _role(guessed: Role, keeps_columns: bool) -> Role:
    """A person's name, language and consent come from Telegram, when they open the link."""
    if guessed is Role.EXTERNAL_ID or (keeps_columns and guessed is Role.TAGS):
        return guessed
    return Role.ATTRIBUTE if keeps_columns and guessed in (Role.ATTRIBUTE, *_NAMES) else Role.IGNORE


def _names_ids(wanted: str, heading: str) -> bool:
    if wanted:
        return columns.plain(heading) == columns.plain(wanted)
    if _OF_PHONES.search(heading) or columns.surely_names_chat_ids(heading):
        return False
    return columns.role_of(heading) is Role.EXTERNAL_ID or bool(_OF_IDS.search(heading[:100]))


def _id_column(header: list[str], wanted: str) -> int:
    found = [n for n, heading in enumerate(header) if _names_ids(wanted, heading)]
    found = [n for n in found if columns.role_of(header[n]) is Role.EXTERNAL_ID] or found
    if len(found) == 1:
        return found[0]
    if not any(header):
        raise Refusal(_("The file has no headings: give the column of ids one, such as “id”."))
    words = _("Enter the heading of the column with your ids, and choose the file again: %s.")
    raise Refusal(words % ", ".join(f"“{each}”" for each in header if each))
