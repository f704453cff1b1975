import time
from argparse import ArgumentParser
from typing import Any
from uuid import uuid4

from django.core.management import CommandError
from django.utils.translation import gettext as _
from tqdm import tqdm

from broadcasts.campaigns import campaigns
from broadcasts.management import base
from broadcasts.models import Run
from broadcasts.monitoring import workers
from broadcasts.reporting.summary import Summary
from broadcasts.team.actors import OPERATOR

_PATIENCE_SECONDS = 15


class Command(base.Command):
    help = "Start a run, and print its id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--text", required=True, metavar="HTML")
        base.add_bot_option(parser)
        base.add_tag_option(parser, "only subscribers with any of these tags")
        parser.add_argument("--key", help="repeating a command with the same key starts nothing")
        parser.add_argument("--paid", action="store_true", help="a paid broadcast, for Stars")
        parser.add_argument("--wait", action="store_true", help="until it ends or pauses")
        parser.add_argument("--bypass-approval", default="", metavar="REASON")

    def handle(self, text: str, key: str | None, **options: Any) -> None:
        run = campaigns.send_text(
            base.find_bot(options["bot"]),
            text,
            f"caller:{key or uuid4()}",
            OPERATOR,
            options["tags"],
            options["paid"],
            options["bypass_approval"],
        )
        self.stdout.write(str(run.pk))
        self.stdout.flush()
        if options["wait"]:
            self._wait(run)

    def _wait(self, run: Run) -> None:
        with tqdm(unit=" messages") as bar:
            while True:
                began = time.monotonic()
                run.refresh_from_db()
                summary = Summary(run)
                bar.total, bar.n = summary.total, summary.total - summary.open
                idle = bar.format_dict["elapsed"] > _PATIENCE_SECONDS and workers.none_running()
                bar.set_postfix_str(_("no worker is running") if idle else "")
                if run.state != Run.State.SENDING or run.bot.token_revoked:
                    break
                # Counting a large run is work for the database, which the senders need more.
                time.sleep(max(0.3, 20 * (time.monotonic() - began)))
        if run.state == Run.State.SENDING:
            raise CommandError(_("Telegram no longer accepts the token of %s.") % run.bot)
        if run.state != Run.State.FINISHED:
            words = (run.get_state_display(), run.get_pause_reason_display(), run.pause_detail)
            raise CommandError(" – ".join(filter(None, words)))
