"""A feed writes part of a message, so an approval that never knew of it is void."""

from broadcasts.models import Campaign
from broadcasts.team import approvals, authors
from broadcasts.team.actors import Actor
from broadcasts.team.changes import Change
from subscribers.phrases import gettext as _


def note_feed(campaign: Campaign, address: str, actor: Actor) -> None:
    """`campaign` must be locked."""
    authors.note(campaign, [Change("", "", address, "feed")], actor)
    for approval in approvals.standing_of(campaign):
        approvals.void(approval, actor, _("It has a new feed: %s") % address)


def notes(campaign: Campaign) -> list[str]:
    of_feed = _(
        "Its schedule takes items from the feed %s. An approval covers whatever that feed "
        "publishes later, and a new address voids it."
    )
    return [of_feed % feed.address for feed in campaign.feeds.order_by("pk")]
