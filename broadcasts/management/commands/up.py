from argparse import ArgumentParser
from typing import Any

from broadcasts.management import base, stack


class Command(base.Command):
    help = "Migrate, then run the web server, workers, beat and polling."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, port: int, **options: Any) -> None:
        stack.prepare(port)
        with stack.running(stack.programs(port)) as manager:
            if stack.wait_until_serving(manager, port, "/healthz"):
                stack.announce(self.stdout.write, port, stack.apart(stack.first_login))
