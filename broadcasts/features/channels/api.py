"""A bot's groups and channels."""

from datetime import datetime

from ninja import Schema
from pydantic import Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.fields import BotName, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.reporting import channels
from subscribers.models import IS_CHAT, ChatType, Status, Subscriber

router = Router("channels", tags=["Subscribers"])


class RightsOut(Schema):
    status: str = Field(description="The bot's, as Telegram names it")
    can_post: bool
    can_edit: bool
    can_delete: bool
    can_pin: bool
    heard_at: datetime


class ChannelOut(Schema):
    chat_id: int
    title: str = Field(alias="first_name")
    username: str
    chat_type: ChatType
    status: Status = Field(description="Only an active one is sent anything")
    members: int | None = Field(description="Null until it has been counted")
    rights: RightsOut | None = Field(description="Null until Telegram has told them")

    @staticmethod
    def resolve_rights(chat: Subscriber) -> object:
        known = getattr(chat, "last_check", None)
        return known if known and known.heard_at else None


class ChannelsOut(Schema):
    items: list[ChannelOut]


@router.get("/bots/{bot}/channels", response=responses(ChannelsOut))
def list_channels(request: Request, bot: BotName) -> Json:
    """Every group and channel that the bot knows."""
    chats = find_bot(request, bot, "subscribers.view_subscriber").subscribers.filter(IS_CHAT)
    counted = chats.annotate(members=channels.members()).select_related("last_check")
    return {"items": list(counted.order_by("pk"))}
