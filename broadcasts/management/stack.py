"""What `up` and `demo` run on one machine, and what they say about it."""

import multiprocessing
import os
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from multiprocessing.process import BaseProcess
from typing import TypeVar

import psutil
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.utils.translation import gettext as _

from broadcasts.maintenance import startup
from broadcasts.management import preloading
from broadcasts.runtime import command_line, forks
from broadcasts.team import passwords
from subscribers.errors import Refusal

_STARTING_SECONDS = 120
_Result = TypeVar("_Result")


def programs(port: int) -> dict[str, list[str]]:
    from broadcasts.monitoring import alerts  # not before `preloading` has had its say on httpx

    return {
        "web": _web_server(f"127.0.0.1:{port}"),
        **_workers(),
        "beat-and-poll": ["config.beat_and_poll"],
        **({"watch": ["config", "watch"]} if alerts.are_wanted() else {}),
    }


def _workers() -> dict[str, list[str]]:
    if forks.are_safe() and settings.CELERY_BROKER_URL.startswith("sqla+"):
        return {"worker": ["config.small_worker"]}
    quiet = ["--without-gossip", "--without-mingle", "--loglevel", "WARNING"]
    worker = ["celery", "-A", "config", "worker", *quiet]
    # SQLite lets one process write at a time, so more would only take memory. Webhook calls and
    # downloads can each hold one `fast` process.
    sizes = {"fast": 6, "send": 4, "slow": 1}
    if connection.vendor == "sqlite":
        sizes = {"fast": 3, "send": 3, "slow": 1}
    workers = {
        f"worker-{queue}": [*worker, "-Q", queue, "-c", str(size), "-n", f"{queue}@%h"]
        for queue, size in sizes.items()
    }
    # Python keeps the memory that an import took, so a fresh fork takes that process's place.
    kilobytes = psutil.Process().memory_info().rss // 1024
    workers["worker-slow"] += ["--max-memory-per-child", str(kilobytes)]
    return workers


def _web_server(address: str) -> list[str]:
    if forks.are_safe():
        options = ["--threads", "8", "--graceful-timeout", "3", "--no-control-socket"]
        return ["gunicorn", "config.wsgi", "--bind", address, *options]
    # Django decides which of a proxy's headers to trust.
    options = ["--threads=8", "--no-clear-untrusted-proxy-headers"]
    return ["waitress", f"--listen={address}", *options, "config.wsgi:application"]


def prepare(port: int) -> None:
    if sys.platform == "win32":
        words = _(
            "On Windows, use WSL, or run “%(migrate)s”, then side by side “%(runserver)s”, "
            "“celery -A config worker”, “celery -A config beat” and “%(poll)s”."
        )
        names = ("migrate", "runserver", "poll")
        raise Refusal(words % {name: command_line.of(name) for name in names})
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        raise Refusal(
            _("Port %d is taken or not allowed: choose another with --port.") % port
        ) from None
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # each worker would repeat Django's checks
    if not forks.are_safe():
        call_command("migrate", verbosity=0)
        return
    preloading.import_modules()
    apart(partial(call_command, "migrate", verbosity=0))  # every program would inherit its 25 MB
    startup.prepare()  # takes up the keys that a first migration has made
    preloading.fill_caches()


def apart(work: Callable[[], _Result]) -> _Result:
    """Does it in a fork, so that this process keeps none of the memory that it takes."""
    if not forks.are_safe():
        return work()
    connection.close()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
        return fork.submit(work).result()


def first_login() -> str:
    return "" if User.objects.exists() else new_login()


def new_login() -> str:
    admin, _new = User.objects.update_or_create(
        username="admin", defaults={"is_staff": True, "is_superuser": True, "is_active": True}
    )
    return _("Login:     admin\nPassword:  %s") % passwords.make_for_printing(admin)


def running(wanted: dict[str, list[str]]) -> AbstractContextManager[BaseProcess]:
    from broadcasts.management import supervised_programs  # it cannot be imported on Windows

    return supervised_programs.running(wanted, settings.TELECAST_HOME / "logs")


def wait_until_serving(manager: BaseProcess, port: int, path: str) -> bool:
    """Returns False if the stack was stopped first."""
    deadline = time.monotonic() + _STARTING_SECONDS
    while manager.is_alive():
        if _is_serving(port, path):
            return True
        if time.monotonic() > deadline:
            raise Refusal(_("It did not start: read the logs in %s.") % settings.TELECAST_HOME)
        time.sleep(0.2)
    return False


def is_serving_soon(port: int, path: str) -> bool:
    deadline = time.monotonic() + _STARTING_SECONDS
    while not (is_serving := _is_serving(port, path)) and time.monotonic() < deadline:
        time.sleep(0.2)
    return is_serving


def _is_serving(port: int, path: str) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, 5)) as web:
        web.request("GET", path)
        return web.getresponse().status == HTTPStatus.OK
    return False


def announce(write: Callable[[str], object], port: int, *lines: str) -> None:
    address = _("Telecast is running. Stop it with Ctrl-C.\nAdmin:     %s")
    logs = _("Logs:      %s") % (settings.TELECAST_HOME / "logs")
    is_proxied = settings.PUBLIC_URL.startswith("https://")
    origin = settings.PUBLIC_URL if is_proxied else f"http://127.0.0.1:{port}"
    write("\n".join([address % f"{origin}/admin/", *filter(None, lines), logs]))
    sys.stdout.flush()
