from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class Config(AppConfig):
    name = "config"

    def ready(self) -> None:
        from config import celery  # noqa: F401  Makes it the app that publishes tasks.

        post_migrate.connect(_install_defaults, sender=apps.get_app_config("broadcasts"))


def _install_defaults(**kwargs: Any) -> None:
    from broadcasts import roles
    from config import celery, periodic

    roles.install()
    periodic.install()
    celery.prepare_broker()
