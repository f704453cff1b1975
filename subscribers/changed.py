"""Who has changed since some time, for a program that keeps a copy of the list.

Every write to a subscriber stamps the row, and so does `tagging.change`. A renamed or deleted tag
has a stamp of its own, so that its holders need not all be written to first.
"""

from datetime import datetime

from django.db import connection, transaction
from django.db.models import Q

from subscribers import clock, segments
from subscribers.models import Bot, Tag

_OLDEST_TRANSACTION = """
    SELECT LEAST(statement_timestamp(), MIN(xact_start)) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
"""


def since(bot: Bot, moment: datetime) -> Q:
    stamped = Q(changed_at__gte=moment)
    tags = Tag.with_deleted.filter(bot=bot, renamed_at__gte=moment)
    if renamed := list(tags.values_list("pk", flat=True)):
        return stamped | segments.has_any_tag(renamed)
    return stamped


def settled_until() -> datetime:
    """Every change with an earlier stamp can be seen by now. Ask before reading the changes.

    It is not simply the present, because a change is stamped before it is committed.
    """
    if connection.vendor == "sqlite":
        with transaction.atomic():  # waits for the one writer that there can be
            return clock.now()
    with connection.cursor() as cursor:
        cursor.execute(_OLDEST_TRANSACTION)
        return cursor.fetchone()[0]
