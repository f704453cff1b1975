import shutil

from tests.harness.processes import Process, program
from tests.harness.servers import Postgres, Server


class PgBouncer(Server):
    def __init__(self, database, *settings):
        super().__init__()
        self.database, self.settings = database, settings

    @property
    def url(self):
        return f"postgres://telecast@127.0.0.1:{self.port}/postgres"

    def launch(self, log):
        lines = [
            "[databases]",
            f"postgres = host=127.0.0.1 port={self.database.port} user=telecast",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = any",
            *self.settings,
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        if Postgres.user:
            shutil.chown(self.folder, Postgres.user)
        command = [program("pgbouncer", "pgbouncer", ["/usr/sbin"]), "pgbouncer.ini"]
        return Process(command, log, cwd=self.folder, user=Postgres.user)
