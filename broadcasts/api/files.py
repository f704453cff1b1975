"""A campaign's photos, videos and files."""

from typing import Annotated

from django.db import transaction
from django.utils.translation import gettext as _
from ninja import File, Form, Schema, Status, UploadedFile
from pydantic import BeforeValidator, Field, WithJsonSchema

from broadcasts.api.access import Request, find_campaign
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import responses
from broadcasts.api.routing import Router
from broadcasts.composing import draft_messages, media, posts, versions
from broadcasts.composing.message import Place
from broadcasts.models import Attachment, Part, Translation
from broadcasts.team import edits
from subscribers.errors import Refusal

router = Router("files", tags=["Campaigns"])
_CHANGE = "broadcasts.change_campaign"
_PATH = "/campaigns/{campaign_id}/files"

# The API's page always sends this field, so it has an empty choice, which comes first.
KindOrGuess = Annotated[
    Attachment.Kind | None,
    Field(default=None),
    BeforeValidator(lambda given: given or None),
    WithJsonSchema({"type": "string", "enum": ["", *Attachment.Kind.values]}),
]
Number = Annotated[int, Field(default=0, ge=0, le=9)]


class FileOut(Schema):
    file_name: str
    kind: Attachment.Kind
    sha256: str
    spoiler: bool
    cover: str | None = Field(description="The hash of a video's cover")

    @staticmethod
    def resolve_cover(row: Attachment) -> str | None:
        return row.cover_sha256 or None


@router.post(_PATH, response=responses(list[FileOut]))
def add_file(
    request: Request,
    campaign_id: int,
    file: File[UploadedFile],
    kind: Form[KindOrGuess] = None,
    arm: Form[Number] = 0,
    part: Form[Number] = 0,
    spoiler: Form[bool] = False,
    cover: File[UploadedFile] = None,  # type: ignore[assignment]
    clear_text: Form[bool] = False,
) -> list[Attachment]:
    """Answers with all the message's files. One that it already has is not added again.

    `arm` and `part` count from 0, which is the campaign's first message. Without a `kind`,
    it is guessed from the file. A video note or a sticker cannot have text, which `clear_text`
    takes out of the message.
    """
    campaign, name = find_campaign(request, campaign_id, _CHANGE), file.name or ""
    new = Attachment(file=file, file_name=name, sha256=media.digest(file))
    if cover:
        with blaming("cover"):
            media.check_cover(cover, file)
    versions.prepare(campaign)
    with transaction.atomic():
        before = edits.begin(campaign)  # its lock makes two calls with one file take turns
        draft = posts.stored(campaign)
        if not (written := posts.by_place(draft).get(Place(arm, part))):
            raise Problem(422, "The campaign has no such part.", "part")
        present, new.part = written.attachments, written.part
        if clear_text:
            _clear_text(written)
        new.kind = kind or _guess(written, file, has_effects=bool(spoiler or cover))
        new.position = present[-1].position if present else 0  # its id then puts it last
        row = next((each for each in present if each.sha256 == new.sha256), new)
        if row is not new and not (spoiler or cover or clear_text):
            return present
        row.spoiler |= spoiler
        if cover:
            row.cover, row.cover_sha256 = cover, media.digest(cover)
        with blaming("file"):
            if row is new:
                media.check_file(file, new.kind)
                _make_room_beside(present)
                present.append(new)
            if written.part.text and not media.FILE_KINDS[row.kind].length_limit:
                raise Refusal(_("This kind cannot have text: send clear_text=true to remove it."))
            draft_messages.compose_all(campaign, draft)
        row.save()
        edits.record(campaign, before, request.auth)
    return present


def _guess(written: posts.Written, file: UploadedFile, has_effects: bool) -> str:
    """Never a kind that the message could not have, since a program cannot be asked."""
    by_name = media.guess_kind(name := file.name or "")
    if written.attachments or written.part.article or has_effects:
        return by_name
    has_text = bool(written.part.text) or any(row.text for row in written.translations)
    kind = media.guess_from_content(file, name, has_text)
    return by_name if has_text and not media.FILE_KINDS[kind].length_limit else kind


def _make_room_beside(present: list[Attachment]) -> None:
    """A recording that was taken for a voice note may turn out to be the first file of an album."""
    for row in present:
        if row.kind == Attachment.Kind.VOICE:
            row.kind = media.guess_kind(row.file_name)
            row.save(update_fields=["kind"])


def _clear_text(written: posts.Written) -> None:
    """The translations stay, because they may have buttons."""
    rows: list[Part | Translation] = [written.part, *written.translations]
    for row in rows:
        row.text = ""
        row.save(update_fields=["text"])


@router.delete(_PATH, response=responses(None, 204))
@transaction.atomic
def remove_files(request: Request, campaign_id: int) -> Status[None]:
    campaign = find_campaign(request, campaign_id, _CHANGE)
    before = edits.begin(campaign)
    Attachment.objects.filter(part__campaign=campaign).delete()
    edits.record(campaign, before, request.auth)
    return Status(204, None)
