"""Writes many ids as one short text, by compressing the gaps between them, or as SQL."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from itertools import accumulate, pairwise

from django.db.models.expressions import RawSQL


def pack(ids: Iterable[int]) -> str:
    gaps = (str(later - earlier) for earlier, later in pairwise([0, *sorted(set(ids))]))
    return urlsafe_b64encode(zlib.compress(" ".join(gaps).encode(), 3)).decode()


def unpack(packed: str) -> list[int]:
    """The ids in rising order."""
    return list(accumulate(map(int, zlib.decompress(urlsafe_b64decode(packed)).split())))


def as_sql(ids: Iterable[int]) -> RawSQL:
    """For an `in` lookup. A parameter for each of a batch would cost more than the query."""
    return RawSQL(",".join(f"{pk:d}" for pk in ids) or "NULL", ())
