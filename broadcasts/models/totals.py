"""What the overview keeps, so that it need not read every click and every person."""

from uuid import uuid4

from django.db import models

from broadcasts.models.run import Run


class RunTotal(models.Model):
    """How many people responded to a run. A run to which nobody did has no row."""

    # Unchecked, or counting would wait for the rows that a sender has locked.
    run = models.OneToOneField(
        Run, models.CASCADE, primary_key=True, related_name="responses", db_constraint=False
    )
    clicked = models.IntegerField(default=0)
    answered = models.IntegerField(default=0)
    retracted = models.IntegerField(default=0)  # answers, by which a change of mind is noticed
    goals = models.IntegerField(default=0)
    value = models.DecimalField(max_digits=24, decimal_places=4, default=0)

    class Meta:
        default_permissions = ()


class CountingProgress(models.Model):
    """How far the totals are counted. Its one row belongs to `features/overview/counting.py`."""

    token = models.UUIDField(default=uuid4)  # which every write of totals replaces
    counted = models.JSONField(null=True)  # the checkpoint up to which everything is counted
    target = models.JSONField(null=True)  # that of a pass that has begun
    subscriber_cursor = models.BigIntegerField(default=0)
    run_cursor = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()
