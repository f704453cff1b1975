from typing import Any

from broadcasts.bot.polling import Polling
from broadcasts.management import base


class Command(base.Command):
    help = "Fetch updates for the bots that use long polling. Several copies may run."

    def handle(self, **options: Any) -> None:
        Polling().run(base.stop_signal())
