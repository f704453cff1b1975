"""The `telecast` command, which is also `python manage.py`."""

import os
import sys

from django.core.management import execute_from_command_line

from config import VERSION, environment


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if sys.argv[1:] in (["--version"], ["version"]):
        return print(VERSION)  # Django would give its own
    if sys.argv[1:2] == ["demo"]:
        environment.enter_demo()
    execute_from_command_line(["telecast", *sys.argv[1:]])
