import hashlib

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from subscribers.models import Bot


class DirectMessage(models.Model):
    """One campaign for one chat, under a key. Its delivery says what became of it.

    The row is never deleted, so that its key is known for ever. Erasure and the clean-up blank it.
    """

    # Checking these keys would lock a busy row once for each message.
    bot = models.ForeignKey(
        Bot, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    run = models.ForeignKey(
        "Run", models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    # A caller's key may name the person, so it is recognised by a digest that can stay.
    key_digest = models.CharField(max_length=64)
    request_hash = models.CharField(max_length=64)
    key = models.CharField(_("key"), max_length=255, blank=True)
    chat_id = models.BigIntegerField(null=True)
    external_id = models.CharField(max_length=255, null=True)  # noqa: DJ001 (if the caller gave it)
    data = models.JSONField(null=True)
    asked_by = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    # Copied from the delivery when that is cleaned up.
    last_state = models.CharField(max_length=8, db_default="")
    last_reason = models.CharField(max_length=16, db_default="")

    BLANK = {"key": "", "chat_id": None, "external_id": None, "data": None}

    class Meta:
        verbose_name = _("message sent by a program")
        verbose_name_plural = _("messages sent by a program")
        default_permissions = ()
        permissions = [("view_service", _("Can read the data and text of service messages"))]
        constraints = [models.UniqueConstraint(fields=["bot", "key_digest"], name="messaged_once")]
        indexes = [
            models.Index(
                fields=["chat_id"], condition=Q(chat_id__isnull=False), name="messages_by_chat"
            ),
            models.Index(
                fields=["external_id"],
                condition=Q(external_id__isnull=False),
                name="messages_by_external_id",
            ),
        ]

    @staticmethod
    def digest_of(key: str) -> str:
        return hashlib.sha256(key.encode()).hexdigest()


class ServiceTally(models.Model):
    """How many service messages a bot has taken for unsubscribed people on one UTC day.

    A batch locks it too, or two that share keys in another order would wait for each other.
    """

    bot = models.OneToOneField(Bot, models.CASCADE, primary_key=True, related_name="+")
    day = models.DateField()
    taken = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()
