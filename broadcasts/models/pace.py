from uuid import uuid4

from django.db import models

from subscribers.models import Bot


class Sender(models.Model):
    """A send task's lease. Its id is the token on the deliveries that the task claims."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    expires_at = models.DateTimeField()
    load = models.PositiveIntegerField(default=0)
    retiring = models.BooleanField(default=False)
    is_called = models.BooleanField(default=False, db_default=False)  # a bot waits to be adopted

    class Meta:
        default_permissions = ()


class Pace(models.Model):
    """What all senders share about one bot. Locking it stops their claims."""

    class Probe(models.TextChoices):
        GET_ME = "get_me"
        MESSAGE = "message"

    bot = models.OneToOneField(Bot, models.CASCADE, primary_key=True, related_name="pace")
    sender_token = models.UUIDField(null=True)
    wants_help_until = models.DateTimeField(null=True)  # see `sending.helper_tasks`
    helped_until = models.DateTimeField(null=True)
    next_send_at = models.DateTimeField(null=True)
    next_free_at = models.DateTimeField(null=True)
    next_service_at = models.DateTimeField(null=True)
    turn = models.BigIntegerField(default=0)  # the run that was last served first

    rate_in_force = models.FloatField(default=0)
    latency = models.FloatField(default=0.05)  # of the slower responses lately, in seconds
    # These four belong to `sending.ceiling`.
    ceiling = models.FloatField(null=True)
    ceiling_at = models.DateTimeField(null=True)
    stretch = models.BigIntegerField(default=0, db_default=0)
    last_stretch = models.BigIntegerField(null=True)
    hold_until = models.DateTimeField(null=True)
    hold_detail = models.TextField(blank=True)

    trouble_streak = models.PositiveIntegerField(default=0)
    backoff = models.FloatField(default=0)
    probe = models.CharField(max_length=8, choices=Probe, blank=True)
    outcomes = models.JSONField(default=dict)  # requests by verdict, for the metrics

    accepted_at = models.DateTimeField(null=True)
    # Those that have earned a 429 since then. Two are enough to show that it is not one's fault.
    throttled_chats = models.JSONField(default=list)
    chats = models.JSONField(default=dict)  # read it with `sending.chat_limits`

    class Meta:
        default_permissions = ()
