from typing import Any

from django.utils.translation import gettext as _

from broadcasts.maintenance import restored_backups
from broadcasts.management import base


class Command(base.Command):
    help = "Make a copy safe that “backup” did not make. Run it before any worker."

    def prepare(self) -> None:
        """Preparing would make a marked copy safe a first time, and `handle` a second."""

    def handle(self, **options: Any) -> None:
        self.stdout.write(
            _("Runs paused until staff resume them: %d") % restored_backups.make_safe()
        )
