"""Understands languages and time zones as other programs and people write them."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global
from django.conf.locale import LANG_INFO

from subscribers import languages, zones

_NAMED_IN = ("zh", "ru", "en")
_OFFSET = re.compile(
    r"\(?(?:utc|gmt)? ?([-+−]) ?(\d\d?)(?::?([0-5]\d))?(?::00)?(?:\).*)?", re.IGNORECASE
)
# There is a zone for each whole hour's offset. These places have no summer time either.
_ODD_OFFSETS = {
    "+3:30": "Asia/Tehran",
    "+4:30": "Asia/Kabul",
    "+5:30": "Asia/Kolkata",
    "+5:45": "Asia/Kathmandu",
    "+6:30": "Asia/Yangon",
    "+9:30": "Australia/Darwin",
}


def language(text: str) -> str | None:
    code = languages.code(text)
    if languages.is_known(code):
        return code
    without_brackets = re.sub(r"\s*[(（].*", "", text)
    found = _languages().get(text.casefold()) or _languages().get(without_brackets.casefold())
    return found if found and languages.is_known(found) else None


def zone(text: str) -> str | None:
    name = re.sub(r"\s*/\s*", "/", text).replace(" ", "_")
    if found := zones.find(name) or _zones().get(name.lower()):
        return found
    if not (offset := _OFFSET.fullmatch(text)):
        return None
    is_east, hours, minutes = offset[1] == "+", int(offset[2]), offset[3] or "00"
    if minutes != "00":
        return _ODD_OFFSETS.get(f"{offset[1]}{hours}:{minutes}")
    return zones.find(f"Etc/GMT{'-' if is_east else '+'}{hours}") if hours else "UTC"


@cache
def _languages() -> dict[str, str]:
    """Codes, by their longer codes such as `rus`, and by their names."""
    found = {alias: str(code) for alias, code in get_global("language_aliases").items()}
    found |= {
        str(about["name_local"]): code for code, about in LANG_INFO.items() if "name_local" in about
    }
    for shown_in in _NAMED_IN:
        found |= {name: code for code, name in Locale(shown_in).languages.items()}
    return {name.casefold(): languages.code(code) for name, code in found.items()}


@cache
def _zones() -> dict[str, str]:
    """The zones by their cities, and by Windows' names for them."""
    with_country = get_global("zone_territories")
    found = {name.rpartition("/")[2]: name for name in with_country if "Etc/" not in name}
    found |= {name: str(own) for name, own in get_global("windows_zone_mapping").items()}
    known = {name.replace(" ", "_").lower(): zones.find(own) for name, own in found.items()}
    return {name: own for name, own in known.items() if own}
