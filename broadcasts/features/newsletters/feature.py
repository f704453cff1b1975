from broadcasts.features.newsletters import pages, reminders, slots
from broadcasts.models import Campaign, Schedule
from broadcasts.registry import Feature

FEATURE = Feature(
    sweep_steps=[reminders.send_due],
    deletion_checks=[(Campaign, slots.refuse_deletion)],
    sends_campaign=[slots.is_scheduled],
    publish_checks=[slots.refuse_repeated_text],
    approval_notes=[slots.approval_notes],
    notices=[pages.notices],
    views=[(Schedule, [pages.write_issue]), (Campaign, [pages.take_out])],
)
