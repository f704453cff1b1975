"""The kinds of message without files. Each class is all that Telecast knows of its kind.

Those with files are in `media` and `albums`, and `Message.kind` picks among them all.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.botapi.uploads import Upload
from broadcasts.composing import link_limits, markup, personalisation, questions
from broadcasts.composing.videos import Shape
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.phrases import gettext as _
from subscribers.phrases import gettext_lazy

if TYPE_CHECKING:
    from broadcasts.composing.message import Call, Keyboard, Message

Files = Sequence[str | Upload]  # a `file_id` or an upload for each of a message's files

PICTURE = ("item", "image")  # where in its data a message finds the picture


class MessageKind:
    length_limit: ClassVar[int] = limits.CAPTION_LENGTH
    most_formats: ClassVar[int | None] = limits.ENTITIES  # links among them
    has_files_in_text: ClassVar[bool] = False  # so each edit carries them all, and may change them
    takes_buttons: ClassVar[bool] = True
    can_be_split: ClassVar[bool] = True
    replaces_files: ClassVar[bool] = True  # in a correction
    why_uneditable: ClassVar[Label] = ""
    placeholder: ClassVar[Label] = ""  # what a preview shows in place of its text

    def __init__(self, message: Message) -> None:
        self.message = message
        # How many messages it makes in a chat. Each costs one of the bot's rate.
        self.size = 1
        options = {"disable_notification": message.silent, "protect_content": message.protected}
        self._options: Json = {name: True for name, wanted in options.items() if wanted}

    def check_contents(self, has_buttons: bool) -> None:
        """Refuses files and buttons that do not go with it."""

    def check_written(self, text: str) -> None:
        """Refuses one language's text, as staff wrote it."""

    def check_shortest(self, text: str) -> None:
        """Refuses one language's text, with the shortest values in its fields."""

    def check_filled(self, text: str) -> None:
        """Refuses one recipient's text."""

    def check_complete(self) -> None:
        """Refuses what may be lacking from a draft, but not from what is sent."""

    def check_size(self, text: str) -> None:
        """Refuses a filled-in text that is too long."""
        personalisation.check_length(text, self.length_limit)

    def check_link_room(self, text: str, uncounted: Iterable[str] = ()) -> None:
        """Refuses a filled-in text that is too long with the addresses of its links."""
        link_limits.check_length(text, uncounted)

    def opens(self, address: str) -> bool:
        """Whether its text can link there."""
        return link_limits.is_link(address)

    def with_files(self, text: str, data: Json | None) -> str:
        """A filled-in text, with any files that are sent within it."""
        return text

    def without_data_pictures(self, text: str, variant: str) -> str:
        """The text without the pictures that came with its data, such as a feed's."""
        return text

    def file_holders(self, sent: list[Json], text: str) -> list[Json]:
        """For each file that a request carried, the part of the response that describes it."""
        return sent

    def check_replaces(self, old: Message, is_out: bool) -> None:
        """Refuses if a correction cannot turn an editable message into this one."""

    def options_in(self, variant: str) -> list[str]:
        """What a preview lists under its text."""
        return []

    def explanation_in(self, variant: str) -> str:
        """What a preview shows under the options."""
        return ""

    def picture_in(self, data: Json | None) -> str:
        """The address of the picture that it shows above its text, if any."""
        return ""

    def picture_params(self, data: Json | None) -> Json:
        """A picture goes as a link's preview, so one that Telegram cannot fetch loses nothing."""
        if not (address := self.picture_in(data)):
            return {}
        options = {"url": address, "prefer_large_media": True, "show_above_text": True}
        return {"link_preview_options": options}

    def send_call(
        self,
        text: str,
        buttons: Keyboard,
        files: Files = (),
        shapes: Sequence[Shape] = (),
        variant: str = "",
    ) -> Call:
        method, params = self._send(text, files, shapes, variant)
        return method, self._options | params | (self._keyboard(buttons) if buttons else {})

    def edit_call(
        self,
        text: str,
        buttons: Keyboard,
        message_id: int,
        files: Files = (),
        shapes: Sequence[Shape] = (),
    ) -> Call:
        method, params = self._edit(text)
        return method, {"message_id": message_id} | params | self._keyboard(buttons)

    def file_edit_call(
        self, item: int, file: str | Upload, shape: Shape, text: str, buttons: Keyboard
    ) -> Call:
        raise Refusal(self.why_uneditable)

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        raise NotImplementedError

    def _edit(self, text: str) -> Call:
        raise Refusal(self.why_uneditable)

    def _keyboard(self, buttons: Keyboard) -> Json:
        return {"reply_markup": {"inline_keyboard": buttons}} if self.takes_buttons else {}


class Text(MessageKind):
    length_limit = limits.TEXT_LENGTH

    def picture_in(self, data: Json | None) -> str:
        if not self.message.item_picture:
            return ""
        item = (data or {}).get(PICTURE[0])
        address = item.get(PICTURE[1]) if isinstance(item, dict) else ""
        if isinstance(address, str) and address.lower().startswith(("http://", "https://")):
            return address if limits.is_link(address) else ""
        return ""

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        return "sendMessage", self._words(text)

    def _edit(self, text: str) -> Call:
        return "editMessageText", self._words(text)

    def _words(self, text: str) -> Json:
        words: Json = {"text": text, "parse_mode": "HTML"}
        if not self.message.link_preview:
            words["link_preview_options"] = {"is_disabled": True}
        return words


class Poll(MessageKind):
    length_limit = limits.POLL_QUESTION_LENGTH
    can_be_split = False
    why_uneditable = gettext_lazy("A poll cannot be corrected, only recalled.")

    def __init__(self, message: Message, poll: questions.Poll) -> None:
        super().__init__(message)
        self._poll = poll

    def check_written(self, text: str) -> None:
        if self.message.media or self.message.copy_of:
            raise Refusal(_("A poll cannot have files. Answer buttons can go under one."))
        self._require_question(text)
        if re.search("</[a-z]", text):
            raise Refusal(_("A poll's question cannot have formatting or linked text."))

    def check_filled(self, text: str) -> None:
        self._require_question(markup.plain_text(text))

    def check_replaces(self, old: Message, is_out: bool) -> None:
        raise Refusal(_("A correction cannot turn a message into a poll."))

    def options_in(self, variant: str) -> list[str]:
        return questions.labels_in(self._poll, variant)

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        return "sendPoll", {
            "question": markup.plain_text(text),
            "options": [{"text": label} for label in questions.labels_in(self._poll, variant)],
            "allows_multiple_answers": self._poll["multiple"],
            "is_anonymous": False,
        }

    def _require_question(self, text: str) -> None:
        if not text.strip():
            raise Refusal(_("A poll needs a question: write it as the message."))


class Copy(MessageKind):
    """A copy of a post that staff wrote in Telegram."""

    why_uneditable = gettext_lazy("A copy of a post cannot be corrected, only recalled.")
    placeholder = gettext_lazy("A post from Telegram")

    def __init__(self, message: Message, original: Json) -> None:
        super().__init__(message)
        self._source = {"from_chat_id": original["chat_id"], "message_id": original["message_id"]}

    def _send(self, text: str, files: Files, shapes: Sequence[Shape], variant: str) -> Call:
        return "copyMessage", self._source
