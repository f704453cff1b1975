"""Has this machine use the written files: the user, Caddy and the service."""

import os
import pwd
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from django.utils.translation import gettext as _

from config import installation
from config.server.files import CADDYFILE, Server
from subscribers.errors import Refusal


def require_possible(server: Server) -> None:
    """Refuses before anything is written."""
    if folder := _closed_folder(installation.program()[-1]):
        words = _("The service could not enter %s. Install Telecast in /opt/telecast.")
        raise Refusal(words % folder)
    if folder := _closed_folder(os.path.realpath(sys.executable)):
        words = _("The service could not reach Python in %s. Install again with /usr/bin/python3.")
        raise Refusal(words % folder)
    # A container or WSL can have systemctl, and no systemd that runs.
    if not server.path(Path("/run/systemd/system")).is_dir():
        raise Refusal(_("This machine has no systemd. Use Compose, or run “up” in another way."))
    taken = {each.laddr[1] for each in psutil.net_connections() if each.status == "LISTEN"}
    present = installation.service(server.root)
    # Caddy would publish whatever listens there.
    if server.port in taken and not (present and present.port == server.port):
        raise Refusal(
            _("Port %d is taken or not allowed: choose another with --port.") % server.port
        )
    if server.has_caddy and not shutil.which("caddy"):
        if taken & {80, 443}:
            raise Refusal(_("Another web server is running. To use it, add --no-caddy."))
        if not shutil.which("apt-get"):
            raise Refusal(_("Install Caddy first, or add --no-caddy to use a proxy of your own."))


def caddy_problem(server: Server) -> str:
    """Such as another site of the same name, which would keep every site from starting."""
    if not (server.has_caddy and shutil.which("caddy")):
        return ""
    adapt = ["caddy", "adapt", "--config", str(server.path(CADDYFILE))]
    done = subprocess.run(adapt, capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] if done.returncode else ""


def preparations(server: Server) -> Iterator[list[str]]:
    if server.user not in {user.pw_name for user in pwd.getpwall()}:
        home = f"--home-dir={server.home}"
        yield ["useradd", "--system", home, "--shell=/usr/sbin/nologin", server.user]
    yield ["chown", "--no-dereference", f"{server.user}:", f"{server.home}", f"{server.home}/.env"]
    if server.backups:
        yield [
            "install",
            "--directory",
            f"--owner={server.user}",
            "--mode=700",
            f"{server.backups}",
        ]
    if server.has_caddy and not shutil.which("caddy"):
        yield ["apt-get", "update"]
        # The package would ask whether to replace the Caddyfile.
        yield ["apt-get", "install", "--yes", "--option=Dpkg::Options::=--force-confold", "caddy"]


def starts(server: Server) -> Iterator[list[str]]:
    yield ["systemctl", "daemon-reload"]
    yield ["systemctl", "enable", "telecast", *(["caddy"] if server.has_caddy else [])]
    yield ["systemctl", "restart", "telecast"]
    if server.has_caddy:
        yield ["systemctl", "reload-or-restart", "caddy"]


def activate(server: Server) -> str:
    """Returns the first superuser's invitation, if there was no account."""
    for step in preparations(server):
        _run(step)
    # Before the service starts, which would write a first password to the journal.
    staff = _staff("list")
    is_first = not (staff.returncode or staff.stdout)
    invitation = _staff("invite", "admin", "--role=superuser").stdout if is_first else ""
    for step in starts(server):
        _run(step)
    return invitation.strip()


def _closed_folder(file: str) -> Path | None:
    return next((each for each in Path(file).parents if not each.stat().st_mode & 0o001), None)


def _run(step: list[str]) -> None:
    if subprocess.run(step).returncode:
        raise Refusal(_("“%s” failed. Mend that, and run setup again.") % shlex.join(step))


def _staff(*arguments: str) -> subprocess.CompletedProcess[str]:
    """With none of this shell's settings, so that it sees what the service will."""
    environment = {
        name: os.environ[name] for name in ("PATH", "TELECAST_ROOT") if name in os.environ
    }
    command = [*installation.program(), "staff", *arguments]
    return subprocess.run(command, env=environment, cwd="/", capture_output=True, text=True)
