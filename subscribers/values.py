"""The one reading of an attribute's text as a number, a day, or a yes or no.

Messages call these functions, and so does SQLite for a segment. PostgreSQL cannot, so
`value_queries` builds its SQL from the same patterns.
"""

import re
from functools import cache
from string import ascii_uppercase
from typing import NamedTuple


class NumberForm(NamedTuple):
    pattern: str
    group_marks: str
    decimal_mark: str


def _grouped(group_marks: str, decimal_mark: str) -> NumberForm:
    whole = f"[1-9][0-9]{{0,2}}(?:[{group_marks}][0-9]{{3}}){{1,9}}"
    pattern = f"^[-+]?{whole}(?:[{decimal_mark}][0-9]{{1,30}})?$"
    return NumberForm(pattern, group_marks, decimal_mark)


_SPACES = " \xa0\u202f'’"
# The first that fits counts, so `1.200` is a little over one, and `1,200` is twelve hundred.
NUMBER_FORMS = (
    NumberForm(r"^[-+]?[0-9]{1,30}(?:[.][0-9]{1,30})?$", "", "."),
    _grouped("," + _SPACES, "."),
    NumberForm(r"^[-+]?[0-9]{1,30},[0-9]{1,30}$", "", ","),
    _grouped("." + _SPACES, ","),
)
_CURRENCY_SIGNS = "€$£¥￥₽₴₺₹元"


def _priced(group_marks: str, decimal_mark: str) -> NumberForm:
    """A price has at most two decimals, so `1.200 €` is twelve hundred."""
    whole = f"(?:[0-9]{{1,30}}|[1-9][0-9]{{0,2}}(?:[{group_marks}][0-9]{{3}}){{1,9}})"
    digits = f"{whole}(?:[{decimal_mark}][0-9]{{1,2}})?"
    sign, space = f"[{_CURRENCY_SIGNS}]", f"[{_SPACES}]?"
    code = f"[{ascii_uppercase}]{{3}}"  # before the digits it needs a space: ABC123 is no price
    before, after = f"(?:{sign}{space}|{code}[{_SPACES}])", f"{space}(?:{sign}|{code})"
    pattern = f"^[-+]?(?:{before}{digits}|{digits}{after})$"
    return NumberForm(pattern, group_marks + _CURRENCY_SIGNS + ascii_uppercase, decimal_mark)


AMOUNT_FORMS = (*NUMBER_FORMS, _priced("," + _SPACES, "."), _priced("." + _SPACES, ","))
# Equal only as text: 007 is not 7, and a float would round an order's long number.
CODE = r"^0[0-9]|[0-9]{16}"

_YEAR, _MONTH, _DAY = "([12][0-9]{3})", "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])"
_TIME = "(?:[T ][0-9][-0-9:.+ Z]*)?"
TIME_START = len("YYYY-MM-DD ")  # in either form
# Each pattern, and how to write what it finds as YYYY-MM-DD.
DAY_FORMS = (
    (f"^{_YEAR}-{_MONTH}-{_DAY}{_TIME}$", r"\1-\2-\3"),
    (f"^{_DAY}[.]{_MONTH}[.]{_YEAR}{_TIME}$", r"\3-\2-\1"),
)

_AS_EMOJI = "\ufe0f"
TICKS = (*"✓✔✅☑√🗸🗹", *(mark + _AS_EMOJI for mark in "✔✅☑"))
_CROSSES = (*"✗✘✕✖×❌❎☐", *(mark + _AS_EMOJI for mark in "✖❌❎"))
YES = ("true", "yes", "1", "истина", "да", "真", "是", *TICKS)
NO = ("false", "no", "0", "ложь", "нет", "假", "否", *_CROSSES)

_NUMBER_FORMS = [(re.compile(form.pattern), form) for form in NUMBER_FORMS]
_AMOUNT_FORMS = [(re.compile(form.pattern), form) for form in AMOUNT_FORMS]
# As format strings, since `Match.expand` parses its template again at each call.
_DAY_FORMS = [
    (re.compile(form), re.sub(r"\\(\d)", r"{\1}", written)) for form, written in DAY_FORMS
]
_LAST_CASED_LETTER = 0x1E943


def number(text: str) -> float | None:
    return _read(text, _NUMBER_FORMS)


def amount(text: str) -> float | None:
    """A number or a price, for telling more from less and for sums."""
    return _read(text, _AMOUNT_FORMS)


def _read(text: str, forms: list[tuple[re.Pattern[str], NumberForm]]) -> float | None:
    for pattern, form in forms:
        if pattern.fullmatch(text):
            for mark in form.group_marks:
                text = text.replace(mark, "")
            return float(text.replace(form.decimal_mark, "."))
    return None


def quantity(text: str) -> float | None:
    """A number that is equal to itself however it is written, as a code is not."""
    return None if re.search(CODE, text) else number(text)


def day(text: str) -> str | None:
    """The day as YYYY-MM-DD, which sorts as days do."""
    for pattern, written in _DAY_FORMS:
        if found := pattern.fullmatch(text):
            return written.format(text, *found.groups())
    return None


def folded(text: str) -> str:
    """The text without letter case, in any script, and of the same length."""
    return text.lower() if text.isascii() else "".join(map(_folded_letter, text))


def spellings(text: str) -> tuple[str, ...]:
    """The folded texts that say the same as this one."""
    word = folded(text)
    for words in (YES, NO):
        if word in words:
            return words
    return (word,)


def same(first: str, second: str) -> bool:
    if folded(first) in spellings(second):
        return True
    if (first_day := day(first)) and first_day == day(second):
        # A date without a time is the whole day.
        times = first[TIME_START:], second[TIME_START:]
        return not all(times) or times[0] == times[1]
    return quantity(first) is not None and quantity(first) == quantity(second)


def is_no(text: str) -> bool:
    return same(text, "0")


@cache
def other_cases() -> dict[str, str]:
    """The other letters that fold to each folded letter."""
    found: dict[str, str] = {}
    for letter in map(chr, range(_LAST_CASED_LETTER + 1)):
        if letter.upper() != letter.lower() and (plain := _folded_letter(letter)) != letter:
            found[plain] = found.get(plain, "") + letter
    return found


@cache
def _folded_letter(letter: str) -> str:
    # By way of the capital, so that the Greek ς is σ, and the Turkish ı and İ are both i.
    capital = letter.upper()
    return (capital if len(capital) == 1 else letter).lower()[0]
