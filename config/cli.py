"""The `telecast` command, which is also `python manage.py`."""

import io
import os
import sys
from argparse import ArgumentParser

from django.core.management import execute_from_command_line

from config import VERSION, environment


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal gets escapes for the letters that it lacks. A file or a pipe gets them all.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    if sys.argv[1:] in (["--version"], ["version"]):
        return print(VERSION)  # Django would give its own
    if sys.argv[1:2] == ["demo"]:
        parser = ArgumentParser("telecast demo", add_help=False)
        parser.add_argument("--port", type=int, default=8000)
        environment.enter_demo(parser.parse_known_args(sys.argv[2:])[0].port)
    execute_from_command_line(["telecast", *sys.argv[1:]])
