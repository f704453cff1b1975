"""The demo's other ways in: an imported list, requests to join, a ban and invitations."""

import io
from datetime import datetime, timedelta

from django.core.files.base import ContentFile

from broadcasts.bot import admission_decisions
from broadcasts.campaigns import tags_and_links
from broadcasts.team.actors import OPERATOR
from subscribers import admission, consent
from subscribers.importing import columns, findings, tables
from subscribers.models import Bot, Import, Job, Route, Subscriber

_FIRST_CHAT_ID = 7_100_000_000
_LIST = b"""Telegram ID,First name,Last name,Language,Subscribed
7200000001,Timur,Sample,en,yes
7200000002,Uma,Sample,de,yes
7200000003,Vera,Sample,en,no
not known,Wim,Sample,en,yes
7200000005,Yuki,Sample,en,yes
"""


def add(bot: Bot, now: datetime) -> None:
    _add_import(bot)
    _add_requests(bot, now)


def _add_import(bot: Bot) -> None:
    """The import's dry run waits for a newcomer to look at it."""
    table = tables.read(io.BytesIO(_LIST))
    Import.objects.create(
        bot=bot,
        file=ContentFile(_LIST, "sample-list.csv"),
        file_name="sample-list.csv",
        roles=columns.guess(table.header, table.sample),
        state=Job.State.CHECKING,
        **findings.of_table(table),
    )


def _add_requests(bot: Bot, now: datetime) -> None:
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
    admission_decisions.ban(person, OPERATOR)
    bot.links.create(code="sample-invitation", single_use=True, expires_at=now + timedelta(days=30))
    tags_and_links.revoke_link(bot.links.create(code="sample-leaked"), OPERATOR)
