from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from broadcasts.models.campaign import Campaign


class Feed(models.Model):
    """A campaign's schedules with the same address share one, so that they send an item once."""

    ADDRESS_LENGTH = 2000

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="feeds")
    address = models.CharField(_("feed address"), max_length=ADDRESS_LENGTH)
    started_at = models.DateTimeField(null=True)  # until then, all that it lists is backlog
    read_at = models.DateTimeField(null=True)
    # Of the next reading. A task moves it on before it starts, which keeps other tasks away.
    due_at = models.DateTimeField(db_index=True)
    problem = models.TextField(blank=True)  # of the last reading
    # What follows is from the last document that could be read.
    validators = models.JSONField(default=dict)  # the headers that ask whether it has changed
    size = models.PositiveIntegerField(default=0)
    about = models.JSONField(default=dict)  # its title and link
    newest = models.JSONField(default=list)  # a few items, for previews

    class Meta:
        verbose_name = _("feed")
        default_permissions = ()

    def __str__(self) -> str:
        return self.address


class FeedItem(models.Model):
    """The row stays for as long as its feed, so that the item is never new again."""

    class State(models.TextChoices):
        WAITING = "waiting"
        HELD = "held"  # until staff say whether it is really new
        SENT = "sent"
        PASSED = "passed"

    UNSENT = (State.WAITING, State.HELD)

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="items")
    state = models.CharField(max_length=8, choices=State)
    data = models.JSONField(null=True)  # only while it is unsent
    found_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["feed", "id"],
                condition=Q(state__in=("waiting", "held")),
                name="unsent_feed_items",
            )
        ]


class FeedMark(models.Model):
    """A hash of something by which an item is known again, such as its id or its link."""

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="marks", db_index=False)
    item = models.ForeignKey(FeedItem, models.CASCADE, related_name="marks")
    digest = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["feed", "digest"], name="marked_once")]
