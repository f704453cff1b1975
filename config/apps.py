from django.apps import AppConfig, apps
from django.contrib.admin.apps import SimpleAdminConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class Admin(SimpleAdminConfig):
    """It loads no pages, which is left to urls.py."""

    default_site = "config.admin_site.Site"


class Config(AppConfig):
    name = "config"

    def ready(self) -> None:
        from config import celery  # noqa: F401  Makes it the app that publishes tasks.

        post_migrate.connect(_install_defaults, sender=apps.get_app_config("broadcasts"))
        connection_created.connect(_write_back_early)


def _write_back_early(connection: BaseDatabaseWrapper, **kwargs: object) -> None:
    # Else a plan or an import piles up writes for the next checkpoint, whose flush stalls claims.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET backend_flush_after = '256kB'")


def _install_defaults(**kwargs: object) -> None:
    from broadcasts.runtime import migrating
    from broadcasts.team import roles
    from config import celery, periodic
    from subscribers import name_index

    # Migrating backwards can leave a database without the tables that these need.
    if migrating.is_behind():
        return
    roles.install()
    name_index.install()
    periodic.install()
    celery.prepare_broker()
