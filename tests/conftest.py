import gc
import os
from ipaddress import ip_network

import pytest
import time_machine
from celery import current_app
from django.conf import settings as django_settings
from django.utils import timezone, translation
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

import config.urls  # noqa: F401  It registers the admin's pages, which some tests list.
from subscribers import clock
from tests.harness import data, dumps
from tests.harness.processes import MissingProgram
from tests.harness.receiver import receiver
from tests.harness.staff import session_of

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
hypothesis_settings.load_profile("seeded")


_SHARED = ("worker", "web", "poller")
_SLOW_FIXTURES = {"browser", "every_page", "throwaway_db"}

# With the defaults, the garbage collector would keep visiting every module that is imported.
gc.freeze()
gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)  # before the selection by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
        if item.get_closest_marker("postgresql_only") and not django_settings.INSTALL.database:
            item.add_marker(pytest.mark.skip("It needs TEST_BACKEND=postgres."))
    # Tests that need the same processes run together, so that those are started once.
    items.sort(key=lambda item: [name not in item.fixturenames for name in _SHARED])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram) and not os.environ.get("CI"):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
    elif report.failed and django_settings.INSTALL.home.exists():
        for name, text in list(django_settings.INSTALL.logs().items())[-4:]:
            report.sections.append((name, text[-2000:]))
    return report


@pytest.fixture(autouse=True)
def in_english():
    """A request by the test client leaves its language active."""
    translation.deactivate()


@pytest.fixture(autouse=True)
def movable_clock(monkeypatch):
    """`time_machine` cannot move PostgreSQL's clock, so while it travels, this machine's counts."""
    of_database = clock.now

    def now():
        return timezone.now() if time_machine.escape_hatch.is_travelling() else of_database()

    monkeypatch.setattr(clock, "now", now)


@pytest.fixture(scope="session")
def install(django_db_blocker):
    install = django_settings.INSTALL
    install.favour_speed()
    install.start_servers()
    install.shared = {"simulator": install.simulator()}
    django_db_blocker.unblock()
    dumps.migrate_by_copy(install)
    gc.freeze()
    yield install
    install.remove()


@pytest.fixture
def db(install, request):
    """An empty database that other processes can see, and only the processes the test asks for.

    Those are left running for the next test, because starting them takes longer than most tests.
    """
    wanted = ("simulator", *request.fixturenames)
    install.shared = {n: p for n, p in install.shared.items() if n in wanted and p.is_alive}
    install.kill_all(spare=install.shared.values())
    # Or a new worker would note the last report of a dead one, and run the last test's tasks.
    current_app.control.purge()
    data.empty_database(workers_are_running="worker" in install.shared)


@pytest.fixture
def throwaway_db(db, install):
    """For a test that migrates, which also changes the roles that other tests share."""
    yield
    install.kill_all(spare=install.shared.values())
    dumps.drop_everything(install)
    dumps.migrate_by_copy(install)


def _shared_process(name, **options):
    @pytest.fixture(name=name)
    def process(install, db):
        if name not in install.shared:
            install.shared[name] = getattr(install, name)(**options)
        return install.shared[name]

    return process


worker = _shared_process("worker", app="tests.harness.quick_app")
web, poller = _shared_process("web"), _shared_process("poller")


@pytest.fixture
def bot(db):
    """With three subscribers, whose chat ids are 1, 2 and 3."""
    return data.make_bot(people=3)


@pytest.fixture
def login(db):
    return session_of


@pytest.fixture
def admin(login):
    return login(data.make_staff(name="root"))


@pytest.fixture
def server(settings):
    """A receiver of webhooks, which this process is allowed to call."""
    settings.TELECAST_ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    with receiver() as running:
        yield running
