from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from subscribers.models import Bot, StoredWork


class Update(StoredWork):
    """An update from Telegram. Once it is handled only its id stays, to recognise a repeat."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    update_id = models.BigIntegerField()
    payload = models.JSONField(null=True)
    received_at = models.DateTimeField()
    handled_at = models.DateTimeField(null=True)
    # From another program, whose ids must not be able to shut out Telegram's own updates.
    is_relayed = models.BooleanField(default=False, db_default=False)

    class Meta:
        default_permissions = ()
        permissions = [("relay_update", _("Can relay a bot's updates"))]
        constraints = [
            models.UniqueConstraint(fields=["bot", "update_id", "is_relayed"], name="stored_once")
        ]
        indexes = [models.Index(fields=["id"], condition=Q(handled_at=None), name="unhandled")]


class Reply(models.Model):
    """A call that replies to one person. It is made at most once, and then deleted."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    chat_id = models.BigIntegerField()
    method = models.CharField(max_length=32)
    params = models.JSONField()
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    claim = models.UUIDField(null=True)
    throttles = models.PositiveSmallIntegerField(default=0)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["bot", "due_at", "id"], name="replies_in_order"),
            models.Index(
                fields=["bot", "chat_id"],
                condition=Q(claim__isnull=False),
                name="replies_in_flight",
            ),
        ]


class Poller(StoredWork):
    """The lease that keeps a bot to one long poll, however many processes run."""

    bot = models.OneToOneField(Bot, models.CASCADE, primary_key=True, related_name="+")
    # When it had fetched all that Telegram kept while nobody polled. None until then.
    caught_up_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
