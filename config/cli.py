"""The `telecast` command, which is also `python manage.py`."""

import gc
import io
import os
import shutil
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from django.core.management import BaseCommand, ManagementUtility

from config import VERSION, command_list, environment, installation

_MAKE_A_HOME = ("up", "demo", "migrate", "restore")


class _Utility(ManagementUtility):
    """Collects no garbage while it imports. That took a third of a start, and found little."""

    def execute(self) -> None:
        gc.disable()
        super().execute()

    def fetch_command(self, subcommand: str) -> BaseCommand:
        try:
            return super().fetch_command(subcommand)
        finally:
            gc.freeze()
            gc.enable()


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal gets escapes for the letters that it lacks. A file or a pipe gets them all.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    arguments = sys.argv[1:]
    if arguments in (["--version"], ["version"]):
        return print(VERSION)  # Django would give its own
    if arguments in ([], ["--help"], ["-h"], ["help"]):
        return print(command_list.text())
    if arguments[0] in ("setup", "help") or {"--help", "-h"} & set(arguments):
        # Django cannot start without keys, which these have no use for.
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TELECAST_HOME"] = scratch
            return _Utility(["telecast", *arguments]).execute()
    if not os.environ.get("TELECAST_HOME"):
        _find_home(arguments[0])
    home = installation.home()
    is_new = not os.path.lexists(home)
    if arguments[0] == "demo":
        parser = ArgumentParser("telecast demo", add_help=False)
        parser.add_argument("--port", type=int, default=8000)
        environment.enter_demo(parser.parse_known_args(arguments[1:])[0].port)
    try:
        _Utility(["telecast", *arguments]).execute()
    except SystemExit:
        if is_new and not os.environ.get("TELECAST_HOME"):
            _remove_if_unused(home)
        raise


def _remove_if_unused(home: Path) -> None:
    """What a refused command left would pass for an install with the next one."""
    if not home.is_dir():
        return
    others = (path for path in home.iterdir() if path.name != "secret.key")
    if all(path.is_file() and not path.stat().st_size for path in others):
        shutil.rmtree(home)


def _find_home(command: str) -> None:
    if service := installation.own_service():
        return _become_owner(service)
    has_keys = os.environ.get("SECRET_KEY") and os.environ.get("TELECAST_ENCRYPTION_KEYS")
    if installation.is_checkout() or has_keys or installation.is_home(installation.home()):
        return
    if command not in _MAKE_A_HOME:
        sys.exit(
            f"There is no Telecast in {installation.home()}, and no service runs this copy. Name "
            "its home in TELECAST_HOME, or make one: “setup” does for a server, and “up” here."
        )


def _become_owner(service: installation.Service) -> None:
    """A file that root left in the home would be closed to the service."""
    import pwd  # which Windows lacks

    if not os.path.isdir(service.home):
        sys.exit(f"The service's home, {service.home}, is not there. Run “setup” to make it.")
    owner = pwd.getpwuid(service.home.stat().st_uid)
    if os.geteuid() == owner.pw_uid:
        return
    if os.geteuid():
        sys.exit(f"{service.home} belongs to {owner.pw_name}. Use “{installation.command()} …”.")
    os.initgroups(owner.pw_name, owner.pw_gid)
    os.setgid(owner.pw_gid)
    os.setuid(owner.pw_uid)
    os.environ.update(HOME=owner.pw_dir, USER=owner.pw_name, LOGNAME=owner.pw_name)
