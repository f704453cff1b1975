from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from broadcasts.models.run import Run
from subscribers import clock


class Worker(models.Model):
    """A Celery worker's last word about itself. `runtime.worker_stats` gives its shape."""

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
    held_until = models.DateTimeField(null=True)  # by its Retry-After, which all others obey too

    class Meta:
        default_permissions = ()


class Heartbeat(models.Model):
    """When something last happened, such as a sweep."""

    name = models.CharField(max_length=32, primary_key=True)
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    @classmethod
    def beat(cls, name: str) -> None:
        row = Heartbeat(name=name, at=clock.now())
        Heartbeat.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["name"], update_fields=["at"]
        )

    @classmethod
    def age(cls, name: str) -> float:
        at = cls.objects.filter(name=name).values_list("at", flat=True).first()
        return clock.seconds_since(at)
