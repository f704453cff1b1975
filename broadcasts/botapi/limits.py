"""Telegram's limits on rate and content."""

import re
from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

FREE_RATE = 30
PAID_RATE = 1000
STARS_PER_MESSAGE = Decimal("0.1")
OPEN_REQUESTS = 900  # Telegram returns 429 at about 1,000

TEXT_LENGTH = 4096
CAPTION_LENGTH = 1024
RAW_TEXT_BYTES = 32768
ENTITIES = 100
TEXT_AND_ADDRESSES = 9500  # characters, by public reports
LAST_TIME = 2**31 - 1  # in a tg-time, as seconds since 1970
LAST_EMOJI_ID = 2**63 - 1

BUTTONS_PER_ROW = 8
BUTTONS = 100
CALLBACK_DATA_BYTES = 64
POLL_QUESTION_LENGTH = 300
POLL_OPTION_LENGTH = 100
POLL_OPTIONS = 12
EXPLANATION_LENGTH = 200
COPY_TEXT_LENGTH = 256

PHOTO_BYTES = 10 * 1024 * 1024
FILE_BYTES = 50 * 1024 * 1024
DOWNLOAD_BYTES = 20 * 1024 * 1024
PHOTO_WIDTH_PLUS_HEIGHT = 10_000
PHOTO_RATIO = 20
ALBUM_ITEMS = 10
REQUEST_BYTES = 50_000_000  # of all its files, to be safe: the limit may hold for a whole request
VIDEO_NOTE_SIDE = 640
VIDEO_NOTE_SECONDS = 60
STICKER_SIDE = 512
STICKER_SECONDS = 3
TGS_BYTES = 64 * 1024

ARTICLE_LENGTH = 32768
ARTICLE_BLOCKS = 500  # with list items and table rows
ARTICLE_LEVELS = 16
ARTICLE_FILES = 50
ARTICLE_COLUMNS = 20

RECALL_WINDOW = timedelta(hours=48)


def is_link(address: str) -> bool:
    """Would Telegram open this address? A missing scheme means http."""
    if not address or re.search(r"\s", address):
        return False
    has_scheme = re.match(r"[A-Za-z][A-Za-z0-9+-]*:(?!\d)", address)
    try:
        parts = urlsplit(address if has_scheme else f"http://{address}")
        if parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.scheme == "tg":
        return bool(re.fullmatch(r"[A-Za-z0-9_-]+", parts.netloc))
    user, _at, place = parts.netloc.rpartition("@")
    is_bad_user = re.search(r'["<>@\[\\\]^`{|}]|%(?![0-9A-Fa-f]{2})', user)
    if is_bad_user and not place.startswith("["):  # TDLib looks no further at an IPv6 host
        return False
    is_place = re.fullmatch(r"(\[[0-9a-f:.]+\]|[\w-]+(\.[\w-]+)+\.?)(:\d+)?", place.lower())
    return parts.scheme in ("http", "https") and bool(is_place)


def is_article_link(address: str) -> bool:
    """An article can also link to an e-mail address, a phone number or a place in itself."""
    return bool(re.fullmatch(r"(mailto:|tel:|#)[^\s{}]+", address, re.IGNORECASE))
