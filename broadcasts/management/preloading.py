"""Does once, before `up` forks, what each program would do in a copy of its own."""

import sys
from importlib import import_module

from celery import current_app
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.urls import reverse

_MODULES = (
    "broadcasts.tasks",
    "config.urls",
    "config.beat",
    "config.results",
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.concurrency.prefork",
    "celery.worker.components",
    "celery.worker.consumer",
    "celery.worker.strategy",
    "cffi.cparser",  # by which Celery has a child stop with its parent
)


def import_modules() -> None:
    # Libraries try these, and do without them. They would take 13 MB.
    unused = ["httpx._main", *(["psycopg"] if connection.vendor == "sqlite" else [])]
    for module in unused:
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    for module in _MODULES:
        import_module(module)
    if not settings.CELERY_BROKER_URL.startswith("sqla+"):
        import_module("celery.bin.celery")
    if settings.CELERY_BROKER_URL.startswith("redis"):
        import_module("kombu.transport.redis")


def fill_caches() -> None:
    """A cache that is filled later writes all over the shared memory, which is then copied."""
    reverse("admin:index")  # the first call compiles every route
    for model in apps.get_models():
        model._base_manager.filter(pk__isnull=True).first()
    current_app.loader.import_default_modules()
    current_app.finalize()
