from django.utils.translation import gettext_lazy as _

from broadcasts.features.automations import (
    answers,
    enrolment_admin,
    enrolment_store,
    keywords,
    maintenance,
    metrics,
    notices,
    scheduler,
    step_batches,
    step_versions,
    triggers,
)
from broadcasts.maintenance.retention import Emptied, tables
from broadcasts.models import Approval, Automation, Campaign, Enrolment
from broadcasts.registry import Card, Feature, MenuEntry, UpdateHandler
from subscribers.models import SignUpLink, Tag

FEATURE = Feature(
    sweep_steps=[scheduler.wake_due],
    timers=[(Automation.objects.all(), "dates_due_at")],
    clock_set_back=[maintenance.follow_clock_back],
    past_retention=[maintenance.old_enrolments],
    before_cleanup=[(Enrolment, enrolment_store.forget)],
    tables=[
        *tables(Emptied.ON_ERASURE | Emptied.WHEN_DONE, broadcasts="Enrolment"),
        *tables(Emptied.HOLDS_NOBODY, broadcasts="Automation Step"),
    ],
    erasure_steps=[maintenance.erase],
    restore_steps=[scheduler.write_off_due],
    deletion_checks=[
        (Tag, maintenance.require_unused_tag),
        (SignUpLink, maintenance.require_unused_link),
        (Campaign, maintenance.require_unused_campaign),
    ],
    greeters=[triggers.pressed_start],
    responders=[triggers.responder],
    answer_takers=[answers.taker],
    update_handlers=[UpdateHandler("callback_query", answers.skip_tapped, answers.is_skip_tap)],
    menu_commands=[keywords.menu_commands],
    attribute_users=[maintenance.using_attribute],
    attribute_listeners=[maintenance.follow_attribute],
    consent_listeners=[triggers.consent_changed],
    tag_listeners=[triggers.tags_gained],
    detail_listeners=[triggers.details_changed],
    event_listeners=[triggers.events_recorded],
    outcome_listeners=[step_batches.advance_after],
    zone_listeners=[triggers.zone_changed],
    sends_campaign=[step_versions.is_in_a_step],
    publish_checks=[step_versions.check_for_its_steps],
    metrics=[metrics.gauges],
    menu_entries=[
        (Approval, MenuEntry(_("Automations"), "conversion_path", Automation, Enrolment))
    ],
    notices=[notices.held_steps, notices.waiting_for_updates],
    cards=[
        Card("subscriber_cards", "automations/subscriber_card", enrolment_admin.subscriber_card)
    ],
    bot_change_checks=[step_versions.stopped_by],
)
