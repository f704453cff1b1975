"""Where this copy of Telecast is installed: its home, its service, and how its command is typed."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

UNIT = Path("/etc/systemd/system/telecast.service")
SHORTCUT = Path("/usr/local/bin/telecast")
_SOURCE = Path(__file__).resolve().parent.parent
_SIGNS_OF_A_HOME = (".env", "secret.key", "encryption.key", "telecast.sqlite3")


@dataclass(frozen=True)
class Service:
    """What the systemd unit says, with its overrides."""

    command: list[str]
    home: Path
    user: str

    @property
    def runs_this_copy(self) -> bool:
        return _real(self.command[: len(program())]) == _real(program())

    @property
    def port(self) -> int:
        given = re.search(r"--port[ =](\d+)", " ".join(self.command))
        return int(given[1]) if given else 8000


def root() -> Path:
    """The folder that stands for `/`."""
    return Path(os.environ.get("TELECAST_ROOT") or "/")


def under(folder: Path, path: Path) -> Path:
    return folder / path.relative_to("/")


def is_checkout() -> bool:
    return (_SOURCE / "manage.py").exists()


def program() -> list[str]:
    if is_checkout():
        return [sys.executable, str(_SOURCE / "manage.py")]
    script = Path(sysconfig.get_path("scripts"), "telecast")
    return [str(script)] if script.exists() else [sys.executable, "-m", "config"]


def service(folder: Path) -> Service | None:
    unit = under(folder, UNIT)
    with suppress(OSError, ValueError, KeyError):
        said: dict[str, str] = {}
        for file in [unit, *sorted(unit.parent.glob(f"{unit.name}.d/*.conf"))]:
            for name, value in re.findall(r"(?m)^(\w+)=(.*)", file.read_text("utf-8")):
                if name == "Environment":
                    said.update(each.partition("=")[::2] for each in shlex.split(value))
                else:
                    said[name] = value.strip()
        command, home = shlex.split(said["ExecStart"]), Path(said["TELECAST_HOME"])
        return Service(command, under(folder, home), said.get("User", "root"))
    return None


def own_service() -> Service | None:
    found = service(root())
    return found if found and found.runs_this_copy else None


def home() -> Path:
    given = os.environ.get("TELECAST_HOME")
    return (Path(given).expanduser() if given else _usual_home()).resolve()


def is_home(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in _SIGNS_OF_A_HOME)


def command() -> str:
    """What the operator types to reach the home that this process uses."""
    words = _short_program()
    if _is_served():
        return shlex.join(["sudo", *words])
    if is_checkout() and home() == (_SOURCE / "data").resolve():
        return shlex.join(words)
    return f"TELECAST_HOME={shlex.quote(str(home()))} {shlex.join(words)}"


def start_command() -> str:
    return "sudo systemctl restart telecast" if _is_served() else ""


def _usual_home() -> Path:
    if found := own_service():
        return found.home
    return _SOURCE / "data" if is_checkout() and not is_home(Path("data")) else Path("data")


def _is_served() -> bool:
    found = own_service()
    return found is not None and found.home.resolve() == home()


def _short_program() -> list[str]:
    with suppress(OSError, ValueError):
        if shlex.join(program()) in under(root(), SHORTCUT).read_text("utf-8"):
            return [SHORTCUT.name]
    if is_checkout():
        return [word.removeprefix(f"{_SOURCE}{os.sep}") for word in program()]
    # sudo has a search path of its own.
    is_found = not _is_served() and _real([shutil.which("telecast") or ""]) == _real(program())
    return ["telecast"] if is_found else program()


def _real(words: list[str]) -> list[str]:
    return [os.path.realpath(word) for word in words]
