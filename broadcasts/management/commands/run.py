from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.campaigns import runs
from broadcasts.management import base
from broadcasts.team.actors import OPERATOR


class Command(base.Command):
    help = "Pause, resume or cancel a run, or retry its failed deliveries."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["pause", "resume", "cancel", "retry"])
        parser.add_argument("id")

    def handle(self, verb: str, id: str, **options: Any) -> None:
        run = base.find_run(id)
        if verb == "retry":
            self.stdout.write(_("Deliveries to be tried again: %d") % runs.retry(run, OPERATOR))
            return
        getattr(runs, verb)(run, OPERATOR)
        run.refresh_from_db()
        self.stdout.write(run.state)
