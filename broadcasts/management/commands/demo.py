from argparse import ArgumentParser
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.demo import sample_data
from broadcasts.management import base, stack
from broadcasts.runtime import command_line
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Run everything against the simulator, with sample data, in a home of its own."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, port: int, **options: Any) -> None:
        if not settings.TELECAST_DEMO:
            words = _("Start the demo with “%s”, which gives it its own home.")
            raise Refusal(words % command_line.of("demo"))
        stack.prepare(port)
        sample_data.create()
        simulator_port = urlsplit(settings.TELEGRAM_API_URL).port or 0
        simulator = ["broadcasts.botapi.simulator", "--port", str(simulator_port)]
        with stack.running({"simulator": simulator, **stack.programs(port)}) as manager:
            if not stack.wait_until_serving(manager, simulator_port, "/"):
                return
            sample_data.introduce_to_simulator()
            if stack.wait_until_serving(manager, port, "/healthz"):
                chats = _("Simulator: %s") % settings.TELEGRAM_API_URL
                stack.announce(self.stdout.write, port, stack.new_login(), chats)
