import hashlib
from collections.abc import Iterable

from django.db import models

from broadcasts.models.automation import Automation, Step
from broadcasts.models.lists import RecipientList
from subscribers import keys
from subscribers.models import Route


class SpentKey(models.Model):
    """A program's key, a list or a person's step that was used between a backup and its restore."""

    ROUTES = (Route.API, Route.COMMAND, Route.HOOK)

    digest = models.CharField(max_length=96, primary_key=True)

    class Meta:
        default_permissions = ()

    @staticmethod
    def spend(digests: Iterable[str]) -> None:
        rows = [SpentKey(digest=digest) for digest in digests]
        SpentKey.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)

    @staticmethod
    def of_run(key: str) -> str:
        return hashlib.sha256(key.encode()).hexdigest()

    @staticmethod
    def of_message(telegram_id: int, key_digest: str) -> str:
        return f"{telegram_id}:{key_digest}"

    @staticmethod
    def of_list(listed: RecipientList) -> str:
        return f"list:{listed.pk}:{listed.created_at.timestamp()}"

    @staticmethod
    def of_step(automation: Automation, step: Step, chat_id: int, occasion: str) -> str:
        """A step's key names no enrolment, because a restore loses those that began since."""
        comes_again = automation.repeats or automation.kind == Automation.Kind.DATE
        when = occasion if comes_again else ""
        return keys.keyed_hash(f"step:{step.pk}:{step.campaign_id}:{chat_id}:{when}")
