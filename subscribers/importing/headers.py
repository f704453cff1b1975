"""Finds a list's headings, and lays several lists' columns side by side under one header."""

import re
from collections.abc import Callable, Sequence
from statistics import median_low

from subscribers.importing import cells, columns
from subscribers.importing.columns import Role
from subscribers.importing.lines import Line

MOST_COLUMNS = 200
_LINES_SEARCHED = 30
_FOR_A_CHAT_ID = 100
_RULE = re.compile(r"[-=:+ ]{3,}|```\w*|")  # as in Markdown, or a database's console
_DIGIT = re.compile(r"\d")
# A long number, a telephone's, an e-mail address or a username. A year can be a heading.
_VALUE = re.compile(r"[-+(']*(\d[-. ()/]*){5,}|\S*@\S+")


def find(top: list[Line]) -> tuple[int, list[str]]:
    """The number of the header's line and its headings. Without one, the line before the data."""
    first_with_id = next((n for n, (_number, row) in enumerate(top) if holds_a_chat_id(row)), None)
    # A row of data can seem a header too, with a cell such as "Telegram" or "active".
    above = top[:first_with_id][:_LINES_SEARCHED] or top[:_LINES_SEARCHED]
    least = _FOR_A_CHAT_ID + 1 if first_with_id == 0 else 1
    number, row = max(above, key=lambda line: (score(line[1]), len(line[1])))
    if score(row) >= least and (first_with_id != 0 or is_another_header(row, [])):
        return number, row
    for position, (number, row) in enumerate(top):
        if any(map(cells.looks_like_id, row)):
            before = [line for line in top[:position] if not is_rule(line[1])]
            return before[-1] if before and len(before[-1][1]) >= len(row) else (number - 1, [])
    return top[0][0] - 1, []


def find_without_ids(top: list[Line], is_key: Callable[[str], bool]) -> tuple[int, list[str]]:
    """As `find`, for a table that names people in any way. `is_key` knows such headings."""
    rows = [(number, row) for number, row in top if not is_rule(row)]
    width = median_low(len(row) for _number, row in rows) if rows else 0
    for number, row in rows[:_LINES_SEARCHED]:
        filled = list(filter(None, row))
        if any(map(is_key, filled[:MOST_COLUMNS])) and len(filled) >= min(2, width):
            # Unless it is a title's line, such as "Phone: 030 1234567".
            if not any(map(_is_a_value, filled)):
                return number, row
        elif len(row) >= width and len(filled) > width / 2:
            if width > 1 and not any(map(_is_a_value, filled)) and not _DIGIT.search(filled[0]):
                return _surest_from(number, rows, is_key)
            if width == 1 and _is_a_value(filled[0]):
                break
    return top[0][0] - 1, []


def _surest_from(number: int, rows: list[Line], is_key: Callable[[str], bool]) -> Line:
    """A wide title can seem a header. Then the real one follows, before any values do."""
    for later, row in (line for line in rows[:_LINES_SEARCHED] if line[0] > number):
        if any(map(_DIGIT.search, row)) or any(map(_is_a_value, row)):
            break
        if any(map(is_key, row[:MOST_COLUMNS])):
            return later, row
    return number, dict(rows)[number]


def _is_a_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell[:100]) is not None


def score(row: list[str]) -> int:
    row = row[:MOST_COLUMNS]
    if any(map(cells.is_long_number, row)):
        return 0
    roles = [role for cell in row if (role := columns.role_of(cell[:100]))]
    return len(roles) + _FOR_A_CHAT_ID * (Role.CHAT_ID in roles)


def holds_a_chat_id(row: list[str]) -> bool:
    return any(len(cell) > 6 and cells.looks_like_id(cell) for cell in row[:MOST_COLUMNS])


def is_rule(row: list[str]) -> bool:
    return all(map(_RULE.fullmatch, row))


def is_another_header(row: list[str], header: Sequence[str]) -> bool:
    """Strict, because a row taken for a header moves the columns of every row after it."""
    if score(row) < _FOR_A_CHAT_ID:
        return False
    known = set(map(columns.plain, header)) - {""}
    headings = [cell for cell in row if columns.plain(cell) in known or columns.recognise(cell)]
    of_ids = [columns.plain(cell) for cell in headings if columns.role_of(cell) is Role.CHAT_ID]
    names_ids = any(heading in known or "id" in heading for heading in of_ids)
    return names_ids and len(headings) >= len(row) / 2


def places(header: list[str], headings: list[str]) -> list[int]:
    """Where each of these headings' columns goes. `header` gains those that it lacks."""
    ours, theirs = _single_roles(header), _single_roles(headings)
    found = {theirs[role]: ours[role] for role in ours.keys() & theirs.keys()}
    for n, heading in enumerate(headings):
        if n in found:
            continue
        same = [m for m, own in enumerate(header) if columns.plain(own) == columns.plain(heading)]
        if free := [m for m in same if m not in found.values()]:
            found[n] = free[0]
        else:
            found[n] = len(header)
            header.append(heading)
    return [found[n] for n in range(len(headings))]


def _single_roles(headings: list[str]) -> dict[Role, int]:
    """The surest column of each role that only one may have."""
    known = [
        (*found, n) for n, heading in enumerate(headings) if (found := columns.recognise(heading))
    ]
    from_least_sure = sorted(known, reverse=True)
    return {role: n for _rank, role, n in from_least_sure if role not in columns.REPEATABLE}
