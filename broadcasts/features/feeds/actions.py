"""What staff do with a feed: give its address, and decide on its unsent items."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet

from broadcasts.features.feeds import approval, downloads, feed_reader, marks
from broadcasts.models import AuditEntry, Campaign, Feed, FeedItem, Schedule
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal
from subscribers.phrases import gettext as _

# Also between a schedule's times, or a busy feed would drop items before they were seen.
READ_EVERY = timedelta(hours=1)
CHANGE = "broadcasts.change_schedule"


@dataclass(frozen=True)
class Choice:
    """An empty address stands for no feed."""

    address: str = ""
    fetched: downloads.Fetched | None = None  # unless the campaign has that feed already

    def feed_for(self, campaign: Campaign, actor: Actor) -> Feed | None:
        """`campaign` must be locked. What a new feed lists now is its backlog, and never sent."""
        if not self.address:
            return None
        if feed := campaign.feeds.filter(address=self.address).first():
            return feed
        feed = campaign.feeds.create(address=self.address, due_at=clock.now() + READ_EVERY)
        if self.fetched:
            feed_reader.store(feed, self.fetched)
        approval.note_feed(campaign, feed.address, actor)
        return feed

    def unsaved_feed(self) -> Feed | None:
        """A new feed with its newest items, for a preview."""
        if not self.fetched:
            return None
        listed = marks.of(document := self.fetched.document)
        return Feed(about=document.about, newest=feed_reader.newest(listed), size=len(listed))


def choose(address: str, campaign: Campaign | None = None) -> Choice:
    """Refuses an address that gives no feed. It uses the network, so hold no lock."""
    if not address or (campaign and campaign.feeds.filter(address=address).exists()):
        return Choice(address)
    if len(address) > Feed.ADDRESS_LENGTH:
        raise Refusal(_("An address may have %d characters.") % Feed.ADDRESS_LENGTH)
    try:
        return Choice(address, downloads.fetch(address))
    except Refusal as problem:
        raise Refusal(in_words(str(problem))) from None


def in_words(problem: str) -> str:
    return _("The feed could not be read. %s") % problem


def note_pause(schedule: Schedule, is_resumed: bool) -> None:
    """Notes a pause before a schedule starts, so that the next reading holds what it has left."""
    if (feed := schedule.feed) and feed_reader.is_paused(feed):
        Feed.objects.filter(pk=feed.pk).update(was_paused=True, due_at=clock.now())
        if is_resumed:
            # At once, so that what is published from now on is not taken for part of the pause.
            transaction.on_commit(partial(feed_reader.refresh, feed))


def troubled() -> QuerySet[Feed]:
    # The first condition is that of the index, which a query must repeat to use it.
    held = FeedItem.objects.filter(state__in=FeedItem.UNSENT, state=FeedItem.State.HELD)
    return feed_reader.in_use().filter(~Q(problem="") | Q(pk__in=held.values("feed")))


def drop_unused(campaign: Campaign) -> None:
    """Feeds go with their unsent items, which an approval for another address would not cover."""
    campaign.feeds.filter(schedules=None).delete()


@transaction.atomic
def decide(feed: Feed, send: Collection[int], pass_over: Collection[int], actor: Actor) -> None:
    """Takes items by id, so that nothing is decided which staff have not seen."""
    bot = feed.campaign.bot
    actor.require(CHANGE, bot)
    if send:
        actor.require("broadcasts.send_campaign", bot)
    feed_reader.lock(feed.pk)
    held = feed.items.filter(pk__in=send, state=FeedItem.State.HELD)
    unwanted = feed.items.filter(pk__in=pass_over, state__in=FeedItem.UNSENT)
    counts = {
        "passed": unwanted.update(state=FeedItem.State.PASSED, data=None),
        "released": held.update(state=FeedItem.State.WAITING),
    }
    if any(counts.values()):
        detail = _("Items let through: %(released)d. Items passed over: %(passed)d.") % counts
        actor.audit(AuditEntry.Action.SCHEDULE, bot, feed, detail)
