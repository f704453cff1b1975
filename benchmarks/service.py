"""What goes on beside the sending: replies, schedules, imports, and doing nothing."""

import time
from datetime import timedelta
from zoneinfo import ZoneInfo

from benchmarks.measuring import (
    TEXT,
    bench_bot,
    cpu_seconds,
    figure,
    largest_megabytes,
    seconds_for,
    total_megabytes,
)
from broadcasts.bot import telegram_setup
from broadcasts.models import Schedule
from broadcasts.runtime.admin_urls import address
from broadcasts.scheduling import schedules as scheduling
from broadcasts.scheduling.rules import Rule
from broadcasts.team.actors import OPERATOR
from subscribers import clock
from subscribers.models import Import, Job
from tests.drills.load import fast_waits, join, waits_since
from tests.harness.data import fresh, make_campaign, send, settled
from tests.harness.files import subscriber_list
from tests.harness.forms import fields_in
from tests.harness.processes import wait_for
from tests.harness.staff import Staff


def replies(install, repeats):
    install.up()
    bot, late, means = bench_bot(100_000), [], []
    telegram_setup.switch_updates(bot, "poll", OPERATOR)
    send(bot, TEXT)
    time.sleep(10)
    for repeat in range(repeats):
        before, first = fast_waits(), 200_000 + 1000 * repeat
        join(bot, range(first, first + 100), seconds=20)
        mean, percent_over = waits_since(before)
        means.append(1000 * mean)
        late.append(percent_over(0.15))
    yield figure("mean queue wait at 5 updates/s", means, "ms")
    yield figure("waits over 150 ms", late, "%", most=1)


def schedules(install, repeats):
    def plan(**rule):
        schedule = Schedule(campaign=make_campaign(bot, TEXT))
        scheduling.save(schedule, Rule(ZoneInfo("UTC"), **rule), OPERATOR)

    bot, delays = bench_bot(1), []
    hour = (clock.now().hour + 2) % 24
    for n in range(1000):
        plan(cron=f"{n % 60} {hour} * * *")
    install.up()
    for repeat in range(repeats):
        plan(at=(due := clock.now() + timedelta(seconds=8)))
        bot.telegram.wait_for(repeat + 1)
        delays.append(bot.telegram.received()[-1]["at"] - due.timestamp())
    yield figure("from due to sent, among 1,000 schedules", delays, "s", most=5)


def importing(install, repeats):
    (file := install.home / "list.csv").write_text(subscriber_list(1_000_000))
    install.up()
    sender, seconds, peaks, rates = bench_bot(100_000), [], [], []
    send(sender, TEXT)
    sender.telegram.wait_for(100)
    for _ in range(repeats):
        bot, before, began, peak = bench_bot(0), sender.telegram.count(), time.monotonic(), 0
        process = install.spawn(
            "import", "config", "import_subscribers", file, "--bot", bot.username
        )
        while process.is_alive:
            peak = max(peak, largest_megabytes(process.family()))
            time.sleep(0.1)
        seconds.append(time.monotonic() - began)
        rates.append((sender.telegram.count() - before) / seconds[-1])
        peaks.append(peak)
        assert bot.subscribers.count() == 1_000_000
    yield figure("a million rows", seconds, "s", most=120)
    yield figure("its memory", peaks, "MB", most=300)
    yield figure("a run meanwhile", rates, "/s", least=29)
    checking, storing = zip(
        *(import_from_the_admin(install, file, 1_000_000) for _ in range(repeats)), strict=True
    )
    yield figure("from the admin, the upload and the dry run", checking, "s")
    yield figure("  the import", storing, "s")
    shares = [own / command for own, command in zip(storing, seconds, strict=True)]
    yield figure("  beside the command", shares, "times", most=1.5)


def import_from_the_admin(install, file, rows):
    def press(path, **files):
        form = fields_in(staff.get(path).text) | {"csrfmiddlewaretoken": staff.cookies["csrftoken"]}
        assert staff.post(path, data=form, files=files).is_redirect

    def wait_until(state):
        wait_for(lambda: fresh(job).state == state, 900, every=0.5)

    staff, bot, began = Staff(install), bench_bot(0), time.monotonic()
    press(address(Import, "add", bot=bot.pk), file=("list.csv", file.read_bytes()))
    job = Import.objects.get(bot=bot)
    press(address(job, "mapping"))
    wait_until(Job.State.CHECKED)
    checking = time.monotonic() - began
    press(address(job, "start"))
    storing = seconds_for(lambda: wait_until(Job.State.DONE))
    assert bot.subscribers.count() == rows
    return checking, storing


def idle(install, repeats):
    """After some use, because a process shares less of its memory once it has worked."""
    up, shares, sizes = install.up(), [], []
    settled(Staff(install).confirmation(make_campaign(bench_bot(600), TEXT))())
    time.sleep(15)
    for _ in range(repeats):
        before = cpu_seconds(up.family())
        time.sleep(12)
        shares.append(100 * (cpu_seconds(up.family()) - before) / 12)
        sizes.append(total_megabytes(up.family()))
    yield figure("CPU", shares, "% of a core", most=5)
    yield figure("memory (PSS)", sizes, "MB", most=300 if install.backend == "sqlite" else 700)
