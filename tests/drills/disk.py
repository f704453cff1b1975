"""A real disk that fills up. Mounting a small one needs root."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from django.db import connection

from tests.drills.judge import hurry, promise, under_way
from tests.harness.processes import wait_for
from tests.harness.table import Finding


@contextmanager
def small_disk(install):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            install.kill_all()
            subprocess.run(["umount", "--lazy", folder], check=True)


def move_database(install, disk):
    connection.close()
    if not install.database:
        moved = shutil.move(install.home / "telecast.sqlite3", disk)
        connection.settings_dict["NAME"] = moved
        install.settings["DATABASE_URL"] = f"sqlite:///{moved}"
        return
    # Its tables, but not its log: without room for that, PostgreSQL simply stops.
    install.database.stop()
    tables = install.database.folder / "data/base"
    subprocess.run(["mv", tables, disk], check=True)
    tables.symlink_to(disk / "base")
    install.database.start()


def fill(disk, leaving):
    with (disk / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
        os.posix_fallocate(ballast.fileno(), ballast.tell(), shutil.disk_usage(disk).free - leaving)


def full(install):
    with small_disk(install) as disk:
        move_database(install, disk)
        install.worker()
        install.web()
        bot, run = under_way(1500)
        if not install.database:
            fill(disk, leaving=10 * 2**20)
            early = install.command("doctor", "--only", "disk_space").stdout
            yield Finding(f"before: {early.strip()}", "PROBLEM" in early)

        fill(disk, leaving=0)
        time.sleep(15)
        doctor, ready = install.command("doctor").stdout, httpx.get(f"{install.url}/readyz")
        yield Finding(f"doctor: {doctor.splitlines()[0]}", "is full" in doctor)
        yield Finding(f"/readyz: {ready.status_code} {ready.text}", ready.text == "disk")

        (disk / "ballast").unlink()
        wait_for(lambda: httpx.get(f"{install.url}/readyz").is_success)
        hurry(bot)
        yield promise(bot, run)
