"""What the people of a comparison with a control group did. It outlives them and their events."""

from django.db import models

from subscribers.models import EventName, Subscriber


class _ComparedPerson(models.Model):
    """Change it only with its subscriber locked."""

    subscriber = models.ForeignKey(
        Subscriber, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    held_out = models.BooleanField()
    # The sum over their events in the window. None until they have reached the goal.
    value = models.DecimalField(max_digits=24, decimal_places=4, null=True)

    class Meta:
        abstract = True


class ControlGoal(_ComparedPerson):
    """Someone of either group of a run who reached its goal. The ledger has all the others."""

    # Unchecked, or each event would wait for the row that a sender has locked.
    run = models.ForeignKey("Run", models.CASCADE, related_name="+", db_constraint=False)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["subscriber", "run"], name="compared_once")]


class ControlDraw(_ComparedPerson):
    """Someone's group in an automation. Those with the same share and goal are compared."""

    automation = models.ForeignKey(
        "Automation", models.CASCADE, related_name="draws", db_constraint=False
    )
    share = models.PositiveSmallIntegerField()
    event = models.CharField(max_length=EventName.LENGTH)
    days = models.PositiveSmallIntegerField()
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["subscriber", "automation", "event", "days"], name="drawn_once"
            )
        ]
