"""A file's numbered rows of text, and the limits on how many are held at once."""

from collections.abc import Callable, Iterator
from itertools import islice

from subscribers.spreadsheets import unguard

MOST_WEIGHT = 1_000_000  # of the rows that are held at once
SAMPLE_ROWS = 200

Line = tuple[int, list[str]]
Lines = Callable[[], Iterator[Line]]


def weight(row: list[str]) -> int:
    """Roughly the bytes that it takes."""
    return sum(map(len, row)) + 8 * len(row)


def first(lines: Iterator[Line], count: int = SAMPLE_ROWS) -> list[Line]:
    """Takes up to `count` of them, or fewer if they are long."""
    found, total = [], 0
    for line in islice(lines, count):
        found.append(line)
        total += weight(line[1])
        if total > MOST_WEIGHT:
            break
    return found


def tidy(row: list[str]) -> list[str]:
    cells = [unguard(cell.replace("\0", "").strip()) if cell else "" for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
