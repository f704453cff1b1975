"""The audience over time: who was in it when, and the daily totals that outlive them."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from subscribers.models.bot import Bot
from subscribers.models.subscriber import Subscriber

OTHER_SOURCE = "*"  # which no link's code can be


class Leaving(models.TextChoices):
    """How someone left the audience. Each is a column of `DailyTotal`."""

    UNSUBSCRIBED = "unsubscribed", _("Unsubscribed")
    BLOCKED = "blocked", _("Blocked the bot")
    UNREACHABLE = "unreachable", _("Became unreachable")
    REMOVED = "removed", _("Unsubscribed by staff, a list or a program")
    BANNED = "banned", _("Banned")
    ERASED = "erased", _("Erased")


class Membership(models.Model):
    """One unbroken time in which a person was active, as the daily totals have counted it."""

    # Unchecked, or counting would wait for an erasure that waits for the counting.
    subscriber = models.ForeignKey(
        Subscriber, models.CASCADE, related_name="memberships", db_constraint=False
    )
    source = models.CharField(max_length=64, blank=True)
    is_return = models.BooleanField()
    joined_on = models.DateField()
    left_on = models.DateField(null=True)
    left_by = models.CharField(max_length=12, choices=Leaving, blank=True)
    # Only a person's first has these.
    left_early = models.BooleanField()
    clicked = models.BooleanField()
    reached_goal = models.BooleanField()

    class Meta:
        default_permissions = ()


class DailyTotal(models.Model):
    """What became of one source's people on a day of the bot's zone. It is kept for good."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    source = models.CharField(max_length=64, blank=True)
    day = models.DateField()

    new = models.IntegerField(default=0)
    returned = models.IntegerField(default=0)

    unsubscribed = models.IntegerField(default=0)
    blocked = models.IntegerField(default=0)
    unreachable = models.IntegerField(default=0)
    removed = models.IntegerField(default=0)
    banned = models.IntegerField(default=0)
    erased = models.IntegerField(default=0)

    # Of those who were new on this day, whenever it came about.
    left_early = models.IntegerField(default=0)
    clicked = models.IntegerField(default=0)
    reached_goal = models.IntegerField(default=0)

    FIGURES = ("new", "returned", *Leaving.values, "left_early", "clicked", "reached_goal")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["bot", "source", "day"], name="one_total_per_day")
        ]
