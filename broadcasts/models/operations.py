from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from broadcasts.models.run import Run


class Worker(models.Model):
    """A Celery worker's last word about itself. `broadcasts.vitals` gives its shape."""

    name = models.CharField(max_length=255, unique=True)
    queues = models.JSONField()
    vitals = models.JSONField()
    seen_at = models.DateTimeField()

    class Meta:
        verbose_name = _("status")
        verbose_name_plural = _("status")
        default_permissions = ("view",)


class RunEvent(models.Model):
    """News of a run for TELECAST_WEBHOOK_URL, kept until it is taken or given up on."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    state = models.CharField(max_length=10, choices=Run.State)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
