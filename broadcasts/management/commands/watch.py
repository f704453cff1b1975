import logging
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.db import DatabaseError, connection
from django.utils.translation import gettext as _

from broadcasts.bot import telegram_setup
from broadcasts.management import base
from broadcasts.monitoring import alerts, checks
from subscribers.errors import Refusal
from subscribers.models import Bot

logger = logging.getLogger(__name__)


class Command(base.Command):
    help = "Send alerts and ping the heartbeat address. It needs no worker, broker or database."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--every", type=float, default=20, metavar="SECONDS")

    def handle(self, every: float, **options: Any) -> None:
        if not alerts.are_wanted():
            raise Refusal(
                _(
                    "Set TELECAST_ALERT_CHATS, TELECAST_ALERT_EMAILS, TELECAST_ALERT_URL or "
                    "TELECAST_HEARTBEAT_URL first."
                )
            )
        stop = base.stop_signal()
        while not stop.is_set():
            # Asked here too, because an import can keep the workers from it for a long time.
            with suppress(DatabaseError):
                telegram_setup.look_after_all()
            try:
                alerts.react(checks.run_all(Bot.objects.all()))
            except DatabaseError as error:
                logger.warning("The database failed in mid-check: %s", error)
            connection.close()
            stop.wait(every)
