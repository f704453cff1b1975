"""The demo's closed side: an invented troublemaker, and invitations in each of their states."""

from datetime import datetime, timedelta

from broadcasts import grouping
from broadcasts.bot import admitting
from broadcasts.team.actors import OPERATOR
from subscribers import admission, consent
from subscribers.models import Bot, Route, Subscriber

_FIRST_CHAT_ID = 7_100_000_000


def add(bot: Bot, now: datetime) -> None:
    """The bot stays open, so that a visitor's /start works. It took requests for a while."""
    for number, name in enumerate(("Noor", "Tomas", "Spammer")):
        asked_at = now - timedelta(hours=number + 1)
        person = Subscriber.objects.create(
            bot=bot,
            chat_id=_FIRST_CHAT_ID + number,
            first_name=name,
            last_name="Sample",
            subscribed=False,
            joined_at=asked_at,
            joined_by="",
        )
        admission.ask(person, consent.Cause(Route.BOT, asked_at), None)
    admitting.ban(person, OPERATOR)
    bot.links.create(code="sample-invitation", single_use=True, expires_at=now + timedelta(days=30))
    grouping.revoke_link(bot.links.create(code="sample-leaked"), OPERATOR)
