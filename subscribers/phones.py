"""Tells whether two telephone numbers are the same, however people have written them."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

# Of an attribute or a column that holds them.
NAME = re.compile(
    r"phone|mobil|whatsapp|^(tel|cell|handy)(_|$)|telefon|телефон|电话|手机", re.IGNORECASE
)
ENDING = 7  # so many last digits are the same in every way of writing a number

_WRITTEN = re.compile(
    r"""(?:tel:)?[='"( ]*(\+?)([-\d\s()./"\u2010-\u2015\u2212]+)""", re.IGNORECASE
)
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_NO_DIGIT = re.compile(r"\D")
_LEAST_WITH_COUNTRY = 11  # a shorter number without a plus is taken to have no country code


class _Number(NamedTuple):
    digits: str  # without leading zeros, which spreadsheets drop
    has_country: bool | None  # None if that cannot be told


def ending(text: str) -> str:
    """Empty if the text is no telephone number."""
    digits = _read(text).digits
    return digits[-ENDING:] if len(digits) >= ENDING else ""


def same(first: str, second: str) -> bool:
    """A number without a country code is read as it is dialled in the other's country."""
    one, other = _read(first), _read(second)
    return one.digits == other.digits or _is_written_as(one, other) or _is_written_as(other, one)


def _read(text: str) -> _Number:
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    if not (found := _WRITTEN.fullmatch(text.strip())):
        return _Number("", False)
    digits = _NO_DIGIT.sub("", found[2])
    if found[1] or digits.startswith("00"):
        return _Number(digits.lstrip("0"), True)
    may_have_country = len(digits) >= _LEAST_WITH_COUNTRY and digits[0] != "0"
    return _Number(digits.lstrip("0"), None if may_have_country else False)


def _is_written_as(whole: _Number, other: _Number) -> bool:
    prefixes = _trunk_prefixes()
    country = next((whole.digits[:n] for n in (1, 2, 3) if whole.digits[:n] in prefixes), "")
    if whole.has_country is False or not country:
        return False
    national = whole.digits[len(country) :].lstrip("0")  # as in +49 (0)30
    if other.digits == country + national:
        return other.has_country is not False
    at_home = (national, (prefixes[country] + national).lstrip("0"))
    return not other.has_country and other.digits in at_home


@cache
def _trunk_prefixes() -> dict[str, str]:
    """By country code, what is dialled first within the country, such as 0 or 8."""
    import phonenumbers

    return {
        str(code): phonenumbers.ndd_prefix_for_region(regions[0], True) or ""
        for code, regions in phonenumbers.COUNTRY_CODE_TO_REGION_CODE.items()
    }
