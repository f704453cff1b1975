"""An item's date, which is either right or empty."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_LONGEST = 100
# The standard library reads more than this, but passes over a "PM" or a zone that it does not know.
_RFC_822 = re.compile(
    r"\d\d? [A-Z][a-z]{2} ([12]\d)?\d\d \d\d?:\d\d(:\d\d)? ([+-]\d{4}|GMT|UTC?|Z|[ECMP][SD]T)"
)
_WEEKDAY = re.compile(r"^[^\W\d]+\.?, ?")  # in Spanish, "mar" is both Tuesday and March
_ZONE_OF_MANY_PLACES = re.compile(r"(?<![A-Z])(IST|CST|AST|GST|SST|AMT)$")


def read(written: str, language: str) -> str:
    """Reads a date in UTC, which is also taken for a time that names no zone."""
    text = _WEEKDAY.sub("", " ".join(written.split()))
    with suppress(ValueError, OverflowError):
        moment = _moment(text, language) if 0 < len(text) <= _LONGEST else None
        # Generators write a missing date as their calendar's first or last day.
        if moment and 1970 < moment.year < 9999:
            moment = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0)
            return moment.astimezone(UTC).isoformat()
    return ""


def _moment(text: str, language: str) -> datetime | None:
    with suppress(ValueError):
        return (parsedate_to_datetime if _RFC_822.fullmatch(text) else datetime.fromisoformat)(text)
    if _ZONE_OF_MANY_PLACES.search(text):
        return None
    # Only now, since it is large and few feeds need it.
    from dateparser import parse
    from dateparser.data import language_order

    languages = [code for code in (language[:2].lower(), "en") if code in language_order]
    settings = {"STRICT_PARSING": True, "PARSERS": ["timestamp", "absolute-time"]}
    settings |= {"TIMEZONE": "UTC", "RETURN_AS_TIMEZONE_AWARE": True}
    orders = ["YMD"] if re.match(r"\d{4}\D", text) else ["DMY", "MDY"]
    readings = {
        parse(text, languages=languages, settings=settings | {"DATE_ORDER": order})
        for order in orders
    } - {None}
    return readings.pop() if len(readings) == 1 else None
