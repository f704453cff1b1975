import os
import re
import shlex
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from broadcasts.management import base, stack
from config import installation
from config.server import activation, files, host_names
from config.server.files import File, Server
from subscribers.errors import Refusal


class Command(base.Command):
    help = "Write the service, the settings and Caddy's site, and start them. It can be run again."
    needs_current_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", help="such as telecast.example.org; asked for if left out")
        parser.add_argument("--port", type=int, help="Telecast's own, on loopback; 8000 at first")
        parser.add_argument(
            "--backups", type=Path, metavar="FOLDER", help="a folder of their own, on another disk"
        )
        parser.add_argument("--no-caddy", action="store_true", help="for a proxy of your own")
        parser.add_argument("--yes", action="store_true", help="do not ask before writing")
        parser.add_argument("--dry-run", action="store_true", help="only show what it would do")
        parser.add_argument(
            "--root",
            type=Path,
            default=installation.root(),
            metavar="FOLDER",
            help="write under this folder, and start nothing",
        )

    def handle(self, root: Path, yes: bool, dry_run: bool, **options: Any) -> None:
        root = root.resolve()
        if root == Path("/") and os.geteuid():
            raise Refusal(_("Setting up needs root: run it with sudo."))
        try:
            server = _server(root, options["host"], options["port"], not options["no_caddy"], yes)
            if folder := options["backups"]:
                server = replace(server, backups=_for_backups(server, folder))
            if server.is_this_machine:
                activation.require_possible(server)
            plan = files.plan(server)
            self._show(server, plan)
            if dry_run:
                return
            if not yes and _ask(_("Go on? [y/N]")).lower() not in ("y", "yes"):
                raise Refusal(_("Nothing was written."))
            _write(server, [file for file in plan if file.new != file.old])
        except OSError as error:
            raise Refusal(f"{error.filename}: {error.strerror}.") from None
        if server.is_this_machine:
            self._start(server)
        else:
            self.stdout.write(_("The files are under %s. Nothing was started.") % root)

    def _show(self, server: Server, plan: list[File]) -> None:
        for file in plan:
            if file.new == file.old:
                self.stdout.write(_("%s stays as it is.") % file.path)
            else:
                words = _("%s will be written:") if file.old is None else _("%s will change:")
                self._list(words % file.path, file.changes())
        if server.is_this_machine:
            steps = [*activation.preparations(server), *activation.starts(server)]
            self._list(_("Then these will run:"), list(map(shlex.join, steps)))

    def _list(self, heading: str, lines: list[str]) -> None:
        self.stdout.write("\n  ".join([heading, *lines]) + "\n\n")

    def _start(self, server: Server) -> None:
        self.stdout.write(_("The files are written. The rest can take a few minutes."))
        invitation = activation.activate(server)
        if invitation:
            self.stdout.write(_("Choose the password of “admin” at this link:\n  %s") % invitation)
        self.stdout.write(_("Waiting for Telecast to start…"))
        if not stack.is_serving_soon(server.port, "/readyz"):
            raise Refusal(_("It has not started yet. Read “sudo journalctl -u telecast”."))
        self.stdout.write(_("Telecast is running at https://%s/admin/") % server.host)
        if not server.has_caddy:
            self.stdout.write(_("Have your proxy pass it on to 127.0.0.1:%d.") % server.port)


def _server(root: Path, host: str | None, port: int | None, has_caddy: bool, yes: bool) -> Server:
    service = installation.service(root) or files.usual_service(root)
    if not service.runs_this_copy:
        words = _("%(unit)s runs another copy of Telecast, so use that one: %(command)s")
        raise Refusal(words % {"unit": installation.UNIT, "command": shlex.join(service.command)})
    if port is not None and not 1024 <= port <= 65535:
        raise Refusal(_("The port must be from 1024 to 65535."))
    if host is None:
        present = files.present_host(service.home)
        question = _("Host name [%s]:") % (present or _("such as telecast.example.org"))
        host = present if yes and present else _ask(question) or present
    host = host_names.read(host)
    return Server(root, service.home, service.user, host, port or service.port, has_caddy)


def _for_backups(server: Server, folder: Path) -> Path:
    if not re.fullmatch(r"(/\w[\w.@+-]*)+", str(folder)):
        raise Refusal(_("Give --backups a whole path without spaces, such as /mnt/disk/telecast."))
    there = server.path(folder)
    # The service's user is made its owner.
    if there.exists() and any(there.iterdir()) and there.owner() != server.user:
        raise Refusal(_("%s holds other files. Name a new folder inside it.") % folder)
    return folder


def _ask(question: str) -> str:
    try:
        return input(f"{question} ").strip()
    except EOFError:
        raise Refusal(_("Nobody answered. In a script, give --host and --yes.")) from None


def _write(server: Server, changed: list[File]) -> None:
    server.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for file in changed:
        file.write()
    if problem := activation.caddy_problem(server):
        for file in changed:
            file.undo()
        raise Refusal(_("Caddy refuses its configuration, so nothing was changed: %s") % problem)
