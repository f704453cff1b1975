from contextlib import AbstractContextManager

from django.conf import settings
from django.utils import translation


def code(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def speaking(language: str) -> AbstractContextManager[None]:
    """Translate into a subscriber's language, or the nearest that Telecast has."""
    try:
        return translation.override(translation.get_supported_language_variant(language))
    except LookupError:
        return translation.override(settings.LANGUAGE_CODE)
