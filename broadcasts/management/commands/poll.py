import signal
import threading
from typing import Any

from broadcasts.bot.polling import Polling
from broadcasts.management import base


class Command(base.Command):
    help = "Fetch updates for the bots that use long polling. Several copies may run."

    def handle(self, **options: Any) -> None:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        Polling().run(stop)
