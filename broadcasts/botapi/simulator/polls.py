"""Telegram's checks on a poll, and what a vote in one tells the bot."""

import secrets
from collections import Counter

from broadcasts.botapi.json_types import Json
from broadcasts.botapi.simulator.content import structured
from broadcasts.botapi.simulator.errors import ApiError
from broadcasts.botapi.simulator.world import Chat


def made(params: Json, chat: Chat) -> Json:
    """Each sending is a poll of its own."""
    question = str(params.get("question", "")).strip()
    options = [option["text"].strip() for option in structured(params.get("options")) or []]
    is_anonymous = structured(params.get("is_anonymous", True))
    if not 0 < len(question) <= 300:
        raise ApiError(400, "poll question length must be from 1 to 300")
    if not 0 < len(options) <= 12 or not all(0 < len(option) <= 100 for option in options):
        raise ApiError(400, "poll must have from 1 to 12 options of at most 100 characters")
    if chat.type == "channel" and not is_anonymous:
        raise ApiError(400, "non-anonymous polls can't be sent to channel chats")
    poll = {
        "id": str(secrets.randbits(62)),
        "question": question,
        "options": [{"text": option, "voter_count": 0} for option in options],
        "total_voter_count": 0,
        "is_closed": False,
        "is_anonymous": is_anonymous,
        "type": "regular",
        "allows_multiple_answers": structured(params.get("allows_multiple_answers", False)),
    }
    return poll | _quiz(params, len(options)) if params.get("type") == "quiz" else poll


def _quiz(params: Json, options: int) -> Json:
    right, explanation = structured(params.get("correct_option_ids")), params.get("explanation", "")
    if not right or right != sorted(set(right) & set(range(options))):
        raise ApiError(400, "wrong quiz correct_option_ids specified")
    if len(explanation) > 200 or explanation.count("\n") > 2:
        raise ApiError(400, "quiz explanation is too long")
    return {"type": "quiz", "correct_option_ids": right, "explanation": explanation}


def vote(message: Json, person: Json, option_ids: list[int]) -> list[Json]:
    """The updates that follow. No options retract the vote."""
    votes = message.setdefault("votes", {})
    if message["poll"]["type"] == "quiz":  # whose first answer stands
        option_ids = votes.get(str(person["id"])) or option_ids
    votes[str(person["id"])] = option_ids
    counts = Counter(option for chosen in votes.values() for option in set(chosen))
    options = [
        option | {"voter_count": counts[n]} for n, option in enumerate(message["poll"]["options"])
    ]
    voters = sum(map(bool, votes.values()))
    message["poll"] = poll = message["poll"] | {"options": options, "total_voter_count": voters}
    if poll["is_anonymous"]:
        return [{"poll": poll}]
    answer = {"poll_id": poll["id"], "user": person, "option_ids": option_ids}
    return [{"poll": poll}, {"poll_answer": answer}]
