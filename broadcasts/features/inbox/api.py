"""What people have written to a bot."""

from datetime import datetime

from django.core.files.storage import default_storage
from django.http import FileResponse
from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find, find_bot
from broadcasts.api.errors import Problem
from broadcasts.api.fields import BotName, responses
from broadcasts.api.people import PersonCursor
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.inbox import message_store
from broadcasts.features.inbox.staff_replies import VIEW
from broadcasts.models import Incoming

router = Router("incoming", tags=["Inbox"])


class IncomingFile(Schema):
    name: str
    state: Incoming.FileState


class IncomingOut(Schema):
    id: int
    chat_id: int
    external_id: str | None
    message_id: int | None = Field(description="Telegram's, within the chat")
    kind: Incoming.Kind
    text: str = Field(description="Or the caption, after any edits")
    file: IncomingFile | None
    run_id: int | None = Field(description="The run that it answers")
    at: datetime
    edited_at: datetime | None


class IncomingPage(Schema):
    items: list[IncomingOut]
    next: int | None


class IncomingCursor(PersonCursor):
    pass


@router.get("/bots/{bot}/incoming", response=responses(IncomingPage))
def list_incoming(request: Request, bot: BotName, cursor: Query[IncomingCursor]) -> Json:
    """The messages of private chats, as the inbox keeps them."""
    owner = find_bot(request, bot, VIEW)
    rows = Incoming.objects.filter(bot=owner).select_related("conversation__subscriber")
    if (people := cursor.people(owner)) is not None:
        rows = rows.filter(conversation__subscriber__in=people)
    page = cursor.page(rows)
    items = [
        message_store.described(row) | {"external_id": row.conversation.subscriber.external_id}
        for row in page["items"]
    ]
    return page | {"items": items}


@router.get("/incoming/{incoming_id}/file", response=responses(None))
def get_incoming_file(request: Request, incoming_id: int) -> FileResponse:
    """The file's content, once its state is `stored`."""
    theirs = Incoming.objects.filter(bot__in=request.auth.bots())
    row = find(theirs, "incoming_id", pk=incoming_id)
    request.auth.require(VIEW, row.bot)
    if not (row.has_file and default_storage.exists(row.file_path)):
        raise Problem(404, "This message has no stored file.", "incoming_id")
    return FileResponse(
        default_storage.open(row.file_path),
        as_attachment=True,
        filename=row.file_name,
        content_type="application/octet-stream",
    )
