"""Who gets which of a message's languages. The main message's language is ""."""

from collections import Counter
from collections.abc import Collection

from django.db.models import QuerySet

from broadcasts.composing.message import variant_among
from subscribers import languages, segments
from subscribers.models import Subscriber


def of(
    variant: str, variants: Collection[str], recipients: QuerySet[Subscriber]
) -> QuerySet[Subscriber]:
    """The recipients who get `variant`, and none of the other `variants`."""
    readers = recipients.filter(segments.speaks(variant)) if variant else recipients
    for other in variants:
        if other and other != variant and (not variant or other.startswith(f"{variant}-")):
            readers = readers.exclude(segments.speaks(other))
    return readers


def counts(variants: Collection[str], recipients: QuerySet[Subscriber]) -> dict[str, Counter[str]]:
    """How many get each variant, by their own language without its region."""
    found: dict[str, Counter[str]] = {variant: Counter() for variant in variants}
    for language, count in languages.counts(recipients).items():
        found[variant_among(variants, language)][language.partition("-")[0]] += count
    return found
