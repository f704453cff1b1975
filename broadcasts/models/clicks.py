from django.db import models

from broadcasts.models.run import Run
from subscribers.models import Subscriber


class Link(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="links")
    address = models.TextField()

    class Meta:
        default_permissions = ()


class Click(models.Model):
    """One person's clicks on one link, all in one row."""

    link = models.ForeignKey(Link, models.CASCADE, related_name="clicks")
    subscriber = models.ForeignKey(Subscriber, models.SET_NULL, null=True, related_name="clicks")
    # Once the person is forgotten, a number that their clicks in one run share.
    stand_in = models.BigIntegerField(null=True)
    count = models.PositiveIntegerField(default=0)
    first_at = models.DateTimeField(null=True)  # None for clicks that were stored without a time

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["link", "subscriber"], name="one_counter")]
