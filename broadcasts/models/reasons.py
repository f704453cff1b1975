"""Why a delivery was not sent, or a run is paused, and what staff can do about it."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Reason(models.TextChoices):
    BLOCKED = "blocked", _("They blocked the bot")
    KICKED = "kicked", _("The bot was removed from the chat")
    DEACTIVATED = "deactivated", _("The account or chat was deleted")
    CHAT_NOT_FOUND = "chat_not_found", _("This bot does not know the chat")
    NEVER_STARTED = "never_started", _("They never started the bot")
    NO_RIGHTS = "no_rights", _("The bot may not post there")
    NO_VOICE = "no_voice", _("Their privacy settings refuse voice and video notes")
    REFUSED = "refused", _("Telegram refused it")
    THROTTLED = "throttled", _("Telegram kept asking to wait before writing to this chat")
    BAD_VALUES = "bad_values", _("Their details, or the data, make the message invalid")
    MESSAGE_GONE = "message_gone", _("The message is no longer in the chat")
    MESSAGE_FIXED = "message_fixed", _("Telegram no longer lets the message be changed")

    UNSUBSCRIBED = "unsubscribed", _("They unsubscribed before their turn")
    LEFT_TOPIC = "left_topic", _("They left the topic before their turn")
    UNREACHABLE = "unreachable", _("They became unreachable before their turn")
    CANCELLED = "cancelled", _("The run was cancelled")
    EXPIRED = "expired", _("The campaign expired first")
    CAPPED = "capped", _("They had reached the frequency cap")
    CONTROL = "control", _("They are in the control group")
    MERGED = "merged", _("The group is in the run under its new id")
    ERASED = "erased", _("The subscriber was erased")
    BANNED = "banned", _("They are banned")
    WAITING_TO_JOIN = "waiting_to_join", _("They are waiting to be accepted")
    NOT_IN_AUDIENCE = "not_in_audience", _("They are not in the campaign's audience")
    NOT_CONNECTED = "not_connected", _("No chat has that external id")
    MOVED = "moved", _("The external id left this chat before its turn")
    SERVICE_LIMIT = (
        "service_limit",
        _("The bot had reached its daily limit of service messages to unsubscribed people"),
    )
    TOO_LATE = "too_late", _("Their day was over before it could be sent")
    LEFT_SERIES = "left_series", _("They left the automation before their turn")
    STEP_REMOVED = "step_removed", _("The step was removed before their turn")
    OVERTAKEN = "overtaken", _("A later step had come first")
    TOO_OLD = "too_old", _("The message is over 48 hours old")

    NO_RESPONSE = "no_answer", _("Telegram gave no clear answer")
    WORKER_LOST = "worker_lost", _("The worker stopped while sending it")
    RESTORED = "restored", _("It was open in a restored backup")

    QUIET_HOURS = "quiet_hours", _("Waiting for quiet hours to end")
    LOCAL_TIME = "local_time", _("Waiting for their local time")
    WINNER = "winner", _("Waiting for the winner of the test")
    REPEAT = "repeat", _("Waiting for another try")

    @property
    def advice(self) -> str:
        return str(_ADVICE.get(self, _("There is nothing to do.")))


UNCLEAR = (Reason.NO_RESPONSE, Reason.WORKER_LOST, Reason.RESTORED)  # those of the state `unknown`
NOTHING_THERE = (Reason.MESSAGE_GONE, Reason.DEACTIVATED)  # for a correction or recall to change

_MAY_HAVE_ARRIVED = _("It may have arrived. Resend only if twice is better than never.")
_GOES_BY_ITSELF = _("It goes out by itself.")
_ADVICE = {
    Reason.BLOCKED: _("Later runs leave them out, until they unblock the bot."),
    Reason.KICKED: _("Add the bot to the chat again."),
    Reason.DEACTIVATED: _("Later runs leave them out."),
    Reason.CHAT_NOT_FOUND: _("If there are many, the list probably belongs to another bot."),
    Reason.NEVER_STARTED: _("Send them a sign-up link: a bot cannot write first."),
    Reason.NO_RIGHTS: _("Let the bot post in the chat or topic, then retry."),
    Reason.NO_VOICE: _("To reach them too, send the file as audio or as a video."),
    Reason.REFUSED: _("Read Telegram's answer, mend the cause, then retry."),
    Reason.THROTTLED: _("The chat gets too many messages, or is in slow mode. Retry later."),
    Reason.BAD_VALUES: _(
        "Open one to see what is wrong. Mend their details or correct the message, then retry."
    ),
    Reason.MESSAGE_FIXED: _(
        "In a group or channel, let the bot edit and delete messages. Then retry: it does no harm."
    ),
    Reason.NOT_CONNECTED: _("Reach them another way, and offer them a connect link."),
    Reason.CAPPED: _("Raise the bot's cap, or mark such campaigns as urgent."),
    Reason.CONTROL: _("They were held out on purpose, to show what the message caused."),
    Reason.SERVICE_LIMIT: _(
        "If they are all receipts or codes, raise the limit on the bot's page."
    ),
    Reason.EXPIRED: _("Next time, start earlier or expire later."),
    **dict.fromkeys(UNCLEAR, _MAY_HAVE_ARRIVED),
    Reason.QUIET_HOURS: _GOES_BY_ITSELF,
    Reason.LOCAL_TIME: _GOES_BY_ITSELF,
    Reason.WINNER: _GOES_BY_ITSELF,
    Reason.REPEAT: _("It is tried again by itself."),
}


class PauseReason(models.TextChoices):
    STAFF = "staff", _("Paused by staff.")
    CONTENT = (
        "content",
        _("Telegram rejects the message. Edit the campaign and correct this run, or cancel it."),
    )
    FAILURES = (
        "failures",
        _("Fifty deliveries failed in succession. Check that the list belongs to this bot."),
    )
    REFUSED = (
        "refused",
        _("Telegram keeps refusing, with this answer. Mend the cause and resume, or cancel."),
    )
    NO_ARTICLES = (
        "no_articles",
        _(
            "The Bot API server does not know the method that sends articles. Update it and "
            "resume, or correct this run and turn the article into an ordinary post."
        ),
    )
    OUTAGE = (
        "outage",
        _("Twenty messages in succession got no clear answer. Resume when Telegram is back."),
    )
    NOT_ELIGIBLE = (
        "not_eligible",
        _("Telegram does not allow this bot paid broadcasts. You can go on at the free rate."),
    )
    CRASHES = (
        "crashes",
        _("Its task died three times without progress. Read the worker's log, then resume."),
    )
    RESTORED = (
        "restored",
        _("It comes from a backup. Its open deliveries are now unknown: they may have been sent."),
    )
