"""What one response from Telegram means for the bot: a hold, a lower rate or a bad token."""

from datetime import datetime, timedelta

from broadcasts.botapi.outcomes import Outcome, Verdict
from broadcasts.models import Pace
from broadcasts.sending import chat_limits
from broadcasts.sending import pace as pacing
from broadcasts.sending.outgoing import Outgoing, Result
from subscribers.models import Bot

MOST_THROTTLES = 5


def note(pace: Pace, result: Result, waiting_since: datetime, now: datetime) -> int:
    """Returns how many 429s the request's chat has now earned. `pace` must be locked.

    `waiting_since` is when the request's run, or the reply, began.
    """
    outgoing, outcome = result.outgoing, result.outcome
    if not outcome:
        return outgoing.throttles
    throttles, seconds = outgoing.throttles, result.seconds
    responded_at = now - timedelta(seconds=result.age)
    if not outcome.retry_after:
        pacing.note_passed(pace, outgoing.cost, seconds, responded_at)
    if outcome.verdict is Verdict.THROTTLED and _is_chats_own(pace, outgoing, waiting_since):
        chat_limits.hold(pace, outgoing.chat_id, now + timedelta(seconds=outcome.retry_after))
        throttles += 1
    elif outcome.verdict is Verdict.THROTTLED:
        pacing.throttle(pace, outcome.retry_after, outcome.description, responded_at, seconds)
        pace.throttled_chats = list({*pace.throttled_chats, outgoing.chat_id})[:2]
        throttles = max(1, throttles)
    elif outcome.retry_after:  # a slow 429, which says nothing about the rate
        pacing.hold(pace, outcome.retry_after, outcome.description, now)
    elif outcome.accepted and outgoing.chat_id:
        pace.accepted_at, pace.throttled_chats = now, []
    elif outcome.verdict is Verdict.TOKEN_REVOKED:
        _note_revoked(pace, outgoing)

    if result.pin and result.pin.retry_after:
        pacing.throttle(pace, result.pin.retry_after, result.pin.description, responded_at, seconds)
    return throttles


def note_for_outages(pace: Pace, result: Result, outcome: Outcome, now: datetime) -> None:
    """Notes the request of a run, whose recipients an outage must not turn unknown."""
    outgoing = result.outgoing
    if outcome.accepted:
        pacing.note_latency(pace, result.seconds)
    if outcome.verdict in (Verdict.NEVER_LEFT, Verdict.UNKNOWN):
        pacing.note_trouble(pace, outcome.description, now, outgoing.is_probe)
    elif outgoing.delivery_id:
        pacing.note_response(pace, outgoing.is_probe)
    else:  # `getMe` succeeded
        pace.probe = Pace.Probe.MESSAGE


def _is_chats_own(pace: Pace, outgoing: Outgoing, waiting_since: datetime) -> bool:
    """A 429 does not say whom it is for. A chat's first is taken to be for the whole bot.

    A further one is the chat's own if others got through, and none of them has had a 429 since.
    """
    if not outgoing.throttles:
        return False
    others_got_through = pace.accepted_at is not None and pace.accepted_at >= waiting_since
    return others_got_through and set(pace.throttled_chats) <= {outgoing.chat_id}


def _note_revoked(pace: Pace, outgoing: Outgoing) -> None:
    # Staff may have replaced the token while this request was on its way.
    refused_token = outgoing.content.bot.encrypted_token
    unreplaced = Bot.objects.filter(pk=pace.bot_id, encrypted_token=refused_token)
    pace.bot.token_revoked = bool(unreplaced.update(token_revoked=True))
