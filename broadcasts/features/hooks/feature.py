from broadcasts.features.hooks import approval, maintenance, metrics, pages
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Campaign, Hook
from broadcasts.registry import Feature

FEATURE = Feature(
    timers=[(Hook.objects.all(), "called_at")],
    past_retention=[maintenance.blank_old],
    tables=tables(Emptied.ON_ERASURE | Emptied.BLANKED_WHEN_OLD, broadcasts="Hook"),
    redacted_columns=[maintenance.columns_with_data],
    deletion_checks=[(Campaign, maintenance.require_no_hook)],
    sends_campaign=[approval.has_hook],
    publish_checks=[approval.check_publishable],
    approval_notes=[approval.notes],
    metrics=[metrics.gauges],
    notices=[pages.notices],
    stopped_programs=[pages.stopped],
    tools=[(Campaign, pages.campaign_tools)],
    views=[(Campaign, [pages.hook, pages.add_hook, pages.replace_hook, pages.delete_hook])],
)
