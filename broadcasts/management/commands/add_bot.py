import os
import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.bot import telegram_setup, zone_changes
from broadcasts.management import base
from broadcasts.sending import pace
from broadcasts.team.actors import OPERATOR
from subscribers import zones
from subscribers.errors import Refusal
from subscribers.models import Bot
from subscribers.rows import assign


class Command(base.Command):
    help = "Add a bot, or replace its token. The token comes from TELEGRAM_BOT_TOKEN or a prompt."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--rate", type=int, help="messages per second (default: 30)")
        parser.add_argument("--paid", action="store_true", default=None)
        parser.add_argument("--updates", choices=Bot.Updates.values, help="default: off")
        parser.add_argument("--joining", choices=Bot.Joining.values, help="default: open")
        parser.add_argument(
            "--time-zone", metavar="ZONE", help="such as Europe/Berlin (default: TIME_ZONE)"
        )

    def handle(
        self, rate: int | None, paid: bool | None, updates: str | None, **options: Any
    ) -> None:
        if rate is not None and not 0 < rate <= 1_000_000:
            raise Refusal(_("The rate must be from 1 to 1,000,000 messages per second."))
        zone = None
        if options["time_zone"] is not None and not (zone := zones.find(options["time_zone"])):
            raise Refusal(_("Enter a time zone such as Europe/Berlin."))
        identity = telegram_setup.identify(_token())
        if updates:
            known = Bot.objects.filter(telegram_id=identity["telegram_id"]).first() or Bot()
            assign(known, identity)
            telegram_setup.register_for_updates(known, updates)
            identity["earlier_update_kinds"] = known.earlier_update_kinds
        given = {"rate": rate, "paid": paid, "updates": updates, "joining": options.get("joining")}
        given["time_zone"] = zone
        chosen = {name: value for name, value in given.items() if value is not None}
        bot = telegram_setup.save_token(identity, OPERATOR, **chosen)
        if zone:
            zone_changes.reconsider(bot)
        telegram_setup.give_back_update_kinds(bot)
        telegram_setup.keep_menu(bot)
        if warning := pace.warning_about_rate(bot):
            self.stderr.write(warning)
        self.stdout.write(bot.username)


def _token() -> str:
    token = os.environ.get("TELEGRAM_BOT_TOKEN")
    if not token:
        token = getpass(_("Bot token: ")) if sys.stdin.isatty() else sys.stdin.readline()
    if not token.strip():
        raise Refusal(_("No token was given: set TELEGRAM_BOT_TOKEN, or type it when asked."))
    return token
