"""Keeps programs working that use a name from an earlier release. Telecast itself uses none."""

import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from operator import attrgetter
from pkgutil import resolve_name
from types import ModuleType
from typing import TypeVar, cast

# Both sides are relative to this package. A colon comes before a name inside a module.
MOVED = {
    "actors": "team.actors",
    "addresses": "runtime.admin_urls",
    "api_keys": "team.api_keys",
    "approvals": "team.approvals",
    "backups": "maintenance.backups",
    "bot.inbox": "bot.updates",
    "bot.notices": "reporting.notices",
    "bots": "bot.connecting",
    "cleanup": "maintenance.cleanup",
    "gateway": "runtime.telegram_client",
    "groups": "bot.groups",
    "logs": "runtime.logs",
    "models.inbox": "models.updates",
    "priority": "runtime.cpu_priority",
    "privacy": "maintenance.erasing",
    "queues": "runtime.queues",
    "restoring": "maintenance.restoring",
    "roles": "team.roles",
    "sending.courier": "sending.dispatcher",
    "sending.courier:Courier": "sending.dispatcher:Dispatcher",
    "sending.parcels": "sending.requests",
    "sending.parcels:Consignment": "sending.outgoing:Content",
    "sending.parcels:Parcel": "sending.outgoing:Outgoing",
    "sending.parcels:forget_file_ids": "sending.file_ids:forget",
    "sending.parcels:known_file_ids": "sending.file_ids:known",
    "sending.parcels:remember_file_ids": "sending.file_ids:remember",
    "sending.relay": "sending.send_task",
    "sending.relay:LEG_SECONDS": "sending.send_task:WORK_SECONDS",
    "sending.relay:Relay": "sending.send_task:SendTask",
    "shutdown": "runtime.shutdown",
    "usage": "maintenance.references",
    "vitals": "runtime.worker_stats",
}

Renamed = TypeVar("Renamed", bound=Callable[..., object])


class _Finder(MetaPathFinder, Loader):
    """Makes an old import path give the very module that the new path gives."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _dot, old_path = name.partition(".")
        if package == __package__ and old_path in MOVED:
            return ModuleSpec(name, self)
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        old_path = placeholder.__name__.partition(".")[2]
        module = import_module(f"{__package__}.{MOVED[old_path]}")
        for old, new in MOVED.items():
            path, _colon, name = old.partition(":")
            if path == old_path and name:
                setattr(module, name, resolve_name(f"{__package__}.{new}"))
        # Python's import returns whatever it finds here afterwards.
        sys.modules[placeholder.__name__] = module


def install() -> None:
    sys.meta_path.append(_Finder())


def formerly(**new_names: str) -> Callable[[Renamed], Renamed]:
    """Lets a function or a dataclass also take old keywords, given as `old="new"`."""

    def with_old_keywords(function: Callable[..., object]) -> Callable[..., object]:
        @wraps(function)
        def call(*args: object, **kwargs: object) -> object:
            return function(*args, **{new_names.get(name, name): kwargs[name] for name in kwargs})

        vars(call)["old_keywords"] = new_names
        return call

    def decorate(target: Renamed) -> Renamed:
        if not isinstance(target, type):
            return cast(Renamed, with_old_keywords(target))
        attributes: dict[str, object] = {"__init__": with_old_keywords(vars(target)["__init__"])}
        for old, new in new_names.items():
            attributes[old] = property(attrgetter(new))
        for name, value in attributes.items():
            setattr(target, name, value)
        return cast(Renamed, target)

    return decorate
