"""A campaign's photos, videos and files."""

from typing import Annotated

from django.db import transaction
from ninja import File, Form, Schema, Status, UploadedFile
from pydantic import BeforeValidator, Field, WithJsonSchema

from broadcasts.api.access import Request, find_campaign
from broadcasts.api.errors import Problem, blaming
from broadcasts.api.fields import responses
from broadcasts.api.routing import Router
from broadcasts.composing import media, posts, versions
from broadcasts.composing.message import Place
from broadcasts.models import Attachment
from broadcasts.team import edits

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


@router.post(_PATH, response=responses(list[FileOut]))
def add_file(
    request: Request,
    campaign_id: int,
    file: File[UploadedFile],
    kind: Form[KindOrGuess] = None,
    arm: Form[Number] = 0,
    part: Form[Number] = 0,
) -> list[Attachment]:
    """Answers with all the message's files. One that it already has is not added again.

    `arm` and `part` count from 0, which is the campaign's first message.
    """
    campaign, name = find_campaign(request, campaign_id, _CHANGE), file.name or ""
    new = Attachment(file=file, file_name=name, sha256=media.digest(file))
    new.kind = kind or media.guess_kind(name)
    versions.prepare(campaign)
    with transaction.atomic():
        before = edits.begin(campaign)  # its lock makes two calls with one file take turns
        draft = posts.stored(campaign)
        if not (written := posts.by_place(draft).get(Place(arm, part))):
            raise Problem(422, "The campaign has no such part.", "part")
        present, new.part = written.attachments, written.part
        if any(attachment.sha256 == new.sha256 for attachment in present):
            return present
        with blaming("file"):
            media.check_file(file, new.kind)
            written.attachments = [*present, new]
            versions.compose_all(campaign, draft)
        new.position = present[-1].position if present else 0  # its id then puts it last
        new.save()
        edits.record(campaign, before, request.auth)
    return [*present, new]


@router.delete(_PATH, response=responses(None, 204))
@transaction.atomic
def remove_files(request: Request, campaign_id: int) -> Status[None]:
    campaign = find_campaign(request, campaign_id, _CHANGE)
    before = edits.begin(campaign)
    Attachment.objects.filter(part__campaign=campaign).delete()
    edits.record(campaign, before, request.auth)
    return Status(204, None)
