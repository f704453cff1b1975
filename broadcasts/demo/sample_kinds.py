"""The demo's drafts with a quiz, a sticker, a video note and a voice note."""

from django.core.files.base import ContentFile

from broadcasts.composing import media
from broadcasts.models import Attachment, Button, Part
from broadcasts.monitoring import samples
from subscribers.models import Bot

_Kind = Attachment.Kind


def add(bot: Bot) -> None:
    quiz = bot.campaigns.create_with_text("Who wrote “Emma”?", name="Friday quiz")
    quiz.parts.update(explanation="Jane Austen published it in 1815.")
    for label in ("Charlotte Brontë", "Jane Austen", "George Eliot"):
        is_right = label == "Jane Austen"
        quiz.first_part.buttons.create(kind=Button.Kind.OPTION, label=label, correct=is_right)

    greeting = bot.campaigns.create_with_text("", name="A greeting from the shop")
    _attach(greeting.first_part, _Kind.STICKER, "smile.webp", samples.sticker())
    note = greeting.parts.create(position=1)
    _attach(note, _Kind.VIDEO_NOTE, "hello.mp4", samples.read("square.mp4"))
    voice = greeting.parts.create(position=2, text="Our bookseller reads the first page.")
    _attach(voice, _Kind.VOICE, "reading.ogg", samples.read("sample.ogg"))


def _attach(part: Part, kind: str, name: str, content: bytes) -> None:
    file = ContentFile(content, name)
    part.attachments.create(file=file, file_name=name, kind=kind, sha256=media.digest(file))
