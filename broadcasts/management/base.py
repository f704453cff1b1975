"""What Telecast's commands share: one sentence for each refusal, and finding bots and runs."""

import os
import signal
import sys
import threading
from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError
from django.utils.translation import gettext as _

from broadcasts.maintenance import startup
from broadcasts.models import Run
from broadcasts.runtime import command_line, home_locks, migrating
from subscribers import extensions
from subscribers.errors import Refusal
from subscribers.models import Bot


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    needs_current_database = True
    shares_home = True
    # Else the features are loaded when first needed, which may be inside a transaction.
    preloads_features = True

    def get_version(self) -> str:
        return settings.TELECAST_VERSION

    def prepare(self) -> None:
        startup.prepare()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            with home_locks.using() if self.shares_home else nullcontext():
                if self.needs_current_database:
                    _require_current_database()
                    self.prepare()
                    if self.preloads_features:
                        extensions.load()
                return super().execute(*args, **options)
        except Refusal as problem:
            raise CommandError(problem) from None
        except DatabaseError as error:
            cause = str(error).strip().partition("\n")[0]
            raise CommandError(_("The database cannot be used: %s") % cause) from None
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(130)


def _require_current_database() -> None:
    if migrating.is_empty():
        call_command("migrate", verbosity=0)
    migrating.require_current()


def stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def add_bot_option(parser: ArgumentParser) -> None:
    parser.add_argument("--bot", metavar="USERNAME", help="needed when there are several bots")


def add_tag_option(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("--tag", action="append", default=[], dest="tags", metavar="T", help=help)


def find_bot(username: str | None) -> Bot:
    bots = list(Bot.objects.all())
    if not bots:
        raise Refusal(_("There is no bot yet: add one with “%s”.") % command_line.of("add_bot"))
    known = ", ".join(map(str, bots))
    if username is None and len(bots) > 1:
        raise Refusal(_("There are several bots, so choose one with --bot: %s.") % known)
    for bot in bots:
        if username is None or bot.username.lower() == username.removeprefix("@").lower():
            return bot
    raise Refusal(
        _("There is no bot “%(name)s”, only %(known)s.") % {"name": username, "known": known}
    )


def find_user(username: str) -> User:
    if not (user := User.objects.filter(username=username).first()):
        raise Refusal(_("There is no member of staff “%s”.") % username)
    return user


def find_run(run_id: str) -> Run:
    if not (run_id.isdecimal() and (run := Run.objects.filter(pk=run_id).first())):
        raise Refusal(_("There is no run %s.") % run_id)
    return run
