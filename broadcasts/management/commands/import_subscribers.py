import csv
import gc
from argparse import ArgumentParser
from collections import Counter
from contextlib import ExitStack
from typing import Any

from django.utils.translation import gettext as _
from tqdm import tqdm

from broadcasts.management import base
from broadcasts.models import AuditEntry
from broadcasts.runtime import cpu_priority
from broadcasts.team.actors import OPERATOR
from subscribers import batches, consent, spreadsheets, tags
from subscribers.errors import Refusal
from subscribers.importing import columns, overlapping, storing, tables
from subscribers.importing.records import Batch, Reader, Rejection
from subscribers.models import Bot, Route

_REJECTIONS_SHOWN = 20


class Command(base.Command):
    help = "Add and update subscribers from a CSV, TSV or XLSX file, or a bare list of chat ids."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file")
        base.add_bot_option(parser)
        base.add_tag_option(parser, "give everyone in the file this tag")
        parser.add_argument("--dry-run", action="store_true", help="count, and store nothing")
        parser.add_argument("--rejected", metavar="CSV", help="write rejected rows to this file")

    def run_from_argv(self, argv: list[str]) -> None:
        cpu_priority.lower()
        super().run_from_argv(argv)

    def handle(self, file: str, dry_run: bool, rejected: str | None, **options: Any) -> None:
        bot, label = base.find_bot(options["bot"]), tags.split(",".join(options["tags"]))
        self._shown, self._rejected = 0, None
        try:
            with ExitStack() as files:
                table = tables.read(files.enter_context(open(file, "rb")))
                reader = Reader(table, columns.guess(table.header, table.sample))
                total = reader.count_rows(bot, label)
                if rejected:
                    output = files.enter_context(open(rejected, "w", encoding="utf-8", newline=""))
                    self._rejected = csv.writer(output)
                    self._rejected.writerow(spreadsheets.guarded(["line", "reason", *table.header]))
                counts = self._import(bot, reader, total, label, dry_run)
        except OSError as error:
            cause = {"file": error.filename or file, "cause": error.strerror or error}
            raise Refusal(_("%(file)s cannot be used: %(cause)s.") % cause) from None
        result = ", ".join(f"{counts[name]} {name}" for name in storing.COUNTS)
        if not dry_run:
            OPERATOR.audit(AuditEntry.Action.IMPORT, bot, file, result)
        self.stdout.write(_("Dry run, nothing stored: %s") % result if dry_run else result)

    def _import(
        self, bot: Bot, reader: Reader, total: int, label: list[str], dry_run: bool
    ) -> Counter[str]:
        def take(batch: Batch) -> Counter[str]:
            if dry_run:
                return storing.preview(bot, batch, label)
            batches.let_others_write()
            return storing.store(bot, batch, label, consent.Cause.now(Route.IMPORT))

        counts: Counter[str] = Counter()
        gc.set_threshold(50_000)  # by default, each batch would set off dozens of collections
        with tqdm(total=total, unit=" rows", disable=None, leave=False) as bar:
            for batch, stored in overlapping.apply(take, reader.batches()):
                counts += stored
                for rejection in batch.rejections:
                    self._report(rejection)
                bar.update(batch.rows_read - bar.n)
        return counts

    def _report(self, rejection: Rejection) -> None:
        if self._rejected:
            row: Any = [rejection.line, rejection.reason, *rejection.cells]
            self._rejected.writerow(spreadsheets.guarded(row))
        self._shown += 1
        if self._shown <= _REJECTIONS_SHOWN:
            self.stderr.write(f"{_('Line %d:') % rejection.line} {rejection.reason}")
        elif self._shown == _REJECTIONS_SHOWN + 1 and not self._rejected:
            self.stderr.write(_("More rows are rejected: --rejected FILE lists them all."))
