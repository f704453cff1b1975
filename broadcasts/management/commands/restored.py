from typing import Any

from django.utils.translation import gettext as _

from broadcasts.maintenance import restoring
from broadcasts.management import base


class Command(base.Command):
    help = "Make a restored backup safe to start. Run it before any worker."

    def handle(self, **options: Any) -> None:
        self.stdout.write(_("Runs paused until staff resume them: %d") % restoring.make_safe())
