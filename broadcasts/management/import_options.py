"""The flags with which `import_subscribers` is told what the page asks staff."""

from argparse import ArgumentParser
from collections.abc import Sequence

from django.utils.translation import gettext as _

from subscribers.errors import Refusal
from subscribers.importing import columns
from subscribers.importing.choices import DateOrder, DecimalMark, Meaning
from subscribers.importing.columns import Role
from subscribers.importing.readers.consent import key_of
from subscribers.importing.tables import Table


def add_to(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", default="", help="such as cp1251, if the guess is wrong")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="HEADING=ROLE",
        help=f"what a column, given by heading or number, holds: {', '.join(Role.values)}",
    )
    parser.add_argument(
        "--value",
        action="append",
        default=[],
        metavar="HEADING:VALUE=MEANING",
        help=f"what a value of a column about consent means: {', '.join(Meaning.values)}",
    )
    parser.add_argument("--sheet", action="append", default=[], help="read only the named sheets")
    parser.add_argument("--date-order", choices=DateOrder.values, default="")
    parser.add_argument("--decimal-mark", choices=DecimalMark.values, default="")


def chosen_roles(table: Table, given: Sequence[str]) -> dict[int, Role]:
    chosen = {}
    for option in given:
        heading, role = _split(option, Role.values)
        chosen[_column(table.header, heading)] = Role(role)
    return chosen


def meanings(table: Table, roles: list[Role], given: Sequence[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for option in given:
        left, meaning = _split(option, Meaning.values)
        # A heading may have a colon of its own.
        heading = next(
            (h for h in table.header if left.startswith(f"{h}:")), left.partition(":")[0]
        )
        column = _column(table.header, heading)
        if roles[column] not in (*columns.OF_CONSENT, Role.ATTRIBUTE):
            raise Refusal(_("“%s” is not a column about consent: give --column too.") % heading)
        value, of_column = left[len(heading) + 1 :].strip(), found.setdefault(str(column), {})
        of_column[key_of(value)] = meaning
    return found


def _split(option: str, allowed: list[str]) -> tuple[str, str]:
    left, sign, right = option.rpartition("=")
    if not sign or right.strip().lower() not in allowed:
        words = _("“%(option)s” must end in = and one of these: %(allowed)s.")
        raise Refusal(words % {"option": option, "allowed": ", ".join(allowed)})
    return left.strip(), right.strip().lower()


def _column(header: list[str], heading: str) -> int:
    names = [name.lower() for name in header]
    if heading.lower() in names:
        return names.index(heading.lower())
    if heading.isdecimal() and 0 < int(heading) <= len(header):
        return int(heading) - 1
    words = _("The file has no column “%(heading)s”. Its columns are: %(header)s.")
    named = ", ".join(columns.name_of(number, name) for number, name in enumerate(header))
    raise Refusal(words % {"heading": heading, "header": named})
