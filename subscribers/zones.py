from functools import cache
from importlib.resources import files
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


@cache
def _by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def find(text: str) -> str | None:
    return _by_lower_case().get(text.strip().lower())


@cache
def _of_places() -> list[str]:
    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text(encoding="utf-8")
    names = [line.split("\t")[2] for line in table.splitlines() if not line.startswith("#")]
    return sorted(filter(find, names))


def choices() -> list[tuple[str, str]]:
    """Each country's zones, and no aliases such as W-SU. `find` still knows those."""
    return [(name, name) for name in ["UTC", *_of_places()]]


def validate(text: str) -> None:
    if find(text) != text:
        raise ValidationError(_("Enter a time zone such as Europe/Berlin."))
