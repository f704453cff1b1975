from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from broadcasts import registry


class BroadcastsConfig(AppConfig):
    name = "broadcasts"
    verbose_name = _("Broadcasts")

    def ready(self) -> None:
        from broadcasts.campaigns import conditions, events, follow_ups
        from broadcasts.maintenance import uploads
        from broadcasts.reporting import goals
        from subscribers import attribute_values, consent, date_changes, tagging

        registry.modules("admin")
        conditions.register()
        follow_ups.register()
        goals.register()
        uploads.register()
        added = registry.added()
        consent.listeners.update(added.consent_listeners)
        tagging.listeners.update(added.tag_listeners)
        date_changes.listeners.update([attribute_values.keep_copies, *added.detail_listeners])
        events.listeners.extend(added.event_listeners)
