from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.maintenance.backups import restoring
from broadcasts.management import base


class Command(base.Command):
    help = "Put a backup's database, uploads and keys in place. Stop Telecast first."
    needs_current_database = False
    shares_home = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="an archive that “backup” wrote")
        parser.add_argument(
            "--no-backup", action="store_true", help="do not back up the present state first"
        )

    def handle(self, file: Path, no_backup: bool, **options: Any) -> None:
        restoring.restore(file, self.stdout.write, backs_up=not no_backup)
        self.stdout.write(_("The backup is restored. You can start Telecast."))
