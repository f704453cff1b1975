"""What Telecast takes of a small server: the time to start, and the memory of `up` at work."""

import os
import resource
import time
from itertools import count

from benchmarks.measuring import TEXT, bench_bot, figure, total_megabytes
from benchmarks.service import import_from_the_admin
from broadcasts.bot import telegram_setup
from broadcasts.models import Campaign, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import OPERATOR
from subscribers.models import Subscriber
from tests.drills.load import join
from tests.harness import dumps
from tests.harness.data import make_campaign, send
from tests.harness.files import subscriber_list
from tests.harness.staff import Staff


def starts(install, repeats):
    def processor_seconds(*arguments):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        install.command(*arguments).check_returncode()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    run, migrations = send(bench_bot(10), TEXT), []
    reports = [processor_seconds("report", run.pk) for _ in range(repeats)]
    yield figure("processor time of report", reports, "s", most=1)
    for _ in range(repeats):
        dumps.drop_everything(install)
        began = time.monotonic()
        used = processor_seconds("migrate")
        migrations.append((time.monotonic() - began, used))
    seconds, used = zip(*migrations, strict=True)
    yield figure("a first migrate", seconds, "s", most=5)
    yield figure("  its processor time", used, "s")


def working(install, repeats):
    """A run goes on while people join, and staff import and browse. MINUTES says for how long."""
    up, minutes = install.up(), float(os.environ.get("MINUTES", 10))
    bot, staff = bench_bot(30_000), Staff(install)
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    campaign = make_campaign(bot, TEXT)
    run = staff.confirmation(campaign)()
    (file := install.home / "list.csv").write_text(subscriber_list(5000))
    pages = ["/admin/", *map(address, (Campaign, campaign, Run, run, Subscriber))]
    end, first_ids = time.monotonic() + 60 * minutes, count(200_000, 100)
    while time.monotonic() < end:
        import_from_the_admin(install, file, 5000)
        for page in pages:
            assert staff.get(page).is_success
        join(bot, range(first := next(first_ids), first + 100), seconds=20)
    assert bot.telegram.chat(first)
    size = total_megabytes(up.family())
    yield figure(f"memory (PSS) after {minutes:g} minutes of work", [size], "MB", most=400)
