"""How a preview shows a message's files."""

from dataclasses import dataclass

from broadcasts.composing.media import FILE_KINDS
from broadcasts.composing.message import MediaFile
from broadcasts.models import Campaign
from broadcasts.runtime.admin_urls import address


@dataclass
class ShownFile:
    name: str
    kind: str
    icon: str
    address: str  # of the picture that stands for it, if it has one
    spoiler: bool


def of(file: MediaFile, campaign: Campaign) -> ShownFile:
    kind, picture = FILE_KINDS[file["kind"]], file.get("cover", file)
    # One that is not uploaded yet has no hash.
    is_shown = FILE_KINDS[picture["kind"]].is_shown(picture["name"]) and picture["key"][-1] != ":"
    place = address(campaign, "photo", key=picture["key"]) if is_shown else ""
    return ShownFile(file["name"], file["kind"], kind.icon, place, file.get("spoiler", False))
