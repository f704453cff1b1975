from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from broadcasts import registry
from subscribers import extensions


class BroadcastsConfig(AppConfig):
    name = "broadcasts"
    verbose_name = _("Broadcasts")

    def ready(self) -> None:
        from broadcasts.maintenance import uploads

        uploads.register()
        extensions.installers.append(_extend_subscribers)


def _extend_subscribers() -> None:
    from broadcasts.campaigns import conditions, events, follow_ups
    from broadcasts.reporting import goals
    from subscribers import attribute_values, consent, date_changes, tagging

    added = registry.added()
    conditions.register()
    follow_ups.register()
    goals.register()
    consent.listeners.update(added.consent_listeners)
    tagging.listeners.update(added.tag_listeners)
    date_changes.listeners.update([attribute_values.keep_copies, *added.detail_listeners])
    events.listeners.extend(added.event_listeners)
