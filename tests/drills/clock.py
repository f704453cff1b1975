"""The clock is set by an hour in mid-run, for Telecast and its database but not for Telegram."""

import os
import struct
import subprocess
import time
from pathlib import Path

from django.db import connection

from tests.drills.judge import at_most, promise, seconds_until_sending, under_way, unknown
from tests.harness.processes import program
from tests.harness.table import Finding


def _settable_clock(offset):
    library, source = offset.with_suffix(".so"), Path(__file__).with_name("clock_offset.c")
    subprocess.run([program("cc", "gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
    offset.write_bytes(struct.pack("l", 0))
    return {"LD_PRELOAD": str(library), "CLOCK_OFFSET": str(offset)}


def set_offset(offset, seconds):
    with offset.open("r+b") as file:
        file.write(struct.pack("l", seconds))


def start_on_settable_clock(install):
    offset = (install.database.folder if install.database else install.home) / "offset"
    clock = _settable_clock(offset)
    if install.database:
        install.database.stop()
        os.environ.update(clock)
        install.database.start()
        connection.close()
    install.worker(**clock)
    install.beat(**clock)
    return offset, clock


def _step(install, seconds):
    offset, clock = start_on_settable_clock(install)
    bot, run = under_way(900)

    set_offset(offset, seconds)
    yield at_most("sending again within", seconds_until_sending(bot, time.monotonic()), 10, " s")
    yield promise(bot, run)
    yield at_most("unknown", unknown(run), 0)
    stepped = abs((run.ended_at - run.started_at).total_seconds() - seconds) < 600
    yield Finding("the run ended by the new clock", stepped)
    for check in ("beat", "worker:send"):
        doctor = install.command("doctor", "--only", check, **clock)
        yield Finding(doctor.stdout.strip(), not doctor.returncode)


def back(install):
    return _step(install, -3600)


def forward(install):
    return _step(install, 3600)
