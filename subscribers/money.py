"""The values of events, in the currency of their bot."""

from decimal import Decimal

from babel import numbers
from django.core.exceptions import ValidationError
from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _

STARS = "XTR"  # Telegram's own, which no standard lists


def validate_currency(code: str) -> None:
    if code != STARS and not numbers.is_currency(code):
        raise ValidationError(_("Enter a currency's code of three letters, such as EUR or USD."))


def in_words(amount: Decimal | float, currency: str) -> str:
    """With the currency's code, since many currencies share a sign."""
    places = numbers.get_currency_precision(currency) if currency else 2
    return f"{floatformat(amount, f'-{places}g')}\N{NO-BREAK SPACE}{currency}".rstrip()
