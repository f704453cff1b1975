from datetime import timedelta

import pytest
from django.core.management import call_command
from django_celery_beat.models import PeriodicTask
from django_celery_results.models import TaskResult

from broadcasts.maintenance import cleanup
from broadcasts.models import Delivery, Run, Update
from broadcasts.runtime import queues
from broadcasts.runtime.admin_urls import address
from broadcasts.sending import lifecycle
from subscribers import clock, segments
from subscribers.errors import Refusal
from subscribers.models import Segment
from tests.harness.data import fresh, send, totals


def ended(bot, days_ago):
    run = send(bot)
    run.deliveries.update(state="sent")
    lifecycle.end_if_done(fresh(run))
    Run.objects.filter(pk=run.pk).update(ended_at=clock.now() - timedelta(days=days_ago))
    return run


def test_old_deliveries_go_and_totals_stay(bot, settings):
    settings.TELECAST_RETENTION_DAYS = 1
    old, in_cap_window, in_segment, still_open = (
        ended(bot, 8),
        ended(bot, 6),
        ended(bot, 9),
        send(bot),
    )
    condition = {"field": "campaign", "operator": "missed", "value": str(in_segment.campaign_id)}
    Segment.objects.create(bot=bot, name="Missed", conditions=[condition])
    long_ago = clock.now() - timedelta(days=8)
    for update_id, handled_at in enumerate((long_ago, None)):
        Update.objects.create(
            bot=bot, update_id=update_id, received_at=long_ago, handled_at=handled_at
        )
    TaskResult.objects.create(task_id="old")
    TaskResult.objects.update(date_done=long_ago)

    cleanup.clean_up(should_stop=lambda: False)

    kept = [run.deliveries.count() for run in (old, in_cap_window, in_segment, still_open)]
    assert (kept, totals(old)) == ([0, 3, 3, 3], {"sent": 3})
    assert (Update.objects.get().handled_at, TaskResult.objects.count()) == (None, 0)


def test_an_upgrade_keeps_edits_to_the_nightly_entry(db):
    entry = PeriodicTask.objects.filter(task=queues.CLEAN_UP)
    assert entry.get().crontab.hour == "3-3"
    entry.update(enabled=False, name="Renamed")

    call_command("migrate", verbosity=0)

    assert not entry.get().enabled


def test_a_cleaned_run_can_be_neither_exported_nor_followed_up(bot, admin, settings):
    settings.TELECAST_RETENTION_DAYS = 1
    run = ended(bot, 8)
    cleanup.clean_up(should_stop=lambda: False)
    condition = {"field": "campaign", "operator": "not_received", "value": str(run.campaign_id)}

    with pytest.raises(Refusal):
        segments.clean(bot, [condition])
    assert "cleaned up" in admin.get(address(Delivery, "export", run=run.pk), follow=True).text
