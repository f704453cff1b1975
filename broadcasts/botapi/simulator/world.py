"""The simulator's memory: bots, their chats, and the record of what each chat received."""

import asyncio
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator.allowance import Allowance
from broadcasts.botapi.simulator.errors import ApiError

# The error for a chat in each state, and how an album's error names it.
REFUSALS = {
    "blocked": (403, "bot was blocked by the user", "USER_IS_BLOCKED"),
    "deactivated": (403, "user is deactivated", "INPUT_USER_DEACTIVATED"),
    "never_started": (403, "bot can't initiate conversation with a user", ""),
    "kicked": (403, "bot was kicked from the supergroup chat", ""),
    "not_found": (400, "chat not found", ""),
    "no_rights": (400, "not enough rights to send text messages to the chat", ""),
}


@dataclass(slots=True)
class Chat:
    id: int
    type: str = "private"
    state: str = "open"
    name: str = ""
    username: str = ""
    language: str = "en"
    is_forum: bool = False
    migrated_to: int = 0
    messages: list[Json] = field(default_factory=list)
    keyboard: list[list[Json]] = field(default_factory=list)  # in place of the letters
    _allowance: Allowance | None = None
    membership: str = "left"  # the bot's own
    rights: dict[str, bool] = field(default_factory=dict)  # the bot's, as in a `ChatMember`
    members: int = 2

    @property
    def may_post(self) -> bool:
        return self.state != "no_rights" and self.rights.get("can_post_messages", True)

    def spend(self, cost: int = 1, is_limited: bool = True) -> None:
        """One message a second to a person, and twenty a minute to a group."""
        if self.state == "throttled":
            raise ApiError.throttled(1)
        if not is_limited:
            return
        rate, burst_seconds = (1, 10) if self.type == "private" else (1 / 3, 57)
        self._allowance = self._allowance or Allowance(burst_seconds)
        if not self._allowance.take(cost, rate):
            raise ApiError.throttled(round(1 / rate))

    def as_json(self) -> Json:
        chat: Json = {"id": self.id, "type": self.type}
        chat["first_name" if self.type == "private" else "title"] = self.name or str(self.id)
        if self.username:
            chat["username"] = self.username
        return chat | ({"is_forum": True} if self.is_forum else {})

    def add(self, message: Json) -> Json:
        message |= {"chat_id": self.id, "message_id": len(self.messages) + 1, "at": time.time()}
        self.messages.append(message)
        return message

    def find(self, message_id: object) -> Json | None:
        found = [m for m in self.messages if str(m["message_id"]) == str(message_id)]
        return found[0] if found and not found[0].get("deleted") else None

    def refuse_if_closed(self, in_album: bool = False) -> None:
        if self.migrated_to:
            raise ApiError(
                400,
                "group chat was upgraded to a supergroup chat",
                migrate_to_chat_id=self.migrated_to,
            )
        if self.state in REFUSALS:
            status, description, code = REFUSALS[self.state]
            if in_album and code:
                raise ApiError(400, f'failed to send message #1 with the error message "{code}"')
            raise ApiError(status, description)
        if not self.may_post:
            raise ApiError(400, "need administrator rights in the channel chat")


@dataclass
class SimulatedBot:
    id: int
    latency: float
    limit: float
    directory: str
    is_local: bool
    paid_limit: float = 1000
    paid_eligible: bool = True
    open_limit: int = 1000
    open_requests: int = 0
    retry_after: int = 1
    revoked_tokens: list[str] = field(default_factory=list)
    webhook: str = ""
    webhook_secret: str = ""

    chats: dict[int, Chat] = field(default_factory=dict)
    files: dict[str, tuple[str, str, bytes]] = field(default_factory=dict)
    faults: list[Json] = field(default_factory=list)
    received: list[Json] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    updates: list[Json] = field(default_factory=list)
    last_update_id: int = field(default_factory=lambda: int(time.time()))
    update_arrived: asyncio.Event = field(default_factory=asyncio.Event)
    poller: object = None
    allowed_updates: list[str] = field(default_factory=list)
    uploads_by_size: dict[int, Allowance] = field(
        default_factory=lambda: defaultdict(lambda: Allowance(burst_seconds=5))
    )

    _all: Allowance = field(default_factory=Allowance)
    _free: Allowance = field(default_factory=Allowance)
    _held_until: float = 0
    token: str = ""
    webhook_error: Json = field(default_factory=dict)
    commands: dict[str, list[Json]] = field(default_factory=dict)  # by language
    taps: dict[str, Json] = field(default_factory=dict)  # by their query's id

    @property
    def user(self) -> Json:
        name = f"sample{self.id}_bot"
        return {"id": self.id, "is_bot": True, "first_name": "Sample bot", "username": name}

    def use_token(self, token: str) -> None:
        """Telegram keeps a webhook and the kinds of update per token, so a new one has neither."""
        if self.token and token != self.token:
            self.webhook, self.webhook_error, self.allowed_updates = "", {}, []
        self.token = token

    def chat(self, given: object) -> Chat:
        if str(given).removeprefix("-").isdecimal():
            chat_id = int(str(given))
            if chat_id not in self.chats:
                kind = (
                    "private" if chat_id > 0 else "group" if chat_id > -(10**12) else "supergroup"
                )
                self.chats[chat_id] = Chat(chat_id, kind)
            return self.chats[chat_id]
        for chat in self.chats.values():
            if f"@{chat.username}".lower() == str(given).lower() and chat.type != "private":
                return chat
        raise ApiError(400, "chat not found" if given else "chat_id is empty")

    def recipient(self, params: Json) -> Chat:
        """A chat that cannot be looked up is refused before the message is checked further."""
        chat = self.chat(params.get("chat_id"))
        if chat.state == "not_found":
            chat.refuse_if_closed()
        return chat

    def spend(self, cost: int, paid: bool) -> None:
        if paid and not self.paid_eligible:
            raise ApiError(400, "FLOODSKIP_NOT_ALLOWED")
        now = time.monotonic()
        if now < self._held_until:
            raise ApiError.throttled(int(self._held_until - now) + 1)
        within_free = paid or self._free.take(cost, self.limit)
        if not (within_free and self._all.take(cost, self.limit and self.paid_limit)):
            self._held_until = now + self.retry_after
            raise ApiError.throttled(self.retry_after)


@dataclass
class World:
    latency: float
    limit: float
    directory: str = ""  # with one, it acts as a self-hosted server
    is_local: bool = False
    bots: dict[int, SimulatedBot] = field(default_factory=dict)

    def bot(self, bot_id: int) -> SimulatedBot:
        if bot_id not in self.bots:
            self.bots[bot_id] = SimulatedBot(
                bot_id, self.latency, self.limit, self.directory, self.is_local
            )
        return self.bots[bot_id]
