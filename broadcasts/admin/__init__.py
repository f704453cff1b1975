from broadcasts.admin import (
    api_keys,
    approvals,
    audit,
    bots,
    campaigns,
    deliveries,
    imports,
    roles,
    runs,
    schedules,
    segments,
    staff,
    status,
    subscribers,
    system,
    tags,
)
from broadcasts.features.automations import admin, enrolment_admin
from broadcasts.features.inbox import admin as inbox_admin
from broadcasts.features.webhooks import admin as webhook_admin
from broadcasts.features.webhooks import call_admin
