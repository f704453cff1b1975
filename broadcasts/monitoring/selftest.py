"""Tries each kind of request on one chat, and compares the responses with the expected ones."""

import asyncio
import io
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _
from PIL import Image

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.botapi.uploads import Upload
from broadcasts.composing import markup, questions, videos
from broadcasts.composing.media import FILE_KINDS
from broadcasts.composing.message import Call, Keyboard, MediaFile, Message
from broadcasts.monitoring import samples
from broadcasts.runtime import telegram_client
from broadcasts.sending import single_posts
from subscribers.models import Bot

# Between messages, by whether the chat is a group or channel. Those take twenty a minute.
PAUSE_SECONDS = {False: 1.1, True: 3.1}

_LONGEST_WAIT_SECONDS = 60
_TEXT = (
    "<b>Telecast self-test</b>: <i>italic</i>, <tg-spoiler>hidden</tg-spoiler>, <code>1 &lt; 2"
    '</code>, <a href="https://example.org/">a link</a> 🙂\n<blockquote>It is deleted in a minute.'
    "</blockquote>"
)
_EDITED = "Telecast self-test: <b>edited</b>"
_ARTICLE = (
    f'<h1>Telecast self-test</h1>{_TEXT}<img src="sample.jpeg"><ol><li>One</li><li>Two</li></ol>'
    "<table><tr><th>A</th><th>B</th></tr><tr><td>1</td><td>2</td></tr></table>"
    "<details><summary>Folded</summary>Unfolded</details>"
)
_BUTTONS: Keyboard = [
    [
        {"text": "A link", "url": "https://example.org/"},
        {"text": "An answer", "callback_data": "selftest"},
    ]
]


@dataclass(frozen=True)
class Finding:
    request: str
    problem: str = ""
    was_tried: bool = True


class SelfTest:
    """The requests are built by `Message`, as a run's are."""

    def __init__(self, bot: Bot, chat_id: int, report: Callable[[Finding], None]) -> None:
        self._bot, self._token, self._chat_id, self._report = bot, bot.token, chat_id, report
        self._sent_ids: list[int] = []

    def run(self) -> None:
        try:
            chat = self._try("getMe", ("getMe", {})) and self._try("getChat", ("getChat", {}))
            self._try("getWebhookInfo", ("getWebhookInfo", {}))
            if not (chat and self._try_text()):
                self._skip(_("all the others"))
                return
            if self._chat_id < 0:
                self._try_membership()
            self._try_photo()
            self._try_other_files()
            self._try_notes()
            self._try_effects()
            self._try_poll(is_channel=chat[0].get("type") == "channel")
            self._try_article()
            self._try_refusals()
        finally:  # also after Ctrl-C
            self._delete()

    def _try_text(self) -> bool:
        message = _message()
        call = message.kind.send_call(_TEXT, _BUTTONS)
        if not (sent := self._send("sendMessage", call, text=markup.plain_text(_TEXT))):
            return False
        message_id = sent[0]["message_id"]
        edit = message.kind.edit_call(_EDITED, _BUTTONS, message_id)
        self._try("editMessageText", edit, text=markup.plain_text(_EDITED))
        self._expect(_("editMessageText, with no change"), edit, Verdict.NOT_MODIFIED)
        pin = {"message_id": message_id, "disable_notification": True}
        self._try("pinChatMessage", ("pinChatMessage", pin))
        copy = Message({}, copy_of={"chat_id": self._chat_id, "message_id": message_id})
        self._send("copyMessage", copy.kind.send_call("", []))
        return True

    def _try_membership(self) -> None:
        member = ("getChatMember", {"user_id": self._bot.telegram_id})
        self._try("getChatMember", member, status=None)
        count = self._call(("getChatMemberCount", {}))
        problem = "" if isinstance(count.result, int) else _("The answer is not a number.")
        self._report(Finding("getChatMemberCount", _difference(count) or problem))

    def _try_photo(self) -> None:
        message = _message("photo")
        call = message.kind.send_call(_TEXT, _BUTTONS, [_picture("JPEG")])
        if not (sent := self._send("sendPhoto", call, photo=None)):
            self._skip("file_id, editMessageCaption, editMessageMedia, getFile")
            return
        message_id, file_id = sent[0]["message_id"], sent[0]["photo"][-1]["file_id"]
        self._send(
            _("sendPhoto, by file_id"), message.kind.send_call("", [], [file_id]), photo=None
        )
        edit = message.kind.edit_call(_EDITED, _BUTTONS, message_id)
        self._try("editMessageCaption", edit, caption=markup.plain_text(_EDITED))
        media = {"type": "photo", "media": "attach://file0"}
        params = {"message_id": message_id, "media": media, "file0": _picture("PNG")}
        self._try("editMessageMedia", ("editMessageMedia", params), photo=None)
        self._report(Finding("getFile", _difference(asyncio.run(self._download(file_id)))))

    def _try_other_files(self) -> None:
        video = Upload("sample.mp4", samples.read("sample.mp4"))
        shape = videos.shape_of(video.content)
        uploads = {
            "video": video,
            "animation": _picture("GIF"),
            "audio": Upload("sample.mp3", samples.read("sample.mp3")),
            "document": Upload("sample.txt", b"Telecast self-test\n"),
        }
        for kind, upload in uploads.items():
            shapes = [shape] if kind == "video" else []
            call = _message(kind).kind.send_call("", [], [upload], shapes)
            self._send(call[0], call, **{kind: None})
        album = _message("photo", "video")
        self._send(
            "sendMediaGroup",
            album.kind.send_call(_TEXT, [], [_picture("JPEG"), video], [{}, shape]),
        )

    def _try_notes(self) -> None:
        uploads = {
            "voice": Upload("sample.ogg", samples.read("sample.ogg")),
            "video_note": Upload("square.mp4", samples.read("square.mp4")),
            "sticker": Upload("sample.webp", samples.sticker()),
        }
        for kind, upload in uploads.items():
            message, shape = _message(kind), FILE_KINDS[kind].shape_of(upload.content)
            call = message.kind.send_call("", [], [upload], [shape])
            if sent := self._send(call[0], call, **{kind: None}):
                edit = message.kind.edit_call("", _BUTTONS, sent[0]["message_id"])
                self._try(f"{edit[0]} ({kind})", edit)

    def _try_effects(self) -> None:
        video = Upload("sample.mp4", samples.read("sample.mp4"))
        message = replace(_message("video"), caption_above=True)
        message.media[0]["spoiler"] = True
        shape = videos.shape_of(video.content) | {"cover": _picture("JPEG")}
        call = message.kind.send_call(_EDITED, [], [video], [shape])
        name = _("sendVideo, with a spoiler, a cover and the caption above")
        if sent := self._send(name, call, video=None):
            problem = _("The answer does not have the expected “%s”.") % "cover"
            self._report(Finding("cover", "" if sent[0]["video"].get("cover") else problem))

    def _try_poll(self, is_channel: bool) -> None:
        yes, no = (questions.Option(label=each, value=each, tag="") for each in ("Yes", "No"))
        poll = questions.Poll(options=[yes, no], translations={}, multiple=False)
        quiz = poll | {"options": [yes | {"correct": True}, no], "explanations": {"": "It is."}}
        for name, asked in (("sendPoll", poll), (_("sendPoll, as a quiz"), quiz)):
            method, params = Message({}, poll=asked).kind.send_call("Telecast self-test", [])
            self._send(name, (method, params | {"is_anonymous": is_channel}), poll=None)

    def _try_article(self) -> None:
        file = MediaFile(kind="photo", key="", path="", name="sample.jpeg")
        kind, name = Message({}, [file], silent=True, article=True).kind, "sendRichMessage"
        call = kind.send_call(_ARTICLE, _BUTTONS, [_picture("JPEG")])
        edited = _("editMessageText, of an article")
        if not (sent := self._send(name, call, rich_message=None)):
            self._skip(edited)
        elif not (sizes := kind.file_holders(sent, _ARTICLE)[0].get("photo")):
            self._report(
                Finding(edited, _("The answer does not have the expected “%s”.") % "photo")
            )
        else:
            text, files = f"{_ARTICLE}\n{_EDITED}", [sizes[-1]["file_id"]]
            edit = kind.edit_call(text, _BUTTONS, sent[0]["message_id"], files)
            self._try(edited, edit, rich_message=None)

    def _try_refusals(self) -> None:
        """Telecast acts on the wording of a refusal, so that must agree too."""
        bad_text = _message().kind.send_call("<b>Telecast self-test", [])
        self._expect(_("sendMessage, with bad HTML"), bad_text, Verdict.CONTENT_REJECTED)
        bad_file = _message("photo").kind.send_call("", [], ["AAAA"])
        self._expect(_("sendPhoto, with a bad file_id"), bad_file, Verdict.FILE_REFUSED)

    def _delete(self) -> None:
        if not self._sent_ids:
            return
        calls = [("deleteMessage", {"message_id": each}) for each in self._sent_ids]
        problems = [_difference(self._call(call)) for call in calls]
        self._report(Finding("deleteMessage", next(filter(None, problems), "")))
        if not problems[0]:
            self._expect(_("deleteMessage, a second time"), calls[0], Verdict.MESSAGE_GONE)

    def _send(self, name: str, call: Call, **expected: str | None) -> list[Json]:
        return self._try(name, call, message_id=None, **expected)

    def _try(self, name: str, call: Call, **expected: str | None) -> list[Json]:
        """The response's messages, if it agrees. A field given as None need only be there."""
        outcome = self._call(call)
        results = outcome.objects
        problem = _difference(outcome)
        for field, value in expected.items():
            found = results[0].get(field) if results else None
            if not problem and (not found or value not in (None, found)):
                problem = _("The answer does not have the expected “%s”.") % field
        self._report(Finding(name, problem))
        return [] if problem else results

    def _expect(self, name: str, call: Call, verdict: Verdict) -> None:
        self._report(Finding(name, _difference(self._call(call), verdict)))

    def _skip(self, name: str) -> None:
        self._report(Finding(name, was_tried=False))

    def _call(self, call: Call) -> Outcome:
        method, params = call
        makes_message = method.startswith(("send", "copy"))
        if makes_message or method.startswith(("edit", "pin")):
            time.sleep(PAUSE_SECONDS[self._chat_id < 0])
            time.sleep(single_posts.reserve(self._bot, 1))
        if method not in ("getMe", "getWebhookInfo"):
            params = params | {"chat_id": self._chat_id}
        outcome = telegram_client.call_once(self._token, method, params)
        if outcome.verdict is Verdict.THROTTLED and outcome.retry_after <= _LONGEST_WAIT_SECONDS:
            time.sleep(outcome.retry_after)
            outcome = telegram_client.call_once(self._token, method, params)
        if makes_message:
            self._sent_ids += filter(None, (each.get("message_id") for each in outcome.objects))
        return outcome

    async def _download(self, file_id: str) -> Outcome:
        async with telegram_client.client() as client:
            return await client.download(self._token, file_id, most_bytes=2**20)


def _difference(outcome: Outcome, expected: Verdict = Verdict.ACCEPTED) -> str:
    if outcome.verdict is expected:
        return ""
    verdicts = {"expected": expected, "got": outcome.verdict}
    difference = _("Expected %(expected)s, but got %(got)s.") % verdicts
    return f"{difference} {outcome.description}".strip()


def _message(*kinds: str) -> Message:
    media = [MediaFile(kind=kind, key="", path="", name="") for kind in kinds]
    return Message({}, media, silent=True, link_preview=False)


def _picture(file_format: str) -> Upload:
    frames = [Image.new("RGB", (320, 180), colour) for colour in ("steelblue", "teal")]
    content = io.BytesIO()
    if file_format == "GIF":
        frames[0].save(
            content, "GIF", save_all=True, append_images=frames[1:], duration=500, loop=0
        )
    else:
        frames[file_format == "PNG"].save(content, file_format)
    return Upload(f"sample.{file_format.lower()}", content.getvalue())
