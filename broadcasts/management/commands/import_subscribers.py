import shlex
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import translation
from django.utils.translation import gettext as _
from tqdm import tqdm

from broadcasts.management import base, import_options
from broadcasts.models import AuditEntry
from broadcasts.runtime import cpu_priority
from broadcasts.team.actors import OPERATOR
from subscribers import extensions, spreadsheets, tags
from subscribers.errors import Refusal
from subscribers.importing import background, batch_store, columns, findings
from subscribers.importing.choices import Choices, Meaning
from subscribers.importing.columns import Role
from subscribers.importing.tables import Table
from subscribers.leases import leased
from subscribers.models import Import, Job

_REJECTIONS_SHOWN = 20


class Command(base.Command):
    help = "Add and update subscribers from a CSV, TSV or XLSX file, or a bare list of chat ids."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file")
        base.add_bot_option(parser)
        base.add_tag_option(parser, "give everyone in the file this tag")
        parser.add_argument(
            "--dry-run", action="store_true", help="show how it is read, and store nothing"
        )
        parser.add_argument("--rejected", metavar="CSV", help="write rejected rows to this file")
        import_options.add_to(parser)

    def run_from_argv(self, argv: list[str]) -> None:
        extensions.load()  # first, or on a busy server the start alone could take minutes
        cpu_priority.lower()
        super().run_from_argv(argv)

    def handle(self, file: str, dry_run: bool, rejected: str | None, **options: Any) -> None:
        bot, label = base.find_bot(options["bot"]), tags.split(",".join(options["tags"]))
        choices = Choices(
            encoding=options["encoding"],
            sheets=options["sheet"],
            date_order=options["date_order"],
            decimal_mark=options["decimal_mark"],
            language=translation.get_language() or "",
        )
        try:
            with ExitStack() as held:
                table = background.open_table(held.enter_context(open(file, "rb")), choices)
                chosen = import_options.chosen_roles(table, options["column"])
                if Role.EXTERNAL_ID not in chosen.values():
                    chosen = columns.known_external_ids(table.header, table.sample, bot.pk) | chosen
                roles = columns.guess(table.header, table.sample, chosen)
                choices.attributes = [n for n, role in chosen.items() if role is Role.ATTRIBUTE]
                columns.check(roles, table.sample, table.header)
                choices.meanings = import_options.meanings(table, roles, options["value"])
                output = None
                if rejected:
                    output = held.enter_context(open(rejected, "w", encoding="utf-8", newline=""))
                job = Import.objects.create(
                    bot=bot,
                    file_name=Path(file).name[:255],
                    header=table.header,
                    roles=roles,
                    choices=asdict(choices),
                    was_confirmed=not dry_run,
                )
                held.callback(self._tidy_up, job)
                self._import(job, table, label)
                self._list_rejections(job, output)
        except OSError as error:
            cause = {"file": error.filename or file, "cause": error.strerror or error}
            raise Refusal(_("%(file)s cannot be used: %(cause)s.") % cause) from None
        result = ", ".join(f"{job.counts.get(name, 0)} {name}" for name in batch_store.COUNTS)
        if not dry_run:
            OPERATOR.audit(AuditEntry.Action.IMPORT, bot, file, result)
        self.stdout.write(_("Dry run, nothing stored: %s") % result if dry_run else result)

    def _import(self, job: Import, table: Table, label: list[str]) -> None:
        row = Import.objects.filter(pk=job.pk)
        job.tag = ",".join(label)  # not saved, since several may not fit its column

        def show_progress() -> bool:
            bar.total, cursor = row.values_list("lines", "cursor").get()
            bar.update(cursor - bar.n)
            return False

        try:
            # Busy only once it is leased, or a worker would take it.
            with (
                leased(row, background.LEASE_SECONDS) as lease,
                tqdm(unit=" rows", disable=None, leave=False) as bar,
            ):
                assert lease
                row.update(state=Job.State.WORKING if job.was_confirmed else Job.State.CHECKING)
                background.run(job, table, lease, show_progress)
        finally:
            job.refresh_from_db()
            self._explain(job)
        if job.state not in (Job.State.DONE, Job.State.CHECKED):
            raise Refusal(job.problem or background.INTERRUPTED)

    def _explain(self, job: Import) -> None:
        report = findings.Report(job)
        if not job.was_confirmed:
            for line in _described(report):
                self.stdout.write(line)
        for doubt in report.doubts():
            self.stderr.write(_("Check this:") + f" {doubt}")
        for number, column in enumerate(report.columns, 1):
            if word := next((w for w in column.words if w.meaning == Meaning.REJECTED), None):
                flag = shlex.quote(f"{column.heading or number}:{word.key}=unsubscribed")
                self.stderr.write(
                    _("To say what a value means, add a flag such as --value %s") % flag
                )

    def _list_rejections(self, job: Import, output: IO[str] | None) -> None:
        for row in job.rejected_rows.all()[:_REJECTIONS_SHOWN]:
            self.stderr.write(_("Line %d:") % row.line + f" {row.reason}")
        if output:
            output.writelines(spreadsheets.as_csv(findings.rejected_rows(job)))
        elif job.counts.get("rejected", 0) > _REJECTIONS_SHOWN:
            self.stderr.write(_("More rows are rejected: --rejected FILE lists them all."))

    def _tidy_up(self, job: Import) -> None:
        """An import that stored something stays under Imports, where it can be undone."""
        row = Import.objects.filter(pk=job.pk)
        if not job.was_confirmed or not job.counts:
            row.delete()
            return
        problem = str(background.INTERRUPTED)
        row.filter(state__in=Job.BUSY).update(state=Job.State.STOPPED, problem=problem)
        job.forget_file()


def _described(report: findings.Report) -> Iterator[str]:
    yield from report.about_the_file()
    for number, column in enumerate(report.columns):
        name = columns.name_of(number, column.heading)
        yield f"{name} → {column.stored_as} [{column.role}]  {' · '.join(column.samples)}".rstrip()
        for word in column.words:
            yield f"    {word.label} ({intcomma(word.rows)}) → {word.meaning_label}"
        yield from (f"    {note}" for note in column.notes)
    if people := report.people():
        listed = ", ".join(f"{count} {str(label).lower()}" for label, count in people)
        yield _("Afterwards: %s") % listed
