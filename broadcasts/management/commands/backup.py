from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.maintenance import backups
from broadcasts.management import base
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Write the database, the uploads and the keys to one archive. Sending may go on."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="such as backup.tar.gz")

    def handle(self, file: Path, **options: Any) -> None:
        try:
            backups.write(file)
        except OSError as error:
            cause = {"file": file, "cause": error.strerror or error}
            raise Refusal(_("%(file)s cannot be used: %(cause)s.") % cause) from None
        self.stdout.write(str(file))
