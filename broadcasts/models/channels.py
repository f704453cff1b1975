"""What Telegram has said of groups and channels."""

from django.db import models

from broadcasts.models.run import Run
from subscribers import phrases
from subscribers.models import Subscriber


class ChannelCheck(models.Model):
    """The bot's rights in a group or channel, as they were last heard."""

    chat = models.OneToOneField(
        Subscriber, models.CASCADE, primary_key=True, related_name="last_check"
    )
    asked_at = models.DateTimeField(null=True)  # whatever came of it
    problem = phrases.PhraseField(default="")  # why that brought no answer
    heard_at = models.DateTimeField(null=True)
    status = models.CharField(max_length=16, default="")  # of a `ChatMember`
    can_post = models.BooleanField(default=False)
    can_edit = models.BooleanField(default=False)
    can_delete = models.BooleanField(default=False)
    can_pin = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()


class MemberCount(models.Model):
    """A group's or channel's last count of one day, in its bot's zone."""

    chat = models.ForeignKey(
        Subscriber, models.CASCADE, related_name="member_counts", db_index=False
    )
    day = models.DateField()
    members = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["chat", "day"], name="one_count_a_day")]


class RunReach(models.Model):
    """The groups and channels that a run reached, kept when its deliveries are cleaned up."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    chats = models.PositiveIntegerField()
    members = models.PositiveBigIntegerField()

    class Meta:
        default_permissions = ()
