from contextlib import AbstractContextManager

from django.conf import settings
from django.utils import translation

PATTERN = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$"


def code(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def speaking(language: str) -> AbstractContextManager[None]:
    """Translate into a subscriber's language, or the nearest that Telecast has."""
    try:
        return translation.override(translation.get_supported_language_variant(language))
    except LookupError:
        return translation.override(settings.LANGUAGE_CODE)
