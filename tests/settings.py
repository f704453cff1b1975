"""The product's own settings, pointed at a temporary install on loopback."""

import atexit
import os

from tests.harness.install import Install

INSTALL = Install(os.environ.get("TEST_BACKEND", "sqlite"))
atexit.register(INSTALL.remove)
os.environ.update(INSTALL.settings)

from config.settings import *  # noqa: E402, F403

# The test client's host, which pytest allows by itself, but drills and benchmarks do not.
ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]  # noqa: F405
# In this process only. Otherwise each new test client would first list all static files.
WHITENOISE_AUTOREFRESH = True
if not INSTALL.database:
    # Tests repeat far more statements than the 128 that SQLite would keep compiled.
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 3000  # noqa: F405
