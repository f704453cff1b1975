import hashlib

from django.db import models

from subscribers.models import Route


class SpentKey(models.Model):
    """A program's key that was used between a backup and its restore."""

    ROUTES = (Route.API, Route.COMMAND, Route.HOOK)

    digest = models.CharField(max_length=96, primary_key=True)

    class Meta:
        default_permissions = ()

    @staticmethod
    def of_run(key: str) -> str:
        return hashlib.sha256(key.encode()).hexdigest()

    @staticmethod
    def of_message(telegram_id: int, key_digest: str) -> str:
        return f"{telegram_id}:{key_digest}"
