"""What became of a request, judged from the status and body of its response."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.tokens import redact


class Verdict(StrEnum):
    ACCEPTED = auto()
    THROTTLED = auto()
    NEVER_LEFT = auto()
    UNKNOWN = auto()
    BLOCKED = auto()
    KICKED = auto()
    DEACTIVATED = auto()
    CHAT_NOT_FOUND = auto()
    NEVER_STARTED = auto()
    NO_RIGHTS = auto()
    NO_VOICE = auto()
    MIGRATED = auto()
    FILE_REFUSED = auto()
    CONTENT_REJECTED = auto()
    TOO_LARGE = auto()
    TOKEN_REVOKED = auto()
    NOT_ELIGIBLE = auto()
    CONFLICT = auto()
    NOT_MODIFIED = auto()
    MESSAGE_GONE = auto()
    MESSAGE_FIXED = auto()
    REFUSED = auto()
    CANNOT_SEND = auto()


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    description: str = ""
    result: Any = None
    retry_after: float = 0
    new_chat_id: int = 0

    @property
    def accepted(self) -> bool:
        return self.verdict is Verdict.ACCEPTED

    @property
    def objects(self) -> list[Json]:
        """The result as a list, which for an album it is already."""
        results = self.result if isinstance(self.result, list) else [self.result]
        return [result for result in results if isinstance(result, dict)]


# Searched anywhere in the description, because an album wraps the real error in its own,
# and then gives the backend's upper-case name for it.
_DESCRIPTIONS = {
    # First, because these quote the message, which may contain any of the phrases below.
    Verdict.CONTENT_REJECTED: (
        r"can't parse|button|reply.markup|text is empty|must be non-empty|too.long"
        r"|failed to get http url|wrong type of the web page|too many messages"
        r"|photo_invalid|image_process_failed|message to copy not found|can't be copied"
        r"|file must be non-empty|is too big|entit(y|ies)_|can't be mixed"
        r"|wrong http url|can't use the media|group send failed|unsupported extension"
        r"|protected content|photo_save_file_invalid|document_invalid|poll (question|data)"
        r"|wrong video note|wrong quiz|quiz_|must be the same for all"
    ),
    Verdict.BLOCKED: r"blocked by the user|user_is_blocked",
    Verdict.KICKED: r"bot was kicked|bot is not a member|channel_private",
    Verdict.DEACTIVATED: r"user is deactivated|user_de(activa|le)ted|chat was deleted",
    Verdict.CHAT_NOT_FOUND: r"chat not found|peer_id_invalid|send messages to (the )?bot|_is_bot",
    Verdict.NEVER_STARTED: r"can't initiate conversation",
    Verdict.NO_RIGHTS: (
        r"not enough rights|need administrator rights|no write access|thread not found"
        r"|topic_closed|chat_(write|send_\w+)_forbidden|polls can't be sent to channel"
    ),
    Verdict.NO_VOICE: r"voice_messages_forbidden|restricted receiving of (voice|video)",
    Verdict.FILE_REFUSED: r"(wrong|invalid) (remote )?file identifier|file_reference_|file of type",
    Verdict.NOT_ELIGIBLE: r"floodskip_not_allowed",
    Verdict.MESSAGE_GONE: r"message (to (edit|delete) )?not found|message_id_invalid",
    Verdict.MESSAGE_FIXED: r"message can't be (edited|deleted)|no \w+ in the message",
    Verdict.CANNOT_SEND: r"logged out|frozen_method_invalid|^not found$|method not found",
}
_WRAPPED_THROTTLE = re.compile(r'"too many requests: retry after (\d+)"', re.IGNORECASE)
_UNSTATED_WAIT_SECONDS = 5
# When its backend times out, Telegram's server tries again after 1, 2 and 4 s, and then makes up
# a 429 with this wait. Any of those tries may have delivered the message.
_MADE_UP_WAIT_SECONDS = 8
_MADE_UP_AFTER_SECONDS = 6


def classify(status: int, body: bytes, seconds: float = 0) -> Outcome:
    """`seconds` is how long the response took."""
    response = _telegram_json(body)
    if status == 200 and response and response["ok"] and "result" in response:
        return Outcome(Verdict.ACCEPTED, result=response["result"])

    stated = str(response.get("description", "")) if response else ""
    description = redact(stated).replace("\0", "")[:300] or f"HTTP {status}"
    if status == 413:
        return Outcome(Verdict.TOO_LARGE, description)
    if not 300 <= status < 500:
        return Outcome(Verdict.UNKNOWN, description)
    if response is None:
        return Outcome(Verdict.NEVER_LEFT, f"{description} from something that is not Telegram")

    parameters = response.get("parameters") or {}
    wrapped = _WRAPPED_THROTTLE.search(description)
    if status == 429 or wrapped:
        in_words = re.search(r"retry after (\d+)", description)
        wait = parameters.get("retry_after") or (in_words and int(in_words[1]))
        if wait == _MADE_UP_WAIT_SECONDS and seconds >= _MADE_UP_AFTER_SECONDS:
            return Outcome(Verdict.UNKNOWN, description, retry_after=wait)
        return Outcome(Verdict.THROTTLED, description, retry_after=wait or _UNSTATED_WAIT_SECONDS)
    if new_chat_id := parameters.get("migrate_to_chat_id"):
        return Outcome(Verdict.MIGRATED, description, new_chat_id=new_chat_id)
    return Outcome(_refusal(status, description.lower()), description)


def _refusal(status: int, description: str) -> Verdict:
    if status == 401:
        return Verdict.TOKEN_REVOKED
    if status == 421:
        return Verdict.CANNOT_SEND
    if status == 409:
        return Verdict.CONFLICT
    if description.startswith("bad request: message is not modified"):
        return Verdict.NOT_MODIFIED
    for verdict, pattern in _DESCRIPTIONS.items():
        if re.search(pattern, description):
            return verdict
    return Verdict.REFUSED


def _telegram_json(body: bytes) -> Json | None:
    try:
        response = json.loads(body)
    except ValueError:
        return None
    return response if isinstance(response, dict) and isinstance(response.get("ok"), bool) else None
