"""Finds a list's headings, and lays several lists' columns side by side under one header."""

import re
from collections.abc import Sequence

from subscribers.importing import cells, columns
from subscribers.importing.columns import Role
from subscribers.importing.lines import Line

MOST_COLUMNS = 200
_LINES_SEARCHED = 30
_FOR_A_CHAT_ID = 100
_RULE = re.compile(r"[-=:+ ]{3,}|```\w*|")  # as in Markdown, or a database's console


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
