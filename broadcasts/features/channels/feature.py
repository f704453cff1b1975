from django.utils.translation import gettext_lazy as _

from broadcasts.features.channels import attention, checks, handlers, maintenance
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import ChannelCheck
from broadcasts.registry import Feature, MenuEntry, UpdateHandler
from subscribers.models import Channel, Tag

FEATURE = Feature(
    sweep_steps=[checks.wake_when_due],
    timers=[(ChannelCheck.objects.all(), "asked_at"), (ChannelCheck.objects.all(), "heard_at")],
    run_cleaners=[maintenance.keep_reach],
    tables=[
        *tables(Emptied.ON_ERASURE, subscribers="Channel", broadcasts="ChannelCheck MemberCount"),
        *tables(Emptied.HOLDS_NOBODY, broadcasts="RunReach"),
    ],
    update_handlers=[
        UpdateHandler("my_chat_member", handlers.membership_changed, handlers.is_group_or_channel),
        UpdateHandler("message", handlers.handle_message, handlers.is_group_or_channel),
    ],
    menu_entries=[(Tag, MenuEntry(_("Channels and groups"), "campaign", Channel))],
    notices=[attention.notices],
)
