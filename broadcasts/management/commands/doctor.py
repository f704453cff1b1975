import sys
from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.management import base
from broadcasts.monitoring import checks
from subscribers.errors import Refusal
from subscribers.models import Bot


class Command(base.Command):
    help = "Check the install, and say how to mend what is wrong."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--only", metavar="CHECK", help="such as beat or worker:send")

    def handle(self, only: str | None, **options: Any) -> None:
        found = checks.run_all(
            Bot.objects.all(), ask_telegram=not only, read_backup=only in (None, "backup")
        )
        keys = [check.key for check in found]
        if only and only not in keys and all(check.passed for check in found):
            raise Refusal(_("The checks are: %s.") % ", ".join(keys))
        # If that check could not be made, the others say why.
        found = [check for check in found if check.key == only] or found
        for check in found:
            words = _("ok       %(title)s") if check.passed else _("PROBLEM  %(title)s: %(cure)s")
            self.stdout.write(words % {"title": check.title, "cure": check.cure})
            if check.passed and check.note:
                self.stdout.write(f"         {check.note}")
        if not all(check.passed for check in found):
            sys.exit(1)
