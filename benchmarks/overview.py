"""The overview of a million people with two years of history."""

from datetime import timedelta
from functools import partial

from benchmarks.history import sql
from benchmarks.measuring import figure, seconds_for
from broadcasts.features.overview import counting, periods
from broadcasts.models import Link, Run
from broadcasts.reporting import clicks
from broadcasts.runtime.admin_urls import address
from subscribers import consent
from subscribers.models import Route, Status
from tests.harness.staff import Staff

CHANGES = 50


def periods_of(bot, install, repeats):
    """Before each look some people click and leave, and the page has to count those first."""
    yield figure("the first count, as after an upgrade", [seconds_for(counting.catch_up)], "s")
    sql("VACUUM ANALYZE")
    idle = [1000 * seconds_for(counting.catch_up) for _ in range(repeats)]
    yield figure("each minute's look for changes", idle, "ms")
    install.web()
    staff, link, today = Staff(install), Link.objects.latest("pk"), periods.today_of([bot])
    active = bot.subscribers.filter(Status.ACTIVE.condition)
    for label, days in (("a month", 30), ("a year", 365)):
        path = address(Run, "overview", since=today - timedelta(days=days - 1), until=today)
        staff.get(path).raise_for_status()
        times = []
        for _ in range(repeats):
            ids = list(active.values_list("pk", flat=True)[:CHANGES])
            for pk in ids:
                clicks.record(link, pk)
            consent.unsubscribe_many(ids, consent.Cause.now(Route.BOT))
            times.append(1000 * seconds_for(partial(staff.get, path)))
        assert f"{active.count():,}" in staff.get(path).text
        yield figure(f"the overview of {label}", times, "ms", most=500)
