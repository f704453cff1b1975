"""Commands print whatever the locale."""

import os
import pty
import subprocess
import sys

import pytest

from tests.harness.lists import load
from tests.harness.processes import ROOT

pytestmark = pytest.mark.any_database


def in_ascii(install, *arguments, **streams):
    environment = install.environment(LC_ALL="C", PYTHONUTF8="0")
    command = [sys.executable, "manage.py", *arguments]
    return subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=120, **streams)


def test_a_dry_run_prints_in_a_terminal_that_has_only_ascii(bot, install):
    screen, terminal = pty.openpty()
    sample = "tests/samples/faults/import-locale.csv"

    in_ascii(install, "import_subscribers", sample, "--dry-run", stdout=terminal)

    os.close(terminal)
    with open(screen, encoding="ascii") as lines:
        assert any("2 new" in line for line in lines)


def test_a_pipe_gets_every_letter(bot, install):
    load(bot, "chat_id,name\n1,张伟")

    assert "张伟" in in_ascii(install, "export_subscribers", stdout=subprocess.PIPE).stdout.decode()
