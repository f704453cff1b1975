import json
from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.lists import accounting
from broadcasts.management import base
from broadcasts.models import Delivery
from broadcasts.reporting import run_status
from broadcasts.reporting.recipient_export import recipient_rows, with_rest_of_list
from broadcasts.reporting.summary import Summary
from subscribers import spreadsheets


class Command(base.Command):
    help = "Print a run's totals, or a row per recipient."
    preloads_features = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id")
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true")
        formats.add_argument("--csv", action="store_true")

    def handle(self, id: str, **options: Any) -> None:
        run = base.find_run(id)
        if options["csv"]:
            run.require_deliveries()
            rows = with_rest_of_list(recipient_rows(run.deliveries.all()), run)
            for piece in spreadsheets.as_csv(rows):
                self.stdout.write(piece, ending="")
        elif options["json"]:
            groups = {figure.group: figure.rows for figure in accounting.figures_of(run)}
            listed = {"list": groups} if groups else {}
            self.stdout.write(json.dumps(Summary(run).as_json() | listed))
        else:
            self._describe(Summary(run))

    def _describe(self, summary: Summary) -> None:
        run, write = summary.run, self.stdout.write
        write(f"{run} ({run.bot}): {run_status.of(run).label}")
        if run.pause_reason:
            write(f"{run.get_pause_reason_display()} {run.pause_detail}")
        write(f"{summary.total:>10,}  {_('Recipients')}")
        for state in Delivery.State:
            write(f"{summary.counts[state]:>10,}  {run.delivery_labels[state]}")
            if state == Delivery.State.SENT and run.recalled:
                write(f"{run.recalled:>14,}  {Delivery.RECALLED_LABEL}")
            for group in summary.groups:
                if group.state == state:
                    write(f"{group.count:>14,}  {group.reason.label}")
        if figures := accounting.figures_of(run):
            write(_("The rows of its list:"))
        for figure in figures:
            write(f"{figure.rows:>10,}  {figure.label}")
