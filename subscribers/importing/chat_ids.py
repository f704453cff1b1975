"""Judges a column of numbers as a whole, since any one number could be a chat id."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from subscribers.errors import Refusal
from subscribers.importing import cells

# Nearly every account's id is longer than this, and no group's is shorter.
USUAL_FROM = 1_000_000
ROW_NUMBERS_BELOW = 10_000
# People's ids end well before this, and most telephone numbers lie beyond it.
_PEOPLE_BELOW = 12_000_000_000
_DIGITS_A_SPREADSHEET_SHOWS = 6


def numbers_in(values: Iterable[str]) -> list[int]:
    numbers = []
    for cell in values:
        with suppress(Refusal):
            numbers.append(cells.chat_id(cell))
    return numbers


def are_likely(values: Sequence[str]) -> bool:
    numbers = set(numbers_in(values))
    usual = [n for n in numbers if abs(n) >= USUAL_FROM and n < _PEOPLE_BELOW]
    return len(usual) > len(set(values)) / 2 and len(usual) > len(values) / 5


def are_row_numbers(values: Sequence[str]) -> bool:
    small = [n for n in numbers_in(values) if 0 < n < ROW_NUMBERS_BELOW]
    return len(small) > len(values) / 2


def is_round(number: int) -> bool:
    """Whether an id looks as if a spreadsheet had shown it as 7.10001E+09, and saved that."""
    digits = str(abs(number))
    return len(digits) >= 9 and len(digits.rstrip("0")) <= _DIGITS_A_SPREADSHEET_SHOWS
