"""Runs all of Telecast's processes on one machine, under supervisord."""

import configparser
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.utils.translation import gettext as _

import broadcasts
from broadcasts.monitoring import alerts
from subscribers.errors import Refusal

_CONCURRENCY = {"fast": 6, "send": 3, "slow": 1}
_STOP_SECONDS = 40

Programs = dict[str, list[str]]


def programs(port: int) -> Programs:
    celery = ["celery", "-A", "config"]
    quiet = ["--without-gossip", "--without-mingle", "--loglevel", "WARNING"]
    workers = {
        f"worker-{queue}": [
            *celery,
            "worker",
            "-Q",
            queue,
            "-c",
            str(n),
            "-n",
            f"{queue}@%h",
            *quiet,
        ]
        for queue, n in _CONCURRENCY.items()
    }
    web = ["gunicorn", "config.wsgi", "--bind", f"127.0.0.1:{port}", "--threads", "8"]
    return {
        "web": [*web, "--graceful-timeout", "3", "--no-control-socket"],
        **workers,
        "beat": [*celery, "beat"],
        "poll": ["config", "poll"],
        **({"watch": ["config", "watch"]} if alerts.are_wanted() else {}),
    }


def prepare(port: int) -> None:
    if sys.platform == "win32":
        raise Refusal(
            _(
                "On Windows, use WSL, or run “telecast migrate”, then side by side "
                "“telecast runserver”, “celery -A config worker --pool=solo”, "
                "“celery -A config beat” and “telecast poll”."
            )
        )
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        raise Refusal(
            _("Port %d is taken or not allowed: choose another with --port.") % port
        ) from None
    call_command("migrate", verbosity=0)


def new_login() -> str:
    password = secrets.token_urlsafe(12)
    admin, _new = User.objects.update_or_create(
        username="admin", defaults={"is_staff": True, "is_superuser": True, "is_active": True}
    )
    admin.set_password(password)
    admin.save()
    return _("Login:     admin\nPassword:  %s") % password


@contextmanager
def running(wanted: Programs) -> Iterator[subprocess.Popen[bytes]]:
    logs = settings.TELECAST_HOME / "logs"
    logs.mkdir(exist_ok=True)
    # The children must find this copy of Telecast and this home, whatever their folder.
    path = [str(Path(broadcasts.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, path)),
        "PYTHONSAFEPATH": "1",
        "CELERY_SKIP_CHECKS": "1",  # they would load the whole web side into each worker
        "TELECAST_HOME": str(settings.TELECAST_HOME),
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "supervisord.conf")
        with config.open("w") as file:
            _configuration(wanted, logs, Path(folder)).write(file)
        command = [sys.executable, "-m", "supervisor.supervisord", "-c", str(config)]
        manager = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda *_: manager.terminate())
        try:
            yield manager
            connection.close()
            manager.wait()
        finally:
            manager.terminate()
            manager.wait()


def wait_until_serving(manager: subprocess.Popen[bytes], port: int, path: str) -> bool:
    """False if it was stopped first."""
    deadline = time.monotonic() + 120
    while manager.poll() is None:
        with suppress(OSError):
            probe = HTTPConnection("127.0.0.1", port, timeout=30)
            probe.request("GET", path)
            if probe.getresponse().status == 200:
                return True
        if time.monotonic() > deadline:
            raise Refusal(_("It did not start: read the logs in %s.") % settings.TELECAST_HOME)
        time.sleep(0.2)
    return False


def announce(write: Callable[[str], object], port: int, *lines: str) -> None:
    address = _("Telecast is running. Stop it with Ctrl-C.\nAdmin:     %s")
    logs = _("Logs:      %s") % (settings.TELECAST_HOME / "logs")
    is_proxied = settings.PUBLIC_URL.startswith("https://")
    origin = settings.PUBLIC_URL if is_proxied else f"http://127.0.0.1:{port}"
    write("\n".join([address % f"{origin}/admin/", *filter(None, lines), logs]))
    sys.stdout.flush()


def _configuration(wanted: Programs, logs: Path, scratch: Path) -> configparser.RawConfigParser:
    def literal(text: object) -> str:
        return str(text).replace("%", "%%")

    config = configparser.RawConfigParser()
    config["supervisord"] = {
        "nodaemon": "true",
        "silent": "true",
        "logfile": literal(logs / "supervisor.log"),
        "pidfile": literal(scratch / "pid"),
        "childlogdir": literal(scratch),
    }
    # As one group they are stopped together, and not one after another.
    config["group:telecast"] = {"programs": ",".join(wanted)}
    for name, arguments in wanted.items():
        config[f"program:{name}"] = {
            "command": literal(shlex.join([sys.executable, "-m", *arguments])),
            "autorestart": "true",
            "startretries": "1000",
            "stopwaitsecs": str(_STOP_SECONDS),
            "killasgroup": "true",
            "redirect_stderr": "true",
            "stdout_logfile": literal(logs / f"{name}.log"),
            "stdout_logfile_maxbytes": "10MB",
            "stdout_logfile_backups": "3",
        }
    return config
