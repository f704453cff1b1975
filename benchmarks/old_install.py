"""What grows with an install's age, on the one that `old_history` builds."""

import io
import time
from functools import partial
from unittest import mock
from zipfile import ZipFile

from benchmarks import old_history, old_pages
from benchmarks.measuring import TEXT, bench_bot, figure, rate_during, seconds_for
from broadcasts.features.overview import counting
from broadcasts.models import Delivery, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team import api_keys
from broadcasts.team.actors import OPERATOR
from subscribers import batches
from subscribers.models import Tagging
from tests.harness.data import fresh, make_campaign, send, settled
from tests.harness.forms import fields_in
from tests.harness.staff import Staff
from tests.harness.table import Finding

_SLOWEST_SHOWN = 3


def everything(install, repeats, people=old_history.PEOPLE):
    """One case, because building takes most of its time."""
    old = old_history.build(people)
    with mock.patch.object(batches, "let_others_write"):  # there are none yet
        counting.catch_up()
    install.up()
    staff = Staff(install)
    secret = api_keys.create("Shop", [old.bot], list(api_keys.SCOPES), OPERATOR)[1]
    staff.headers["Authorization"] = f"Bearer {secret}"
    yield from _pages(staff, old, repeats)
    yield from _export(staff, old, people)
    other = bench_bot(3000)
    send(other, TEXT)
    other.telegram.wait_for(30)
    yield from _missed(staff, old, other, people)
    yield from _tag(staff, old, other)


def _pages(staff, old, repeats):
    def times(path):
        staff.get(path).raise_for_status()  # a process's first look at a page loads its code
        return [1000 * seconds_for(partial(staff.get, path)) for _ in range(repeats)]

    events = times(f"/api/v1/bots/{old.bot.username}/events")
    yield figure("a page of events", events, "ms", most=100)
    for paths, most in (
        (old_pages.of_admin(old), 500),
        (old_pages.of_api(old), 500),
        (old_pages.of_long_counts(old), 3000),
    ):
        found = {path: times(path) for path in paths}
        for path in sorted(found, key=lambda path: -max(found[path]))[:_SLOWEST_SHOWN]:
            yield figure(f"among the slowest of {len(paths)}, {path}", found[path], "ms", most=most)


def _export(staff, old, people):
    page = address(Delivery, "export", run=old.run_to_everyone.pk)
    for kind in ("csv", "xlsx"):
        press, began = _button(staff, page, file_format=kind), time.monotonic()
        content = press().content
        seconds = time.monotonic() - began
        yield figure(f"exporting a run with clicks, as {kind.upper()}", [seconds], "s", most=5)
        if kind == "xlsx":
            content = ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
        assert content.count(b"/offer/1") == people


def _missed(staff, old, other, people):
    campaign = make_campaign(old.bot, TEXT)
    campaign.segments.add(old.missed_digest)
    press = staff.confirmation(campaign)
    before, began = other.telegram.count(), time.monotonic()
    run = press()
    yield figure("Send, to those who missed 365 runs", [time.monotonic() - began], "s", most=2)
    settled(run)
    rate = (other.telegram.count() - before) / (time.monotonic() - began)
    yield figure("  another run meanwhile", [rate], "/s", least=29)
    is_whole = fresh(run).state == Run.State.FINISHED and run.sent == people // 500
    yield Finding(f"  it is {run.state}, with {run.sent} sent", is_whole)


def _tag(staff, old, other):
    holders = Tagging.objects.filter(tag=old.everyone.pk)
    seconds = seconds_for(_button(staff, address(old.everyone, "delete")))
    yield figure("deleting a tag that everyone has", [1000 * seconds], "ms", most=500)
    assert not old.bot.tags.filter(pk=old.everyone.pk)
    before = holders.count()
    yield figure("  another run meanwhile", [rate_during(other.telegram, 10)], "/s", least=29)
    yield figure("  people lose it at", [(before - holders.count()) / 10], "/s", least=1000)


def _button(staff, page, **chosen):
    form = fields_in(staff.get(page).text) | {"csrfmiddlewaretoken": staff.cookies["csrftoken"]}
    return partial(staff.post, page, data=form | chosen)
