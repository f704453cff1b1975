"""Languages are stored as lower-case codes such as `pt-br`, and shown to staff by name."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache

from babel import Locale, localedata
from babel.core import get_global
from django.conf import settings
from django.db.models import Count, QuerySet
from django.utils import translation

from subscribers import phrases
from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.phrases import gettext as _

PATTERN = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$"

# Besides the admin's languages. Their catalogues hold only what subscribers read.
BOT_ONLY = ("es", "pt", "de", "fr", "ar", "fa", "tr", "id", "uk")

# Offered beside the plain languages, because people's apps tell these apart.
_REGIONAL = ("en-gb", "en-us", "es-419", "pt-br", "pt-pt", "zh-hans", "zh-hant")
_NO_LANGUAGE = {"und", "mul", "zxx"}  # "unknown", "several" and "none"


def code(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def speaking(language: str) -> AbstractContextManager[None]:
    """Translate into a person's language, or the nearest that Telecast has."""
    if _base(language) in BOT_ONLY:
        return translation.override(_base(language))
    try:
        return translation.override(translation.get_supported_language_variant(language))
    except LookupError:
        return translation.override(settings.LANGUAGE_CODE)


def is_known(language: str) -> bool:
    """Whether it is a code that a person's app could give. `ger` is not: apps say `de`."""
    return bool(re.fullmatch(PATTERN, language)) and _base(language) in _names("en")


def check(language: str) -> None:
    if is_known(language):
        return
    if meant := get_global("language_aliases").get(_base(language)):
        words = _("“%(given)s” is not a language code that Telegram uses. Did you mean %(meant)s?")
        raise Refusal(words % {"given": language, "meant": code(meant)})
    raise Refusal(_("“%s” is not a language code, such as de or pt-br.") % language[:40])


@phrases.formatter(":language")
def name(language: str) -> str:
    """A language's name in the language of the page. An unknown code stands for itself."""
    names = _names(translation.get_language() or settings.LANGUAGE_CODE)
    if found := names.get(code(language)):
        return found
    base, _dash, region = code(language).partition("-")
    return f"{names[base]} ({region.upper()})" if base in names else language


def choices(also: Iterable[str] = ()) -> list[tuple[str, str]]:
    """Codes and names, by name: the languages in everyday use, and those in `also`."""
    codes = {*_everyday(), *filter(None, also)}
    return sorted(((each, name(each)) for each in codes), key=lambda choice: choice[1].casefold())


def counts(subscribers: QuerySet[Subscriber]) -> dict[str, int]:
    """How many of them have each code. Those with none are under ""."""
    return dict(subscribers.order_by().values_list("language").annotate(Count("pk")))


def _base(language: str) -> str:
    return code(language).partition("-")[0]


@cache
def _names(shown_in: str) -> dict[str, str]:
    named = {**Locale("en").languages, **Locale.parse(shown_in, sep="-").languages}
    return {code(key): words for key, words in named.items() if key not in _NO_LANGUAGE}


@cache
def _everyday() -> set[str]:
    # Babel also names dead and invented languages, but has no locale for most of those.
    plain = {each for each in localedata.locale_identifiers() if "_" not in each}
    return (plain & _names("en").keys()) | set(_REGIONAL)
