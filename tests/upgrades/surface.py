"""Lists what a program can use of this checkout. Run in a release's, it writes that release's list.

cd ../release-1 && PYTHONPATH=. python PATH/TO/surface.py > PATH/TO/release-1-surface.txt
"""

import inspect
import os
import re
from importlib import import_module
from pathlib import Path

import django
from django.core.management import get_commands, load_command_class
from django.urls import get_resolver

PACKAGES = ("config", "broadcasts", "subscribers")


def lines():
    """Commands with their flags, settings, tasks, routes and the API's fields, a line each."""
    from broadcasts.api.root import api
    from config.celery import app

    for command, application in get_commands().items():
        if application in PACKAGES:
            parser = load_command_class(application, command).create_parser("telecast", command)
            for action in parser._actions:
                for flag in action.option_strings or [action.dest]:
                    yield f"command {command} {flag}"
                    for choice in action.choices or ():
                        yield f"command {command} {flag} {choice}"
    for variable in re.findall(
        r'env\.(?:read|key|existing_key)\(\s*"(\w+)"', Path("config/settings.py").read_text()
    ):
        yield f"variable {variable}"
    import_module("broadcasts.tasks")
    for task in app.tasks.values():
        if task.name.startswith("telecast."):
            yield f"task {task.name}"
            for parameter in inspect.signature(task.run).parameters:
                yield f"task {task.name} {parameter}"
    yield from _routes(get_resolver().url_patterns, "/")
    schema = api.get_openapi_schema(path_prefix="/api/v1/")
    for path, methods in schema["paths"].items():
        for method in methods:
            yield f"api {method.upper()} {path}"
            yield f"operation {method.upper()} {path} {methods[method]['operationId']}"
    for shape, described in schema["components"]["schemas"].items():
        for field in described.get("properties", ()):
            yield f"field {shape} {field}"


def _routes(patterns, prefix):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from _routes(pattern.url_patterns, f"{prefix}{pattern.pattern}")
        else:
            yield f"route {prefix}{pattern.pattern}"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    print(*sorted(set(lines())), sep="\n")
