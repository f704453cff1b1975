"""Lists what a program can use of this checkout. Run in a release's, it writes that release's list.

cd ../release-1 && PYTHONPATH=. python PATH/TO/surface.py > PATH/TO/release-1-surface.txt
"""

import ast
import inspect
import os
import re
from importlib import import_module
from pathlib import Path

import django
from django.core.management import get_commands, load_command_class
from django.db.models import Choices, Model
from django.urls import get_resolver

PACKAGES = ("config", "broadcasts", "subscribers")


def names():
    """Each public name as `module:name`, with the parameters of those that have their own."""
    for path in sorted(path for package in PACKAGES for path in Path(package).rglob("*.py")):
        if "migrations" in path.parts or path.stem == "__main__":
            continue
        module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        yield from _members(import_module(module), ast.parse(path.read_text()), f"{module}:")


def _members(owner, node, prefix):
    for statement in node.body:
        for name in _defined_by(statement):
            if name.startswith("_") or not hasattr(owner, name):
                continue
            member = getattr(owner, name)
            is_definition = isinstance(
                statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
            )
            yield prefix + name, parameters(member) if is_definition else None
            if isinstance(statement, ast.ClassDef):
                yield from _members(member, statement, f"{prefix}{name}.")


def _defined_by(statement):
    if hasattr(statement, "name"):
        return [statement.name]
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    parts = (part for target in targets if target for part in ast.walk(target))
    return [
        part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    ]


def parameters(member):
    """Such as `run`, `reason=` with a default, `:key` by keyword only, and `*` and `**`."""
    if isinstance(member, type):
        if issubclass(member, Choices | Model) or "__init__" not in vars(member):
            return None
        member = member.__init__
    if hasattr(member, "cache_info"):
        member = member.__wrapped__
    if not inspect.isfunction(member) and not inspect.ismethod(member):
        return None
    old_names = {new: old for old, new in getattr(member, "old_keywords", {}).items()}
    found = []
    for name, parameter in inspect.signature(member).parameters.items():
        if parameter.kind == parameter.VAR_POSITIONAL:
            found.append("*")
        elif parameter.kind == parameter.VAR_KEYWORD:
            found.append("**")
        else:
            before = ":" if parameter.kind == parameter.KEYWORD_ONLY else ""
            after = "" if parameter.default is parameter.empty else "="
            found.append(before + old_names.get(name, name) + after)
    return found


def the_rest():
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
        r'env\.(?:read|key)\(\s*"(\w+)"', Path("config/settings.py").read_text()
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
    for name, taken in names():
        print(f"name {name}" if taken is None else f"name {name} ({' '.join(taken)})")
    print(*sorted(set(the_rest())), sep="\n")
