import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from tests.harness.forking import Fork, skip_sqlite_syncs
from tests.harness.processes import ROOT, Process, free_port, wait_for
from tests.harness.servers import Postgres, RabbitMQ, Redis

BACKENDS = {"sqlite": (), "postgres": (Postgres, Redis), "rabbitmq": (Postgres, RabbitMQ)}
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "CI", "TEST_BACKEND")
STARTING_SECONDS = 120


def _answers(port, path):
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=STARTING_SECONDS)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except OSError:
        return False


class Install:
    """One Telecast in a temporary home, with its own database, broker and simulator."""

    def __init__(self, backend):
        self.backend, self.forks = backend, False
        self.home = Path(tempfile.mkdtemp(prefix="telecast-home-"))
        self.servers = [kind() for kind in BACKENDS[backend]]
        self.database, self.broker = self.servers or (None, None)
        self.web_port, self.simulator_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.web_port}"
        self.settings = {
            "TELECAST_HOME": str(self.home),
            "DATABASE_URL": self.database.url if self.database else "",
            "CELERY_BROKER_URL": self.broker.url if self.broker else "",
            "TELEGRAM_API_URL": f"http://127.0.0.1:{self.simulator_port}",
            "TELEGRAM_PROXY_URL": "",
            "PUBLIC_URL": self.url,
            "TIME_ZONE": "UTC",
            "TELECAST_COMMAND": "telecast",
            "TELECAST_LOW_DISK_MB": "16",
            "TELECAST_BACKUPS_KEPT": "0",
        }
        self._processes = []

    def favour_speed(self):
        """For tests, which count and never time."""
        self.forks = True
        skip_sqlite_syncs()
        self.settings["CELERY_SKIP_CHECKS"] = "1"
        if self.database:
            self.database.is_durable = False

    def start_servers(self):
        for server in self.servers:
            server.start()

    def environment(self, **settings):
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return inherited | self.settings | settings

    def spawn(self, name, *arguments, may_fork=True, **settings):
        log, environment = (
            self.home / f"{name}-{len(self._processes)}.log",
            self.environment(**settings),
        )
        if self.forks and may_fork:
            process = Fork(arguments, log, environment)
        else:
            process = Process([sys.executable, "-m", *arguments], log, env=environment)
        self._processes.append(process)
        return process

    def simulator(self):
        port = self.simulator_port
        process = self.spawn("simulator", "broadcasts.botapi.simulator", "--port", port)
        wait_for(lambda: _answers(port, "/_sim/bots"), STARTING_SECONDS)
        return process

    def worker(self, *options, queues="fast,send,slow", app="config", **settings):
        name = f"worker{len(self._processes)}@test"
        quiet = ("--without-gossip", "--without-mingle", "-l", "INFO")
        command = ("celery", "-A", app, "worker", "-Q", queues, "-n", name, *quiet, *options)
        process = self.spawn("worker", *command, **settings)
        wait_for(lambda: " ready." in process.log.read_text(), STARTING_SECONDS)
        return process

    def beat(self, app="config", **settings):
        process = self.spawn("beat", "celery", "-A", app, "beat", "-l", "INFO", **settings)
        wait_for(lambda: "beat: Starting" in process.log.read_text(), STARTING_SECONDS)
        return process

    def poller(self, **settings):
        return self.spawn("poll", "config", "poll", **settings)

    def web(self, port=None, **settings):
        port = port or self.web_port
        command = ("config.wsgi", "-b", f"127.0.0.1:{port}", "--threads", 8, "--no-control-socket")
        process = self.spawn("web", "gunicorn", *command, **settings)
        # gunicorn listens long before it has loaded Telecast.
        wait_for(lambda: _answers(port, "/healthz"), STARTING_SECONDS)
        return process

    def up(self, command="up", **settings):
        process = self.spawn(
            command, "config", command, "--port", self.web_port, may_fork=False, **settings
        )
        wait_for(
            lambda: "Logs:" in process.log.read_text() or not process.is_alive, STARTING_SECONDS
        )
        return process

    def command(self, *arguments, **settings):
        if self.forks:
            return self._forked_command(arguments, self.environment(**settings))
        return subprocess.run(
            [sys.executable, "manage.py", *map(str, arguments)],
            cwd=ROOT,
            env=self.environment(**settings),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def _forked_command(self, arguments, environment):
        with tempfile.TemporaryDirectory() as folder:
            output, errors = Path(folder, "output"), Path(folder, "errors")
            status = Fork(["config", *arguments], output, environment, errors).popen.wait(600)
            texts = output.read_text(), errors.read_text()
        return subprocess.CompletedProcess(arguments, status, *texts)

    def kill_all(self, spare=()):
        for process in self._processes:
            if process not in spare and process.is_alive:
                process.kill()

    def logs(self):
        return {p.log.name: p.log.read_text() for p in self._processes}

    def remove(self):
        self.kill_all()
        for server in self.servers:
            server.remove()
        shutil.rmtree(self.home, ignore_errors=True)
