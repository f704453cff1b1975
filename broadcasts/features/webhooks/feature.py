from django.utils.translation import gettext_lazy as _

from broadcasts.features.webhooks import (
    actions,
    admin,
    caller,
    consent_events,
    maintenance,
    metrics,
    run_events,
)
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Webhook, WebhookCall, Worker
from broadcasts.registry import Feature, MenuEntry

FEATURE = Feature(
    sweep_steps=[caller.TASK.wake_due],
    timers=[(WebhookCall.objects.filter(state=WebhookCall.State.WAITING), "due_at")],
    obsolete=[maintenance.old_calls],
    tables=[
        *tables(Emptied.ON_ERASURE | Emptied.DELETED_WHEN_OLD, broadcasts="WebhookCall"),
        *tables(Emptied.DELETED_WHEN_OLD, broadcasts="ConsentBatch"),
        *tables(Emptied.HOLDS_NOBODY, broadcasts="Webhook"),
    ],
    erasure_steps=[maintenance.erase],
    id_erasure_steps=[maintenance.erase_id],
    key_rotation_steps=[actions.encrypt_again],
    consent_listeners=[consent_events.announce],
    connection_listeners=[consent_events.announce_connection],
    run_listeners=[run_events.announce_run],
    outcome_listeners=[run_events.announce_outcomes],
    awaits_outcomes=[run_events.wants_outcomes],
    metrics=[metrics.gauges],
    menu_entries=[(Worker, MenuEntry(_("Outgoing webhooks"), "webhook", Webhook, WebhookCall))],
    notices=[admin.notices],
)
