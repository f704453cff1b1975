import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.harness.processes import Process, free_port, is_listening, program, wait_for


class Server:
    process = None

    def __init__(self, tls=None):
        self.port = free_port()
        self.folder = None
        self.tls_port = free_port() if tls else None
        self.tls = tls  # a folder made by `certificates.issue`

    def start(self):
        self.folder = self.folder or Path(tempfile.mkdtemp(prefix="telecast-server-"))
        self.process = self.launch(self.folder / "log")
        wait_for(self.is_ready)

    def is_ready(self):
        return is_listening(self.port)

    def stop(self):
        self.process.stop()

    def remove(self):
        if self.process:
            self.process.kill()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None

    is_durable = True  # benchmarks and drills wait for the disk, as a real install does

    @property
    def url(self):
        return f"postgres://telecast@127.0.0.1:{self.port}/postgres"

    @staticmethod
    def tool(name):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        return program(name, "postgresql", folders)

    def launch(self, log):
        data, options = self.folder / "data", {"user": self.user, "cwd": self.folder}
        if not data.exists():
            create = [self.tool("initdb"), "-NU", "telecast", "--locale=C.UTF-8", data]
            if self.user:
                shutil.chown(self.folder, self.user)
            subprocess.run(create, check=True, capture_output=True, **options)
        command = [self.tool("postgres"), "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        if not self.is_durable:
            command += ["-c", "fsync=off"]
        return Process(command, log, **options)

    def is_ready(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def stop(self):
        self.process.stop(signal.SIGINT)

    def remove(self):
        if self.process:
            self.process.stop(signal.SIGQUIT)  # unlike SIGKILL, it frees the shared memory
        super().remove()


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def launch(self, log):
        server = program("redis-server", "redis-server")
        command = [server, "--port", self.port, "--bind", "127.0.0.1", "--save", ""]
        if self.tls:
            command += ["--tls-port", self.tls_port, "--tls-auth-clients", "no"]
            command += ["--tls-cert-file", self.tls / "server.pem"]
            command += ["--tls-key-file", self.tls / "server.key"]
        return Process(command, log, cwd=self.folder)


class RabbitMQ(Server):
    @property
    def url(self):
        return f"amqp://guest:guest@127.0.0.1:{self.port}//"

    def launch(self, log):
        server = program("rabbitmq-server", "rabbitmq-server", ["/usr/lib/rabbitmq/bin"])
        self._names_port = free_port()
        self._names = Process(
            [
                program("epmd", "rabbitmq-server"),
                "-address",
                "127.0.0.1",
                "-port",
                self._names_port,
            ],
            log,
        )
        (self.folder / "rabbitmq.conf").write_text("\n".join(self._configuration()) + "\n")
        settings = {
            "RABBITMQ_CONFIG_FILE": self.folder / "rabbitmq.conf",
            "HOME": self.folder,
            "ERL_EPMD_PORT": self._names_port,
            "RABBITMQ_NODENAME": f"telecast{self.port}@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": self.port,
            "RABBITMQ_DIST_PORT": free_port(),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_MNESIA_BASE": self.folder,
            "RABBITMQ_LOG_BASE": self.folder,
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.folder / "plugins",
        }
        return Process([server], log, env=os.environ | {k: str(v) for k, v in settings.items()})

    def _configuration(self):
        # What RabbitMQ refuses by default from 4.3 on, so that an older one stands in for it.
        for feature in ("transient_nonexcl_queues", "global_qos"):
            yield f"deprecated_features.permit.{feature} = false"
        if self.tls:
            yield f"listeners.ssl.1 = 127.0.0.1:{self.tls_port}"
            yield f"ssl_options.certfile = {self.tls / 'server.pem'}"
            yield f"ssl_options.keyfile = {self.tls / 'server.key'}"

    def is_ready(self):
        return is_listening(self.port) and is_listening(self.tls_port or self.port)

    def remove(self):
        super().remove()
        if self.process:
            self._names.kill()
