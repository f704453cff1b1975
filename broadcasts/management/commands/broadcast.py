import io
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.core.management import CommandError
from django.utils.translation import gettext as _
from tqdm import tqdm

from broadcasts.campaigns import campaigns
from broadcasts.campaigns.recipient_lists import ListPost
from broadcasts.composing import versions
from broadcasts.composing.message import Message
from broadcasts.lists import accounting, checks, exports
from broadcasts.lists.reading import Choices
from broadcasts.management import base
from broadcasts.models import Run, Version
from broadcasts.monitoring import workers
from broadcasts.reporting.summary import Summary
from broadcasts.team.actors import OPERATOR
from subscribers import spreadsheets
from subscribers.importing import tables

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
        lists = parser.add_argument_group("sending to a list")
        lists.add_argument(
            "--list", metavar="FILE", type=Path, help="a spreadsheet with a row for each recipient"
        )
        lists.add_argument("--column", default="", metavar="HEADING", help="which names them")
        lists.add_argument(
            "--match",
            default="",
            metavar="NAME",
            help="chat_id, external_id, username or attribute",
        )
        lists.add_argument("--sheet", default="", metavar="NAME")
        lists.add_argument("--encoding", default="", metavar="NAME")
        lists.add_argument(
            "--dry-run", action="store_true", help="print what would become of each row, as CSV"
        )

    def handle(self, text: str, key: str | None, **options: Any) -> None:
        bot, key = base.find_bot(options["bot"]), f"caller:{key or uuid4()}"
        tags, paid, reason = options["tags"], options["paid"], options["bypass_approval"]
        choices = Choices(*(options[name] for name in ("column", "match", "sheet", "encoding")))
        if options["list"]:
            post = ListPost(
                bot, text, _open(options["list"]), options["list"].name, choices, tags, paid
            )
            if options["dry_run"]:
                return self._rehearse(post)
            run = post.send(key, OPERATOR, reason)
            self._tell(accounting.figures_of(run), run.version)
        elif options["dry_run"] or choices != Choices():
            raise CommandError(_("The options for a list need --list."))
        else:
            run = campaigns.send_text(bot, text, key, OPERATOR, tags, paid, reason)
        self.stdout.write(str(run.pk))
        self.stdout.flush()
        if options["wait"]:
            self._wait(run)
        return None

    def _rehearse(self, post: ListPost) -> None:
        campaign = post.draft(OPERATOR)
        try:
            version = versions.draft(campaign)
            account = accounting.of(
                checks.require_usable(version), version.audience, Message.of(version)
            )
            for piece in spreadsheets.as_csv(exports.table(account)):
                self.stdout.write(piece, ending="")
            self._tell(account.figures, version)
        finally:
            campaigns.discard(campaign, OPERATOR)

    def _tell(self, figures: list[accounting.Figure], version: Version) -> None:
        lines = [f"{figure.rows:>10,}  {figure.label}" for figure in figures]
        if listed := checks.list_of(version):
            lines += checks.warnings(listed, Message.of(version))
        self.stderr.write("\n".join(lines), str)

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


def _open(path: Path) -> io.BytesIO:
    try:
        tables.check_size(path.stat().st_size)
        return io.BytesIO(path.read_bytes())
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}") from None
