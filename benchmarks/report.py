"""The report of a run to a million people, of whom one in seven has clicked."""

from functools import partial

from django.core.cache import cache

from benchmarks import history
from benchmarks.measuring import figure, seconds_for
from broadcasts.models import Delivery, Run
from broadcasts.runtime.admin_urls import address
from tests.harness.staff import Staff


def with_clicks(install, repeats):
    history.large_bot(runs=1)
    run = Run.objects.get()
    history.sql(
        "INSERT INTO broadcasts_click (link_id, subscriber_id, count, first_at) SELECT %s, id, 1, "
        "now() + interval '1 second' * (id %% 80000) FROM subscribers_subscriber WHERE id %% 7 = 0",
        run.links.create(address="https://example.org").pk,
    )
    history.sql("VACUUM ANALYZE")
    install.web()
    staff, report = Staff(install), address(run)
    requests = {
        "the report": (500, partial(staff.get, report)),
        "then its chart and groups": (
            3000,
            partial(staff.get, report, headers={"HX-Request": "1"}),
        ),
        "a common name in it": (3000, partial(staff.get, address(Delivery, run=run.pk, q="farah"))),
    }
    for label, (most, request) in requests.items():
        request().raise_for_status()
        times = []
        for _ in range(repeats):
            cache.clear()
            times.append(1000 * seconds_for(request))
        yield figure(label, times, "ms", most=most)
