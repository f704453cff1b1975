"""Writes any number of ids as one short text, by compressing the gaps between them."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from itertools import accumulate, pairwise


def pack(ids: Iterable[int]) -> str:
    gaps = (str(later - earlier) for earlier, later in pairwise([0, *sorted(set(ids))]))
    return urlsafe_b64encode(zlib.compress(" ".join(gaps).encode(), 3)).decode()


def unpack(packed: str) -> list[int]:
    """The ids in rising order."""
    return list(accumulate(map(int, zlib.decompress(urlsafe_b64decode(packed)).split())))
