from datetime import datetime

from ninja import Schema, Status
from pydantic import Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.fields import BotName, Input, Tags, responses
from broadcasts.api.people import ExternalId
from broadcasts.api.routing import Router
from broadcasts.api.subscriber_shapes import Attributes, as_stored
from broadcasts.campaigns import connect_links

router = Router("connect_links", tags=["Subscribers"])


class ConnectLinkIn(Input):
    external_id: ExternalId = Field(examples=["customer-17"])
    attributes: Attributes = {}
    tags: Tags = []
    hours: int = Field(connect_links.USUAL_HOURS, ge=1, le=connect_links.MOST_HOURS)


class ConnectLinkOut(Schema):
    url: str
    code: str
    expires_at: datetime
    qr_code: str = Field(description="A PNG as a `data:` address, for the `src` of an image")


@router.post("/bots/{bot}/connect-links", response=responses(ConnectLinkOut, 201))
def create_connect_link(
    request: Request, bot: BotName, body: ConnectLinkIn
) -> Status[connect_links.Made]:
    """The first chat to open it gets the external id. It voids that id's earlier links."""
    owner = find_bot(request, bot, connect_links.RIGHT)
    person = connect_links.Person(body.external_id, as_stored(body.attributes), body.tags)
    made = connect_links.make(owner, [person], body.hours, request.auth)
    return Status(201, made[body.external_id])
