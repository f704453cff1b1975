from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers import clock
from subscribers.models import StoredWork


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


class TaskLease(StoredWork):
    """The lease of a task of which only one works at a time."""

    task = models.CharField(max_length=64, primary_key=True)

    class Meta:
        default_permissions = ()


class ClockStep(models.Model):
    """A stretch of time that the clock may have shown twice, because it was set back."""

    since = models.DateTimeField()
    until = models.DateTimeField()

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
