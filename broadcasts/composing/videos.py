"""Telegram does not look inside a large video. Unless told its shape, it shows a square of 0:00."""

import io
import math

from pymediainfo import MediaInfo

from broadcasts.botapi.uploads import Upload

# What goes with a file: its width, height and duration as far as they are known, and its cover.
Shape = dict[str, int | str | Upload]


def shape_of(content: bytes) -> Shape:
    tracks = MediaInfo.parse(io.BytesIO(content)).video_tracks
    if not tracks or not (tracks[0].width and tracks[0].height):
        return {}
    video = tracks[0]
    width, height = int(video.width), int(video.height)
    # A phone stores an upright video on its side, with a note to turn it.
    if round(float(video.rotation or 0)) % 180 == 90:
        width, height = height, width
    shape: Shape = {"width": width, "height": height}
    if video.duration:
        shape["duration"] = math.ceil(float(video.duration) / 1000)
    return shape
