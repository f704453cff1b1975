from broadcasts.features.feeds import (
    actions,
    approval,
    feed_reader,
    feed_runs,
    maintenance,
    metrics,
    pages,
)
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Feed, Schedule
from broadcasts.registry import Card, Feature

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
    notices=[pages.notices],
    cards=[
        Card("schedule_notes", "feeds/schedule_note", pages.schedule_note),
        Card("schedule_fields", "feeds/schedule_field"),
    ],
    tools=[(Schedule, pages.schedule_tools)],
    views=[
        (
            Schedule,
            [pages.feed, pages.read_feed, pages.decide_items, pages.send_items, pages.feed_preview],
        )
    ],
)
