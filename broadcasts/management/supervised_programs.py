"""Keeps programs running under supervisord.

They are forks of this process, which share its memory. Where forks are unsafe, each starts afresh.
"""

import configparser
import fcntl
import gc
import multiprocessing
import os
import runpy
import shlex
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NoReturn

from django.db import connection
from django.utils.translation import gettext as _
from setproctitle import setproctitle
from supervisor.medusa.asyncore_25 import ExitNow
from supervisor.options import ServerOptions
from supervisor.states import ProcessStates
from supervisor.supervisord import Supervisor

from broadcasts.runtime import forks, parent_death
from subscribers.errors import Refusal

_STOP_SECONDS = 40

# By name, what would follow `python -m`.
Programs = dict[str, list[str]]


@contextmanager
def running(programs: Programs, logs: Path) -> Iterator[BaseProcess]:
    """Start the programs, and after the block wait until a signal has stopped them."""
    logs.mkdir(exist_ok=True)
    with _alone_in(logs), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "supervisord.conf")
        with path.open("w") as file:
            _configuration(programs, logs, Path(folder)).write(file)
        connection.close()
        gc.freeze()  # a collection writes to every object, which would end the sharing
        manager: BaseProcess
        if forks.are_safe():
            manager = multiprocessing.get_context("fork").Process(target=_Forking.run, args=[path])
        else:
            context = multiprocessing.get_context("spawn")
            manager = context.Process(target=_Spawning.run, args=[path])
        manager.start()
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
                signal.signal(stop, lambda *args: manager.terminate())
        try:
            yield manager
            connection.close()
            manager.join()
        finally:
            manager.terminate()
            manager.join()
    if manager.exitcode:
        raise Refusal(_("The process manager died: read the logs in %s.") % logs)


@contextmanager
def _alone_in(logs: Path) -> Iterator[None]:
    with (logs / ".lock").open("w") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise Refusal(_("Telecast is already running in %s.") % logs.parent) from None
        yield


class _Options(ServerOptions):
    @classmethod
    def run(cls, configuration: Path) -> None:
        os.setsid()  # the terminal's signals are for the parent to pass on
        options = cls()
        options.realize(["--configuration", str(configuration)])
        options.first, options.test = True, False
        options.supervisor = Supervisor(options)
        with suppress(ExitNow):
            options.supervisor.main()

    def get_signal(self) -> int | None:
        """Asked in each turn of supervisord's loop. Killing `up` must leave nothing running."""
        parent = multiprocessing.parent_process()
        return super().get_signal() if parent and parent.is_alive() else signal.SIGTERM


class _Spawning(_Options):
    def fork(self) -> int:
        """Starts the program that supervisord would fork for, and returns as the parent."""
        (program,) = (
            program
            for group in self.supervisor.process_groups.values()
            for program in group.processes.values()
            if program.state == ProcessStates.STARTING and not program.pid
        )
        filename, argv = program.get_execv_args()
        streams = [program.pipes[f"child_{name}"] for name in ("stdin", "stdout", "stdout")]
        actions = [(os.POSIX_SPAWN_DUP2, pipe, number) for number, pipe in enumerate(streams)]
        # A checkout's command can be run from any folder.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return os.posix_spawn(filename, argv, environment, file_actions=actions, setpgroup=0)


class _Forking(_Options):
    def __init__(self) -> None:
        super().__init__()
        setproctitle("supervisord")

    def execve(self, filename: str, argv: list[str], env: dict[str, str]) -> NoReturn:
        """Started afresh, each program would load its own 100 MB of the same libraries."""
        for name in ("TERM", "INT", "QUIT", "HUP", "CHLD", "USR2"):
            signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_DFL)
        setproctitle(shlex.join(argv))
        parent_death.stop_with_parent()
        # The inherited streams still take the pipe to the log for the file that `up` writes to.
        sys.stdout, sys.stderr = (
            os.fdopen(number, "w", 1, "utf-8", "backslashreplace", closefd=False)
            for number in (1, 2)
        )
        sys.argv, status = argv[2:], 0
        try:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        except SystemExit as stop:
            if isinstance(stop.code, str):
                print(stop.code, file=sys.stderr)
            status = stop.code if isinstance(stop.code, int) else bool(stop.code)
        except BaseException:
            traceback.print_exc()
            status = 1
        sys.stdout.flush()
        os._exit(status)  # supervisord would take a return for a failure to start


def _configuration(programs: Programs, logs: Path, scratch: Path) -> configparser.RawConfigParser:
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
    config["group:telecast"] = {"programs": ",".join(programs)}
    for name, arguments in programs.items():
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
