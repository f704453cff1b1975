from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class Config(AppConfig):
    name = "config"

    def ready(self) -> None:
        from config import celery  # noqa: F401  Makes it the app that publishes tasks.

        post_migrate.connect(_prepare_celery, sender=apps.get_app_config("broadcasts"))


def _prepare_celery(**kwargs: Any) -> None:
    from config import celery, periodic

    periodic.install()
    celery.prepare_broker()
