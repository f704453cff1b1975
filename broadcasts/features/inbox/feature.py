from broadcasts.features.inbox import (
    downloads,
    failed_replies,
    handlers,
    maintenance,
    metrics,
    staff_notices,
)
from broadcasts.maintenance.retention import Emptied, Folder, tables
from broadcasts.models import Incoming, StaffReply
from broadcasts.registry import Feature, UpdateHandler

FEATURE = Feature(
    sweep_steps=[downloads.TASK.wake_due, staff_notices.send_due],
    timers=[(Incoming.objects.all(), "fetch_at")],
    obsolete=[maintenance.old_rows],
    before_cleanup=[(StaffReply, maintenance.blank_replies)],
    tables=tables(
        Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD, broadcasts="Conversation Incoming StaffReply"
    ),
    folders=[
        Folder("inbox", Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD, maintenance.file_paths)
    ],
    update_handlers=[UpdateHandler("edited_message", handlers.edited)],
    message_listeners=[handlers.written],
    outcome_listeners=[failed_replies.reopen],
    metrics=[metrics.gauges],
)
