from functools import cache
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


@cache
def _by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def find(text: str) -> str | None:
    return _by_lower_case().get(text.strip().lower())


def choices() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(_by_lower_case().values())]


def validate(text: str) -> None:
    if find(text) != text:
        raise ValidationError(_("Enter a time zone such as Europe/Berlin."))
