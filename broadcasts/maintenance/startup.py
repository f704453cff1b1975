"""What must hold before a command, the web server or a task works with the database."""

import logging

from django.db import Error as DatabaseError
from django.db import connection, transaction

from broadcasts.maintenance import backup_mark
from broadcasts.runtime import encryption_key, home_locks, migrating, signing_key
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

logger = logging.getLogger(__name__)


def prepare() -> None:
    """Refuses a wrong or missing key, and makes a restored backup safe."""
    is_copy = backup_mark.is_set()
    if is_copy and not backup_mark.is_loaded():
        raise Refusal(_("The backup has not been loaded whole: let pg_restore finish first."))
    signing_key.require_same()
    encryption_key.require()
    if is_copy:
        from broadcasts.maintenance import restored_backups  # which imports the whole engine

        migrating.require_current()
        with transaction.atomic():
            backup_mark.lock()
            if backup_mark.is_set():  # or another process came first
                paused = restored_backups.make_safe()
                logger.warning("This is a restored backup. Runs paused for staff: %d", paused)


def prepare_if_reachable() -> bool:
    """Prepares a service, which must also start while the database is down."""
    home_locks.use_until_exit()
    try:
        migrating.refuse_newer()
        prepare()
    except DatabaseError:
        return False
    finally:
        connection.close()
    return True
