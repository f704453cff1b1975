from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from broadcasts.models.campaign import Campaign
from broadcasts.models.run import Run
from subscribers import phrases
from subscribers.models import StoredWork


class Feed(StoredWork):
    """A campaign's schedules with the same address share one, so that they send an item once."""

    ADDRESS_LENGTH = 2000

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="feeds")
    address = models.CharField(_("feed address"), max_length=ADDRESS_LENGTH)
    started_at = models.DateTimeField(null=True)  # until then, all that it lists is backlog
    read_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(db_index=True)  # of the next reading
    problem = phrases.PhraseField(blank=True)  # of the last reading
    was_paused = models.BooleanField(default=False, db_default=False)  # since the last reading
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
        HELD = "held"  # until staff say whether it is to be sent
        SENT = "sent"
        PASSED = "passed"

    class Hold(models.TextChoices):
        MOVE = (
            "move",
            _(
                "Nearly all of the feed's items look new, as after a site's move. "
                "They are held until you choose which to send."
            ),
        )
        PAUSE = (
            "pause",
            _(
                "The feed got new items while its schedule was paused. "
                "They are held until you choose which to send."
            ),
        )

    UNSENT = (State.WAITING, State.HELD)

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="items")
    state = models.CharField(max_length=8, choices=State)
    held_for = models.CharField(max_length=8, choices=Hold, default=Hold.MOVE, db_default="move")
    data = models.JSONField(null=True)  # until it is passed over, or has reached someone
    # Those that took it. All but the last reached nobody.
    runs = models.ManyToManyField(Run, related_name="feed_items")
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
