from django.db import models

from broadcasts.models.delivery import Delivery
from broadcasts.models.run import Run


class Requeue(models.Model):
    """A request to put a run's deliveries back in the queue, and how far that has come."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="requeues")
    state = models.CharField(max_length=8, choices=Delivery.State)
    reason = models.TextField(blank=True)  # only those with this one
    tried_by = models.DateTimeField(null=True)  # only those that were tried by then
    cursor = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()
