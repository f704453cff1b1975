from broadcasts.features.feeds import (
    actions,
    approval,
    feed_reader,
    feed_runs,
    maintenance,
    metrics,
)
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Feed
from broadcasts.registry import Feature

FEATURE = Feature(
    sweep_steps=[feed_runs.wake_due],
    timers=[(Feed.objects.all(), "due_at")],
    past_retention=[maintenance.blank_old],
    tables=[
        *tables(Emptied.BLANKED_WHEN_OLD, broadcasts="Feed FeedItem"),
        *tables(Emptied.HOLDS_NOBODY, broadcasts="FeedMark"),
    ],
    restore_steps=[feed_reader.start_again],
    feed_choosers=[actions.choose],
    schedule_starting=[actions.note_pause],
    schedules_changed=[actions.drop_unused],
    approval_notes=[approval.notes],
    metrics=[metrics.gauges],
)
