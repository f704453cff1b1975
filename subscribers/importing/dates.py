"""Reads a column of dates. Whether the day or the month comes first is decided for them all."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from subscribers.importing.choices import DateOrder

_TIME = re.compile(
    r"[\sT,]*(?:at )?(?<!\d)(\d\d?):(\d\d)(:\d\d)?(?:[.,]\d+)?\s?([ap]m)?"
    r"\s?(Z|UTC|GMT)?\s?([+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})\s?[-./年]\s?(\d\d?)\s?[-./月]\s?(\d\d?)\s?日?")
_YEAR_LAST = re.compile(r"(\d\d?)([-./])(\d\d?)\2(\d{4}|\d\d)(?: ?г\.?)?")
_MONTH_IN_WORDS = re.compile(r"(\D*)(\d\d?)(\D+)(\d{4}|\d\d)(\D*)")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?(?:\.\d+)?")
# As a spreadsheet keeps a day of this century, where its cell has lost its format.
_SERIAL, _DAY_ZERO = re.compile(r"(3[7-9]|[45]\d)\d{3}([.,]\d+)?"), date(1899, 12, 30)
_LANGUAGES = ["en", "ru", "zh", "uk", "de", "es", "pt", "fr", "it", "tr"]
_LONGEST = 60
# The library takes milliseconds over each, and a column of other text has no end of them.
_MOST_WORDINGS = 300


class Readings(NamedTuple):
    """A cell's date in each order. They differ only for one such as 03/04/2025."""

    day_first: datetime | None
    month_first: datetime | None


_NO_DATE = Readings(None, None)


class Dates:
    def __init__(
        self,
        chosen_order: str = "",
        takes_numbers: bool = False,
        month_of: Callable[[str], int | None] | None = None,
    ) -> None:
        """`month_of` finds the month in a date that names it in words."""
        self._month_of = month_of or _month_of
        self._chosen_order, self._takes_numbers = chosen_order, takes_numbers
        self._only_possible: Counter[str] = Counter()
        self._ambiguous = ""  # an example
        self._months: dict[str, int | None] = {}
        self._days = lru_cache(20_000)(self._read_day)

    def look_at(self, cell: str) -> bool:
        """Returns whether it is a date."""
        day_first, month_first = self.readings(cell)
        if day_first and not month_first:
            self._only_possible[DateOrder.DAY_FIRST] += 1
        elif month_first and not day_first:
            self._only_possible[DateOrder.MONTH_FIRST] += 1
        elif day_first != month_first:
            self._ambiguous = self._ambiguous or cell
        return bool(day_first or month_first)

    @property
    def order(self) -> str:
        """The order of day and month, which is empty if the column does not tell."""
        if self._chosen_order:
            return self._chosen_order
        if len(self._only_possible) == 1:
            return next(iter(self._only_possible))
        # Nobody writes the month first with points.
        if not self._only_possible and re.match(r"\d+\.", self._ambiguous):
            return DateOrder.DAY_FIRST
        return ""

    def doubt(self) -> str:
        if self.order or not self._ambiguous:
            return ""
        words = _("“%s” could have its day or its month first. Choose the order of dates.")
        return words % self._ambiguous

    def read(self, cell: str) -> datetime | None:
        """Nothing for a date whose order is not known. It has a zone only if the cell gives one."""
        day_first, month_first = self.readings(cell)
        if day_first == month_first:
            return day_first
        if self.order:
            return day_first if self.order == DateOrder.DAY_FIRST else month_first
        return None if day_first and month_first else day_first or month_first

    def readings(self, cell: str) -> Readings:
        if self._takes_numbers and _SERIAL.fullmatch(cell):
            seconds_since = round(float(cell.replace(",", ".")) * 86400)
            moment = datetime.combine(_DAY_ZERO, time()) + timedelta(seconds=seconds_since)
            return Readings(moment, moment)
        if not 5 < len(cell) < _LONGEST:
            return _NO_DATE
        with suppress(ValueError):
            if cell[4] == cell[7:8] == "-":
                moment = datetime.fromisoformat(cell)
                return Readings(moment, moment)
        if self._takes_numbers and (seconds := _UNIX_TIME.fullmatch(cell)):
            moment = datetime.fromtimestamp(int(seconds[1]), UTC)
            return Readings(moment, moment)
        if not (clock := _TIME.search(cell)):
            return self._days(cell)
        days = self._days(f"{cell[: clock.start()]} {cell[clock.end() :]}".strip())
        try:
            at = _time_of(clock)
        except ValueError:
            return _NO_DATE
        return Readings(*(day and datetime.combine(day, at) for day in days))

    def _read_day(self, text: str) -> Readings:
        if found := _YEAR_FIRST.fullmatch(text):
            day = _day(*found.groups())
            return Readings(day, day)
        if found := _YEAR_LAST.fullmatch(text):
            first, _mark, second, year = found.groups()
            return Readings(_day(year, second, first), _day(year, first, second))
        if found := _MONTH_IN_WORDS.fullmatch(text):
            # With other numbers in it, the same wording serves a whole month of any year.
            wording = f"{found[1]}15{found[3]}2021{found[5]}"
            if wording not in self._months and len(self._months) < _MOST_WORDINGS:
                self._months[wording] = self._month_of(wording)
            if month := self._months.get(wording):
                day = _day(found[4], str(month), found[2])
                return Readings(day, day)
        return _NO_DATE


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """`zone` is for a time that names none."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def stands_for_never(moment: datetime) -> bool:
    """Databases and spreadsheets write a missing date as their calendar's first or last day."""
    return not 1970 < moment.year < 9999


def is_ahead(moment: datetime) -> bool:
    return in_zone(moment, UTC) > timezone.now() + timedelta(days=1)


def as_join_date(moment: datetime | None, zone: tzinfo) -> datetime | None:
    if not moment or stands_for_never(moment) or is_ahead(moment):
        return None
    return in_zone(moment, zone)


def _month_of(wording: str) -> int | None:
    if not re.search(r"[^\W\d]{3}", wording):
        return None
    from dateparser import parse  # only now, since it is large and few files need it

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    found = parse(wording, languages=_LANGUAGES, settings=settings)
    return found.month if found and (found.year, found.day) == (2021, 15) else None


def _day(year: str, month: str, day: str) -> datetime | None:
    number = int(year)
    if len(year) == 2:  # a birthday or a renewal: from ninety years back to ten ahead
        number += 2000 if 2000 + number <= timezone.now().year + 10 else 1900
    try:
        return datetime.fromisoformat(f"{number:04}-{int(month):02}-{int(day):02}")
    except ValueError:
        return None


def _time_of(clock: re.Match[str]) -> time:
    hours, minutes, seconds, half, universal, offset = clock.groups("")
    hour = int(hours)
    if half:
        hour = hour % 12 + (12 if half.lower() == "pm" else 0)
    return time.fromisoformat(f"{hour:02}:{minutes}{seconds}{offset or ('Z' if universal else '')}")
