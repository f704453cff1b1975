import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from broadcasts.maintenance.backups import making
from broadcasts.management import base
from broadcasts.runtime import encryption_key, signing_key
from broadcasts.runtime.backup_folder import Occasion
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Write the database, the uploads and the keys to one archive. Sending may go on."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            metavar="FOLDER|FILE",
            help="a folder, or a file such as backup.tar.gz. The default is the backup folder",
        )
        parser.add_argument("--overwrite", action="store_true", help="replace a FILE that exists")

    def handle(self, file: str | None, overwrite: bool, **options: Any) -> None:
        if problem := signing_key.problem() or encryption_key.problem():
            raise Refusal(problem)
        if file and not _is_folder(file):
            making.as_file(written := Path(file), overwrite)
        else:
            written = making.into_folder(Occasion.MANUAL, Path(file) if file else None)
        self.stdout.write(str(written))


def _is_folder(name: str) -> bool:
    if os.path.exists(name):
        return os.path.isdir(name)
    return name.endswith(("/", os.sep)) or not Path(name).suffix
