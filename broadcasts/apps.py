from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from broadcasts import registry


class BroadcastsConfig(AppConfig):
    name = "broadcasts"
    verbose_name = _("Broadcasts")

    def ready(self) -> None:
        from broadcasts.features.automations import triggers
        from broadcasts.features.questions import answer_tags
        from broadcasts.features.webhooks import consent_events
        from broadcasts.maintenance import uploads
        from broadcasts.reporting import conditions, goals

        registry.modules("admin")
        conditions.register()
        goals.register()
        triggers.register()
        answer_tags.register()
        consent_events.register()
        uploads.register()
