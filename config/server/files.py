"""The files of a server. In one that exists, only the lines for a new answer change."""

import difflib
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from config import installation
from subscribers.errors import Refusal

CADDYFILE = Path("/etc/caddy/Caddyfile")
_SITE = CADDYFILE.with_name("telecast.caddy")
_TEMPLATES = Path(__file__).parent
_PUBLIC_URL = re.compile(r"""(?m)^\ufeff?(?:export )?PUBLIC_URL=["']?([^"'\s]*)["']?""")


@dataclass(frozen=True)
class Server:
    root: Path
    home: Path
    user: str
    host: str
    port: int
    has_caddy: bool
    backups: Path | None = None

    @property
    def is_this_machine(self) -> bool:
        return self.root == Path("/")

    def path(self, path: Path) -> Path:
        return installation.under(self.root, path)


@dataclass(frozen=True)
class File:
    path: Path
    old: str | None
    new: str
    mode: int = 0o644

    def changes(self) -> list[str]:
        """Without the lines around them, which may hold passwords."""
        lines = difflib.ndiff((self.old or "").splitlines(), self.new.splitlines())
        return [line for line in lines if line[0] in "+-"]

    def write(self) -> None:
        self._replace(self.new)

    def undo(self) -> None:
        if self.old is None:
            self.path.unlink()
        else:
            self._replace(self.old)

    def _replace(self, text: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.path.parent, delete=False) as draft:
            draft.write(text.encode(errors="surrogateescape"))
            before = self.path.stat() if self.path.exists() else None
            os.fchmod(draft.fileno(), before.st_mode & 0o777 if before else self.mode)
            if before:
                os.fchown(draft.fileno(), before.st_uid, before.st_gid)
        os.replace(draft.name, self.path)


def usual_service(root: Path) -> installation.Service:
    home = installation.under(root, Path("/var/lib/telecast"))
    return installation.Service(installation.program(), home, "telecast")


def present_host(home: Path) -> str:
    given = _PUBLIC_URL.search(_read(home / ".env") or "")
    return (urlsplit(given[1]).hostname or "") if given else ""


def plan(server: Server) -> list[File]:
    files = [_unit(server), _settings(server), *_shortcut(server)]
    if server.has_caddy:
        files += [_site(server), _caddyfile(server)]
    if server.backups:
        files.append(_room_for_backups(server))
    for file in files:
        if file.new != file.old and file.path.is_symlink():
            words = _("%(path)s is a link, so make this change in it yourself:\n%(lines)s")
            added = "\n".join(line for line in file.changes() if line[0] == "+")
            raise Refusal(words % {"path": file.path, "lines": added})
    return files


def _unit(server: Server) -> File:
    path = server.path(installation.UNIT)
    old, program = _read(path), shlex.join(installation.program())
    new = old or _template("telecast.service").replace("/opt/telecast/bin/telecast", program)
    if server.port != (installation.service(server.root) or usual_service(server.root)).port:
        line = r"(?m)^(ExecStart=.* up)(?: --port[ =]\d+)?"
        new = re.sub(line, rf"\1 --port {server.port}", new)
    return File(path, old, new)


def _settings(server: Server) -> File:
    path = server.home / ".env"
    old, line = _read(path), f"PUBLIC_URL=https://{server.host}"
    new = old or _template("settings.env")
    given = _PUBLIC_URL.search(new)
    if not given:
        new = _with_line(new, line)
    elif not (given[1].startswith("https://") and urlsplit(given[1]).hostname == server.host):
        new = _PUBLIC_URL.sub(line, new)
    if server.backups:
        line = f"TELECAST_BACKUP_DIR={server.backups}"
        new, count = re.subn(r"(?m)^(export )?TELECAST_BACKUP_DIR=.*", line, new)
        new = new if count else _with_line(new, line)
    return File(path, old, new, 0o600)


def _room_for_backups(server: Server) -> File:
    """The unit lets the service write only to its home. The dash lets it start without the disk."""
    path = server.path(installation.UNIT).with_suffix(".service.d") / "backups.conf"
    old, line = _read(path), f"ReadWritePaths=-{server.backups}"
    is_allowed = old and line in old.splitlines()
    return File(path, old, old if old and is_allowed else _with_line(old or "[Service]", line))


def _shortcut(server: Server) -> Iterator[File]:
    path = server.path(installation.SHORTCUT)
    if not os.path.lexists(path):
        yield File(
            path, None, f'#!/bin/sh\nexec {shlex.join(installation.program())} "$@"\n', 0o755
        )


def _site(server: Server) -> File:
    path, upstream = server.path(_SITE), f"127.0.0.1:{server.port}"
    if not (old := _read(path)):
        new = _template(_SITE.name).replace("{$TELECAST_SITE}", server.host)
        return File(path, old, new.replace("{$TELECAST_UPSTREAM}", upstream))
    port = (installation.service(server.root) or usual_service(server.root)).port
    new = re.sub(rf"127\.0\.0\.1:{port}\b", upstream, old)
    if not _as_address(server.host).search(new):
        new, count = _as_address(present_host(server.home) or server.host).subn(server.host, new)
        if not count:
            words = _("%(path)s serves another host. Write %(host)s there, or delete the file.")
            raise Refusal(words % {"path": path, "host": server.host})
    return File(path, old, new)


def _as_address(host: str) -> re.Pattern[str]:
    """Matches the host's name on the line that opens a site."""
    return re.compile(rf"(?m)(?<![\w.@-]){re.escape(host)}(?![\w.-])(?=.*\{{\s*$)")


def _caddyfile(server: Server) -> File:
    path = server.path(CADDYFILE)
    old = _read(path)
    is_imported = re.search(rf"(?m)^\s*import \S*({re.escape(_SITE.name)}|\*\.caddy)", old or "")
    return File(path, old, old if old and is_imported else _with_line(old, f"import {_SITE.name}"))


def _with_line(text: str | None, line: str) -> str:
    ending = "\n" if text and not text.endswith("\n") else ""
    return f"{text or ''}{ending}{line}\n"


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text("utf-8")


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None
