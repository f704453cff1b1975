from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.translation import gettext_lazy as _


class SubscribersConfig(AppConfig):
    name = "subscribers"
    verbose_name = _("Audience")

    def ready(self) -> None:
        from subscribers import value_queries

        connection_created.connect(value_queries.add_sqlite_functions)
