from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BroadcastsConfig(AppConfig):
    name = "broadcasts"
    verbose_name = _("Broadcasts")

    def ready(self) -> None:
        from broadcasts.automations import triggers
        from broadcasts.bot import answer_tags
        from broadcasts.maintenance import uploads
        from broadcasts.reporting import conditions, goals
        from broadcasts.webhooks import consent

        conditions.register()
        goals.register()
        triggers.register()
        answer_tags.register()
        consent.register()
        uploads.register()
