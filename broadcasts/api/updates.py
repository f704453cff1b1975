from typing import Annotated

from ninja import Schema
from pydantic import BaseModel, ConfigDict, Field

from broadcasts.api.access import Request, find_bot
from broadcasts.api.errors import Problem
from broadcasts.api.fields import BotName, responses
from broadcasts.api.routing import Router
from broadcasts.bot import updates
from broadcasts.botapi.json_types import Json
from subscribers.models import Bot

router = Router("updates", tags=["Updates"])


class _TelegramObject(BaseModel):
    """Telegram adds fields all the time, so only those that Telecast cannot do without are checked.

    They catch a library's object that was turned into JSON in some other way than Telegram's.
    """

    model_config = ConfigDict(extra="allow")


class TelegramUser(_TelegramObject):
    id: Annotated[int, Field(strict=True, gt=-(2**53), lt=2**53)]


class TelegramChat(TelegramUser):
    type: str


class TelegramEvent(_TelegramObject):
    chat: TelegramChat
    date: int = Field(strict=True, ge=0, lt=2**37)


class TelegramTap(_TelegramObject):
    id: str
    user: TelegramUser = Field(alias="from")


class TelegramUpdate(_TelegramObject):
    update_id: int = Field(strict=True, ge=0, lt=2**63)
    message: TelegramEvent | None = None
    edited_message: TelegramEvent | None = None
    my_chat_member: TelegramEvent | None = None
    callback_query: TelegramTap | None = None

    model_config = ConfigDict(json_schema_extra={"examples": [{"update_id": 1}]})


class Relayed(Schema):
    is_new: bool = Field(description="False for a repeat, which does nothing more")


@router.post("/bots/{bot}/updates", response=responses(Relayed))
def relay_update(request: Request, bot: BotName, body: TelegramUpdate) -> Json:
    """One update as Telegram sent it, from the program that runs the bot.

    It is stored, and handled a moment later. Staff commands in it are ignored.
    """
    owner = find_bot(request, bot, "broadcasts.relay_update")
    if owner.updates != Bot.Updates.RELAY:
        raise Problem(409, "Set this bot's updates to “relay” first, on its page.", "bot")
    payload = body.model_dump(by_alias=True, exclude_none=True)
    return {"is_new": updates.store_relayed(owner, payload)}
