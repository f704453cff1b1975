import hashlib

from django.conf import settings
from django.db import models
from django.db.models import Q

from broadcasts.models.keys import ApiKey
from subscribers.models import Bot, Subscriber


class ConnectLink(models.Model):
    """The latest link of one external id. Only its code's digest is stored."""

    CODE_PREFIX = "telecast-id-"

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="connect_links", db_index=False)
    external_id = models.CharField(max_length=Subscriber.TEXT_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    # Both by id, so that they follow a renaming or a deletion.
    attributes = models.JSONField(default=dict)
    tag_ids = models.JSONField(default=list)
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    made_by_key = models.ForeignKey(
        ApiKey, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    used_by = models.ForeignKey(
        Subscriber, models.CASCADE, null=True, related_name="+", db_index=False
    )

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["bot", "external_id"], name="one_link_per_external_id")
        ]
        indexes = [
            models.Index(
                fields=["used_by"], condition=Q(used_by__isnull=False), name="used_connect_links"
            )
        ]

    @staticmethod
    def digest_of(code: str) -> str:
        return hashlib.sha256(code.encode()).hexdigest()
