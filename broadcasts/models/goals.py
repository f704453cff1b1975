from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers.models import EventName, Subscriber


class HasGoal(models.Model):
    """A version holds the goal only with a control group, since it changes nothing that is sent."""

    MOST_GOAL_DAYS = 90
    MOST_CONTROL = 50

    goal_event = models.CharField(
        _("goal"),
        max_length=EventName.LENGTH,
        blank=True,
        default="",
        db_default="",
        help_text=_("An event that your program reports, such as purchase."),
    )
    goal_days = models.PositiveSmallIntegerField(
        _("within so many days"),
        default=7,
        db_default=7,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_GOAL_DAYS)],
    )
    control = models.PositiveSmallIntegerField(
        _("control group, in percent"),
        default=0,
        db_default=0,
        blank=True,
        validators=[MaxValueValidator(MOST_CONTROL)],
        help_text=_(
            "A random share gets nothing, so the report can tell what the message caused. "
            "10 is usual. It needs a goal."
        ),
    )

    class Meta:
        abstract = True


class GoalCredit(models.Model):
    """One event, credited to one delivery. It outlives both, so that the report stays."""

    # Unchecked, or each event would wait for the rows that a sender has locked.
    run = models.ForeignKey("Run", models.CASCADE, related_name="goals", db_constraint=False)
    delivery = models.ForeignKey(
        "Delivery", models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    subscriber = models.ForeignKey(Subscriber, models.SET_NULL, null=True, related_name="goals")
    name = models.CharField(max_length=EventName.LENGTH)
    value = models.DecimalField(max_digits=15, decimal_places=4, null=True)
    after_click = models.BooleanField()
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()
