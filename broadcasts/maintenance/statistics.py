"""Tells the database how large its tables have grown."""

from django.apps import apps
from django.db import connection

from subscribers import batches
from subscribers.models import Subscriber

# Of each index, so that the write lock is held briefly. No value is then thought to have more rows
# than this, so a much smaller sample makes reading all of a bot's look better than a batch of keys.
_SAMPLE = 20_000
# Figures from a smaller table would have it read whole, also after an import has made it large.
_FEWEST_ROWS = 10 * _SAMPLE


def refresh() -> None:
    if connection.vendor != "sqlite":
        # PostgreSQL looks by itself, but misses a new bot until a tenth of the table changes.
        batches.analyze(Subscriber, "bot_id")
        return
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA analysis_limit = {_SAMPLE}")
        for model in apps.get_models():
            if not model._meta.proxy and model._base_manager.order_by()[_FEWEST_ROWS:].exists():
                cursor.execute(f"ANALYZE {connection.ops.quote_name(model._meta.db_table)}")
                batches.let_others_write()
