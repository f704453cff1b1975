"""The list of features, and the table in which each says what it adds to the core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

NAMES = (
    "automations",
    "channels",
    "experiments",
    "feeds",
    "hooks",
    "inbox",
    "questions",
    "webhooks",
)
PACKAGES = [f"broadcasts.features.{name}" for name in NAMES]


@dataclass(frozen=True)
class Feature:
    """A feature's `feature.py` holds one as `FEATURE`, and no logic."""

    sweep_steps: Sequence[Callable[[datetime], None]] = ()


@cache
def features() -> list[Feature]:
    return [module.FEATURE for module in modules("feature")]


def modules(name: str) -> list[ModuleType]:
    """Each feature's module of that name, such as `admin`, `api` or `tasks`, if it has one."""
    paths = (f"{package}.{name}" for package in PACKAGES)
    return [import_module(path) for path in paths if find_spec(path)]
