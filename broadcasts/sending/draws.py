"""Random numbers for subscribers, which both databases can work out."""

from django.db.models import BigIntegerField, F, Value
from django.db.models.expressions import Combinable

from broadcasts.composing import digests

_PRIME = 2**31 - 1  # so that a square fits in the database's 64 bits


def number(*seed: object) -> Combinable:
    """A hash of the seed and the subscriber. Draws with different seeds are independent.

    The square keeps ids that follow a pattern, such as every tenth, from all drawing alike.
    """
    bits = int(digests.digest(list(seed)), 16)
    factor, first, second = (1 + (bits >> shift) % (_PRIME - 1) for shift in (0, 64, 128))
    prime = Value(_PRIME, output_field=BigIntegerField())
    mixed = (F("pk") % prime * factor + first) % prime
    return (mixed * mixed + second) % prime
