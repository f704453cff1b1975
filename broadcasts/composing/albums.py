"""The album: the kind of message with several files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing.media import FILE_KINDS, WithFiles
from broadcasts.composing.message_kinds import Files
from broadcasts.composing.videos import Shape
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

if TYPE_CHECKING:
    from broadcasts.composing.message import Call, Message


class Album(WithFiles):
    takes_buttons = False

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.size = len(message.media)

    def check_contents(self, has_buttons: bool) -> None:
        if self.size > limits.ALBUM_ITEMS:
            raise Refusal(_("An album holds at most %d files.") % limits.ALBUM_ITEMS)
        self._check_mix([file["kind"] for file in self.message.media])
        if has_buttons:
            raise Refusal(
                _("Telegram shows no buttons under an album: remove them, or keep one file.")
            )
        super().check_contents(has_buttons)

    def check_replaces(self, old: Message, is_out: bool) -> None:
        if is_out:
            self._check_mix([old.media[0]["kind"], self.message.media[0]["kind"]])

    def _check_mix(self, kinds: list[str]) -> None:
        groups = {FILE_KINDS[kind].album_group for kind in kinds}
        if len(groups) > 1 or "" in groups:
            raise Refusal(_("An album holds photos and videos, or only audio, or only documents."))

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        params: Json = {}
        params["media"] = [
            self._input_media(item, file, shapes[item] if shapes else {}, text, params)
            for item, file in enumerate(files)
        ]
        return "sendMediaGroup", params
