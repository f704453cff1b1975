import pytest

from tests.harness.data import send, settled
from tests.harness.pgbouncer import PgBouncer

pytestmark = [pytest.mark.postgresql_only, pytest.mark.slow]


@pytest.fixture
def through(db, install):
    def start(*settings):
        started.append(pooler := PgBouncer(install.database, *settings))
        pooler.start()
        return {"DATABASE_URL": pooler.url}

    started = []
    yield start
    install.kill_all(spare=install.shared.values())
    for pooler in started:
        pooler.remove()


@pytest.mark.parametrize(
    "settings",
    [
        ["pool_mode = transaction"],
        ["pool_mode = transaction", "default_pool_size = 1"],
        ["pool_mode = transaction", "server_round_robin = 1", "min_pool_size = 5"],
        ["pool_mode = statement"],
    ],
)
def test_shared_sessions_are_refused(through, install, settings, tmp_path):
    pooled = through(*settings)

    doctor = install.command("doctor", **pooled)
    backup = install.command("backup", tmp_path / "backup.tar.gz", **pooled)

    assert doctor.returncode and "pool_mode" in doctor.stdout
    assert backup.returncode and "pool_mode" in backup.stderr


def test_session_mode_works(through, install, bot, tmp_path):
    pooled = through("pool_mode = session")
    install.worker(**pooled)

    assert settled(send(bot)).sent == 3
    assert install.command("doctor", "--only", "sessions", **pooled).stdout.startswith("ok")
    install.command("backup", tmp_path / "backup.tar.gz", **pooled).check_returncode()
