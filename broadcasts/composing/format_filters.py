"""The filters that write a date, a number or a price as its reader would.

Each leaves a value that it cannot read as it is, which serves the reader better than a gap.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError, dates, numbers
from django.conf import settings
from django.utils import timezone
from liquid import Environment, RenderContext
from liquid.filter import with_context

from broadcasts.composing import lookups
from subscribers import values
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

READER = "$reader"  # its key among a message's values, which no field can be written like
FILTERS = ("date", "number", "money")
MOST_FORMAT = 60
MOST_DECIMALS = 10

_LENGTHS = ("short", "medium", "long", "full")
# Liquid's codes, and Babel's for the same.
_CODES = {
    "Y": "yyyy",
    "y": "yy",
    "m": "MM",
    "-m": "M",
    "B": "MMMM",
    "b": "MMM",
    "d": "dd",
    "-d": "d",
    "e": "d",
    "A": "EEEE",
    "a": "EEE",
    "H": "HH",
    "-H": "H",
    "I": "hh",
    "-I": "h",
    "M": "mm",
    "S": "ss",
    "p": "a",
    "Z": "z",
    "z": "Z",
    "F": "yyyy-MM-dd",
    "R": "HH:mm",
    "T": "HH:mm:ss",
    "%": "%",
}
_CODE = re.compile("%(-?.?)")
# Seconds, which the digits of milliseconds, microseconds or nanoseconds may follow.
_SINCE_1970 = re.compile(r"(?:([0-9]{9})|([0-9]{10})(?:[0-9]{3}){0,3})(?:\.[0-9]+)?")
_PLAIN_NUMBER = re.compile(values.NUMBER_FORMS[0].pattern)


class Reader(NamedTuple):
    language: str = ""
    zone: str = ""


def add_filters(environment: Environment) -> None:
    functions: tuple[Callable[..., object], ...] = (_date, _number, _money)
    for name, function in zip(FILTERS, functions, strict=True):
        environment.add_filter(name, with_context(function))


def _date(value: object, form: object = "medium", *, context: RenderContext) -> object:
    reader, form = _reader(context), lookups.printed(form) or "medium"
    _check_format(form)
    locale, moment = _locale(reader.language), _moment(lookups.printed(value), reader.zone)
    if not moment:
        return value
    if form in _LENGTHS:
        return dates.format_date(moment, form, locale)
    if form == "time":
        return dates.format_time(moment, "short", locale=locale)
    if form == "datetime":
        joined = str(dates.get_datetime_format("medium", locale)).replace("'", "")
        clock = dates.format_time(moment, "short", locale=locale)
        return joined.format(clock, dates.format_date(moment, "medium", locale))

    def write(code: re.Match[str]) -> str:
        return dates.format_datetime(moment, _CODES[code[1]], locale=locale)

    return _CODE.sub(write, form)


def _number(value: object, decimals: object = None, *, context: RenderContext) -> object:
    places = lookups.printed(decimals)
    if places and places not in map(str, range(MOST_DECIMALS + 1)):
        raise Refusal(_("A number can be shown with 0 to %d decimals.") % MOST_DECIMALS)
    if (amount := _amount(value)) is None:
        return value
    locale = _locale(_reader(context).language)
    whole = locale.decimal_formats[None].pattern.partition(".")[0]  # India groups by two
    fraction = "0" * int(places) if places else "#" * MOST_DECIMALS
    with localcontext(prec=100, rounding=ROUND_HALF_UP):
        return numbers.format_decimal(amount, f"{whole}.{fraction}".rstrip("."), locale)


def _money(value: object, currency: object = None, *, context: RenderContext) -> object:
    code, amount = lookups.printed(currency).strip(), _amount(value)
    if amount is None or not code:
        return _number(value, 2, context=context)
    if not re.fullmatch("[A-Za-z]{3}", code):
        return f"{_number(value, 2, context=context)}\xa0{code}"
    return _price(str(amount), code.upper(), _reader(context).language)


@lru_cache(1024)
def _price(amount: str, code: str, language: str) -> str:
    """Many readers see the same prices, and Babel takes long over each."""
    with localcontext(prec=100, rounding=ROUND_HALF_UP):
        return numbers.format_currency(Decimal(amount), code, locale=_locale(language))


def _check_format(form: str) -> None:
    if form in (*_LENGTHS, "time", "datetime"):
        return
    codes = set(_CODE.findall(form))
    if len(form) > MOST_FORMAT or not codes or codes - _CODES.keys():
        words = _("“%s” is not a date format. Try short, medium, long, full, time or datetime.")
        raise Refusal(words % form[:MOST_FORMAT])


def _reader(context: RenderContext) -> Reader:
    reader = context.globals.get(READER)
    return reader if isinstance(reader, Reader) else Reader()


def _amount(value: object) -> Decimal | None:
    text = lookups.printed(lookups.like_attribute(value)).strip()
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text)  # a float would round a long number
    number = values.number(text)
    return None if number is None else Decimal(repr(number))


def _moment(text: str, zone_name: str) -> datetime | None:
    """A day, or a time with no offset, is the same wherever it is read."""
    zone, text = ZoneInfo(zone_name or settings.TIME_ZONE), text.strip()
    try:
        if text in ("now", "today"):
            return timezone.now().astimezone(zone)
        if since := _SINCE_1970.fullmatch(text):
            return datetime.fromtimestamp(int(since[1] or since[2]), UTC).astimezone(zone)
        if not (day := values.day(text)):
            return None
        clock = time.fromisoformat(text[11:].replace(" ", "")) if text[11:] else time()
        moment = datetime.combine(date.fromisoformat(day), clock)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except ValueError:
        return None


@lru_cache(512)
def _locale(language: str) -> Locale:
    """`pt-xx` finds `pt`, and then the language of the installation."""
    while language:
        try:
            return Locale.parse(language, sep="-")
        except (ValueError, UnknownLocaleError):
            language = language.rpartition("-")[0]
    return Locale.parse(settings.LANGUAGE_CODE, sep="-")
