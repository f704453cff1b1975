"""What a feed says, in the same shape for every format, before any of it is checked."""

from dataclasses import dataclass
from typing import NamedTuple


class Text(NamedTuple):
    value: str
    is_html: bool = False


@dataclass(frozen=True)
class Post:
    """Where a list has several values, the first usable one counts."""

    id: str
    titles: list[Text]
    texts: list[Text]
    links: list[str]
    images: list[str]
    dates: list[str]
    author: str
    categories: list[str]


@dataclass(frozen=True)
class Listing:
    title: Text
    link: str
    language: str
    posts: list[Post]
