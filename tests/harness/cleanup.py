from datetime import timedelta
from unittest.mock import patch

from broadcasts.maintenance import cleanup
from subscribers import clock


def clean_up_after(days):
    """The clock is patched, because on PostgreSQL it is the database's."""
    with patch.object(clock, "now", return_value=clock.now() + timedelta(days=days)):
        cleanup.clean_up(should_stop=lambda: False)
