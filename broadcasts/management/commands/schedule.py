from argparse import ArgumentParser
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from broadcasts.botapi import limits
from broadcasts.campaigns import campaigns
from broadcasts.composing.texts import TextChecker
from broadcasts.management import base
from broadcasts.models import Schedule
from broadcasts.scheduling import schedules
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import zones
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Create a published campaign with a schedule, and print the schedule's id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--text", required=True, metavar="HTML")
        when = parser.add_mutually_exclusive_group(required=True)
        when.add_argument("--at", metavar="ISO_TIME", help="such as 2030-01-31T09:00")
        when.add_argument("--cron", metavar="RULE", help='such as "0 9 * * 1-5"')
        parser.add_argument("--time-zone", default=settings.TIME_ZONE, metavar="ZONE")
        parser.add_argument(
            "--feed", default="", metavar="ADDRESS", help="send this feed's new items"
        )
        base.add_bot_option(parser)
        base.add_tag_option(parser, "only subscribers with any of these tags")

    def handle(self, text: str, at: str | None, cron: str | None, **options: Any) -> None:
        bot = base.find_bot(options["bot"])
        if not (zone_name := zones.find(options["time_zone"])):
            raise Refusal(_("Enter a time zone such as Europe/Berlin."))
        zone = ZoneInfo(zone_name)
        rule = Rule(zone, cron=cron or " ") if at is None else Rule(zone, at=_moment(at, zone))
        # Both before the lock is taken.
        TextChecker(bot).checked(text, limits.TEXT_LENGTH)
        feed = schedules.choose_feed(options.get("feed", ""))
        with transaction.atomic():
            schedule = Schedule(campaign=campaigns.from_text(bot, text, OPERATOR, options["tags"]))
            schedules.save(schedule, rule, OPERATOR, feed)
        self.stderr.write(rule.in_words(), style_func=str)
        self.stdout.write(str(schedule.pk))


def _moment(text: str, zone: ZoneInfo) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(zone)
    except (ValueError, OverflowError):
        raise Refusal(_("“%s” is not a time such as 2030-01-31T09:00.") % text) from None
