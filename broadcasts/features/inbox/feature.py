from django.utils.translation import gettext_lazy as _

from broadcasts.features.inbox import (
    additions,
    downloads,
    failed_replies,
    handlers,
    maintenance,
    metrics,
    staff_notices,
)
from broadcasts.maintenance.retention import Emptied, Folder, tables
from broadcasts.models import Conversation, Delivery, Incoming, StaffReply
from broadcasts.registry import Card, Feature, MenuEntry, UpdateHandler
from subscribers.models import Subscriber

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
    menu_entries=[
        (
            Delivery,
            MenuEntry(
                _("Inbox"),
                "inbox",
                Conversation,
                is_shown=additions.is_in_use,
                counter=additions.open_count,
            ),
        )
    ],
    cards=[Card("direct_figures", "inbox/direct_figure", additions.direct_figure)],
    tools=[(Subscriber, additions.subscriber_tools)],
)
