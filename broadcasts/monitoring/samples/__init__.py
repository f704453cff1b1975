"""Small files of each kind, for the self-test and the demo."""

import io
from pathlib import Path

from PIL import Image, ImageDraw

from broadcasts.botapi import limits


def read(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()


def sticker() -> bytes:
    picture, file = Image.new("RGBA", (limits.STICKER_SIDE,) * 2), io.BytesIO()
    pen = ImageDraw.Draw(picture)
    pen.ellipse((16, 16, 496, 496), "#fbbf24")
    for left in (150, 312):
        pen.ellipse((left, 160, left + 50, 230), "#0c4a6e")
    pen.arc((126, 160, 386, 400), 20, 160, "#0c4a6e", width=24)
    picture.save(file, "WEBP", method=0)
    return file.getvalue()
