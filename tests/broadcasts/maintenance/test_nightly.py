from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from broadcasts import tasks
from broadcasts.models import Heartbeat
from broadcasts.runtime import queues


@pytest.mark.parametrize(
    ("hours", "enabled", "times"), [(27, True, 1), (20, True, 0), (27, False, 0)]
)
def test_a_worker_starts_the_clean_up_that_beat_missed(db, monkeypatch, hours, enabled, times):
    since = timezone.now() - timedelta(hours=hours)
    PeriodicTask.objects.filter(task=queues.CLEAN_UP).update(date_changed=since, enabled=enabled)
    published = []
    monkeypatch.setattr(queues, "publish", lambda task, **kwargs: published.append(task))

    for _ring in range(2):
        Heartbeat.objects.all().delete()
        tasks.sweep(unless_within=4)

    assert published.count(queues.CLEAN_UP) == times
