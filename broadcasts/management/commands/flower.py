import os
import sys
from argparse import ArgumentParser
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from broadcasts.management import base
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Run Flower, Celery's dashboard, behind the login in FLOWER_BASIC_AUTH."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--address", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=5555)
        parser.add_argument(
            "--allow-password-alone",
            action="store_true",
            help="start it although staff need a second factor, which Flower cannot ask for",
        )

    def handle(self, address: str, port: int, **options: Any) -> None:
        if not os.environ.get("FLOWER_BASIC_AUTH", "").partition(":")[2]:
            raise Refusal(_("Flower needs a login: set FLOWER_BASIC_AUTH to name:password."))
        if settings.TELECAST_REQUIRE_SECOND_FACTOR and not options["allow_password_alone"]:
            raise Refusal(
                _(
                    "Staff need a second factor, and Flower asks only for a password. Keep it "
                    "behind SSH or a proxy that asks for more, and add --allow-password-alone."
                )
            )
        if settings.CELERY_BROKER_URL.startswith("sqla+") or not find_spec("flower"):
            words = _("Flower needs Redis or RabbitMQ, and its package: run “%s”.")
            raise Refusal(words % f"{sys.executable} -m pip install flower")
        command = ["celery", "-A", "config", "flower", f"--address={address}", f"--port={port}"]
        os.execv(sys.executable, [sys.executable, "-m", *command])
