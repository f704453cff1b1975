from typing import Any

from django_celery_results.backends import DatabaseBackend


class Backend(DatabaseBackend):
    def mark_as_revoked(self, *args: Any, **kwargs: Any) -> None:
        """Store nothing for expired wake-up calls: an outage leaves thousands of them."""
