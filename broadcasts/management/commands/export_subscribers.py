from argparse import ArgumentParser
from typing import Any

from broadcasts.management import base
from broadcasts.models import AuditEntry
from broadcasts.team.actors import OPERATOR
from subscribers import list_export, segments, spreadsheets, tags


class Command(base.Command):
    help = "Print a bot's subscribers as CSV."
    preloads_features = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_bot_option(parser)
        base.add_tag_option(parser, "only subscribers with any of these tags")
        parser.add_argument("--xlsx", action="store_true", help="write XLSX instead")

    def handle(self, **options: Any) -> None:
        bot = base.find_bot(options["bot"])
        subscribers = bot.subscribers.all()
        if chosen := tags.find(bot, options["tags"]):
            subscribers = subscribers.filter(segments.has_any_tag(tag.pk for tag in chosen))
        OPERATOR.audit(AuditEntry.Action.EXPORT, bot, bot)
        rows = list_export.rows(subscribers, bot.pk)
        if options["xlsx"]:
            self.stdout.buffer.writelines(spreadsheets.as_xlsx(rows))
            return
        for piece in spreadsheets.as_csv(rows):
            self.stdout.write(piece, ending="")
